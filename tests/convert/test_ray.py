"""Ray's cluster files, and the example of Ray on Azure ML."""

import runpy
import shutil
import sys
import warnings
from types import SimpleNamespace

import pytest

from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.model.azure.hardware import gpus_of
from support.convertible import ray_file
from support.outside import scale, settings
from support.programs import converted, declared
from support.shared import REPOSITORY
from support.stack import Stack

EXAMPLE = REPOSITORY / "examples" / "ray"
OLDER = """\
cluster_name: A very long name for such a small cluster
min_workers: 1
max_workers: 3
provider: {type: azure}
head_node:
  azure_arm_parameters: {vmSize: Standard_D8ds_v5}
worker_nodes:
  resources: {GPU: 2}
  azure_arm_parameters: {vmSize: Standard_NC4as_T4_v3, priority: Low, billingProfile: {maxPrice: -1}}
"""
A10 = "Standard_NV36ads_A10_v5"


def clusters(text):
    keys = ("vm_size", "vm_priority", "min_nodes", "max_nodes", "idle_seconds_before_scaledown")
    return {name: tuple(map(each.get, keys)) for name, each in declared(converted(text)).items()}


def test_each_node_type_is_a_cluster_within_the_overall_limit():
    assert clusters(ray_file()) == {
        "ray-train-head-default": ("Standard_D8ds_v5", None, 0, 1, 150),
        "ray-train-gpu-worker": ("Standard_NC24ads_A100_v4", "lowpriority", 1, 6, 150),
    }
    assert declared(converted(ray_file()))["ray-train-gpu-worker"]["tags"] == {"team": "no"}


def test_the_older_layout_is_read_with_rays_defaults():
    assert clusters(OLDER) == {
        "ray-a-very-long-name-for-su-head": ("Standard_D8ds_v5", None, 0, 1, 300),
        "ray-a-very-long-name-for-worker": ("Standard_NC4as_T4_v3", "lowpriority", 1, 3, 300),
    }
    count, rest = converted(OLDER).warnings
    assert count.startswith("file1, line 8: worker: declares 2, and Standard_NC4as_T4_v3 has 1 x T4")
    assert rest.endswith(": azure_arm_parameters.billingProfile.")


@pytest.mark.parametrize(
    ("changes", "findings"),
    [
        ({}, []),
        ({"publisher": "Canonical"}, ["has no GPU driver, so Ray sees no GPU"]),
        ({"publisher": "Canonical", "size": "Standard_NC99_Future_v9"}, ["has no GPU driver"]),
        ({"publisher": "Canonical", "more": "initialization_commands: [sudo ubuntu-drivers install]"}, []),
        ({"publisher": "Canonical", "size": "Standard_D8ds_v5", "gpus": 0}, []),
        ({"gpus": 4}, ["declares 4, and Standard_NC24ads_A100_v4 has 1 x A100"]),
        ({"size": "Standard_D8ds_v5"}, ["declares 1, and Standard_D8ds_v5 has no GPU"]),
        ({"size": "Standard_NC6s_v3"}, ["was retired on 2025-09-30"]),
        ({"size": A10, "offer": "ubuntu-hpc"}, ["needs NVIDIA's GRID driver", "may not offer A10"]),
        ({"size": A10, "publisher": "canonical"}, ["GRID driver, which an A10 needs", "may not offer A10"]),
        ({"size": A10, "more": "setup_commands: [sh NVIDIA-Linux-x86_64-550-grid-azure.run]"}, ["may not offer A10"]),
    ],
)
def test_it_says_why_ray_has_no_gpu(changes, findings):
    *said, rest = converted(ray_file(**changes).replace("max_workers: 9", "max_workers: 6")).warnings

    assert "azure_arm_parameters.imagePublisher" in rest
    for warning, finding in zip(said, findings, strict=True):
        assert ": gpu_worker: " in warning
        assert finding in warning


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("type: azure", "type: aws", "line 4: provider.type: is not azure"),
        ("head_node_type: ray.head.default", "head_node_type: head", "line 5: head_node_type: does not name"),
        ("Spot", "cheap", "line 19: .*neither Regular nor Spot"),
        ("2.5", "2,5", "line 3: .*not a number"),
        ("{vmSize: Standard_D8ds_v5}", "{}", "line 8: .*vmSize: is missing"),
    ],
)
def test_a_broken_file_is_refused(old, new, cause):
    with pytest.raises(AmlComputeError, match=cause):
        converted(ray_file().replace(old, new))


def test_the_examples_cluster_comes_up_and_fits_its_job(tmp_path, environment, outside):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        from azure.ai.ml import RayDistribution, load_job

        job = load_job(EXAMPLE / "job" / "job.yml")

    Stack(shutil.copytree(EXAMPLE / "cluster", tmp_path / "ray"), environment).run("up", "--yes", "--skip-preview")

    cluster, nodes = outside.get(job.compute), job.resources.instance_count
    assert isinstance(job.distribution, RayDistribution)
    assert nodes <= scale(cluster)["maxNodeCount"]
    assert job.command.endswith(f"--expect {nodes * gpus_of(settings(cluster)['vmSize']).count}")


def test_the_examples_job_fails_while_only_the_head_has_a_gpu(monkeypatch, capsys):
    def run(gpus):
        ray = SimpleNamespace(init=lambda address: None, cluster_resources=lambda: {"GPU": gpus})
        monkeypatch.setitem(sys.modules, "ray", ray)
        monkeypatch.setattr(sys, "argv", ["", "--expect=2", "--wait=-1"])
        runpy.run_path(str(EXAMPLE / "job" / "count_gpus.py"))

    with pytest.raises(SystemExit, match="1 of 2 GPUs"):
        run(1.0)
    run(2.0)
    assert capsys.readouterr().out == "Ray has 2 GPUs.\n"


def test_a_limit_that_the_overall_one_lowers_is_named():
    assert "gpu_worker.max_workers: is above the 6 workers" in "".join(converted(ray_file()).warnings)
    with pytest.raises(AmlComputeError, match=r"line 10: .*min_workers: is above the 0 workers"):
        converted(ray_file().replace("max_workers: 6", "max_workers: 0"))


def test_the_head_has_a_node_when_the_overall_limit_is_a_placeholder():
    text = ray_file().replace("max_workers: 6", "max_workers: ${WORKERS}")

    assert declared(converted(text))["ray-train-head-default"]["max_nodes"] == 1
