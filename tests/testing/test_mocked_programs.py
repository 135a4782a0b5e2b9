"""`Mocks.run` and `Mocks.declared`. The real engine is the judge of what config a program gets."""

import json
import subprocess
import sys
from pathlib import Path

import pulumi
import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.errors import SandboxError
from amlcompute_sandbox.running import running
from amlcompute_sandbox.testing import Mocks
from pulumi_amlcompute import AmlCompute

PROJECT = """\
name: mine
runtime: python
main: program/
config:
  short: text
  number: {type: integer, default: 3}
  sizes: {value: {a: 1, b: [true]}}
  shadowed: {value: {a: 1}}
  other:region: north
"""
STACK = """\
config:
  mine:switch: on
  mine:version: 1.10
  mine:padded: 007
  mine:flag: true
  mine:shadowed: {b: 2}
  mine:list: [1, two, 2.5]
  mine:teams:
    vision: &team {country: no, stop: 18:30, since: 2025-01-02, nodes: 4, gpu: false, id: "12"}
    speech: {<<: *team, nodes: 2}
"""
SETTINGS = """\
import json, pulumi
config = pulumi.Config()
values = {key: config.get(key) for key in ("short", "number", "switch", "version", "padded", "flag")}
values |= {key: config.get_object(key) for key in ("sizes", "shadowed", "list", "teams")}
values |= {"region": pulumi.Config("other").get("region"), "password": config.get_secret("password") or ""}
values["login"] = config.get_secret_object("login") or ""
"""


@pytest.fixture
def project(tmp_path):
    (tmp_path / "Pulumi.yaml").write_text(PROJECT)
    (tmp_path / "Pulumi.sandbox.yaml").write_text(STACK)
    (tmp_path / "program").mkdir()
    (tmp_path / "program" / "my_settings.py").write_text(SETTINGS)
    (tmp_path / "program" / "__main__.py").write_text(
        "import pulumi, my_settings\npulumi.export('all', my_settings.values)"
    )
    return tmp_path


def test_a_program_gets_the_config_that_the_engine_gives_it(project, engine):
    with running(project / "home", engine) as sandbox:
        sandbox.select_stack(project)
        for command in (
            "config set --secret password hünter2",
            "config set --secret --path login.keys[0] k3y",
            "up --yes --skip-preview",
            "stack output --json --show-secrets",
        ):
            result = subprocess.run(
                ["pulumi", *command.split()], cwd=project, env=sandbox.environment, capture_output=True, text=True
            )
            assert result.returncode == 0, result.stdout + result.stderr

    outputs = Mocks().run(project)

    assert outputs == json.loads(result.stdout)
    assert (outputs["all"]["password"], outputs["all"]["login"]) == ("hünter2", {"keys": ["k3y"]})
    with pytest.raises(SandboxError, match=r"mine:(password|login)"):
        Mocks().run(project, passphrase="wrong")


def test_each_run_has_its_own_config_and_modules_and_leaves_none_behind(project):
    (project / "Pulumi.prod.yaml").write_text(
        "secretsprovider: azurekeyvault://v\nconfig:\n  password: {secure: v1:YQ==:Yg==}"
    )
    before = (Path.cwd(), list(sys.path), pulumi.get_stack())

    first = Mocks().run(project, config={"short": "mine", "switch": None, "list": [False]})["all"]
    second = Mocks().run(project / "program", stack="prod")["all"]

    assert (first["short"], first.get("switch"), first["list"]) == ("mine", None, [False])
    assert (second["short"], second["password"]) == ("text", "Secret-placeholder-1")
    assert (Path.cwd(), sys.path, pulumi.get_stack()) == before
    assert "my_settings" not in sys.modules
    assert pulumi.runtime.get_config("mine:short") is None


def cluster(name, parent=None, **arguments):
    options = pulumi.ResourceOptions(parent=parent)
    return AmlCompute(name, workspace_id=seed.WORKSPACE, vm_size="Standard_DS3_v2", opts=options, **arguments)


def test_what_was_declared_has_its_parent_its_inputs_and_its_defaults():
    def program():
        team = pulumi.ComponentResource("my:index:Team", "vision")
        cluster("gpu", team, max_nodes=pulumi.Config().require_int("nodes"), tags={"a": pulumi.Output.secret("b")})
        cluster("cpu")

    mocks = Mocks()
    mocks.run(program, config={"nodes": 3})

    (team,) = mocks.declared("my:index:Team")
    cpu, gpu = mocks.declared("AmlCompute")
    assert mocks.declared() == [team, cpu, gpu]
    assert (cpu.parent, gpu.parent, gpu.name) == (None, team, "gpu")
    assert gpu.inputs == {
        "compute_name": "gpu",
        "workspace_id": seed.WORKSPACE,
        "vm_size": "Standard_DS3_v2",
        "max_nodes": 3,
        "tags": {"a": "b"},
    }
    assert gpu.outputs["enable_node_public_ip"] is True


@pytest.mark.parametrize(
    ("program", "error"),
    [
        (lambda: cluster("gpu", max_nodes=-1), "max_nodes"),
        (lambda: [pulumi.ComponentResource("my:index:Team", "a") for _ in range(2)], "Team::a"),
        (lambda: pulumi.Config().require("absent"), "absent"),
    ],
)
def test_a_program_that_fails_raises_its_error_and_does_not_affect_the_next(program, error):
    with pytest.raises(pulumi.RunError, match=error):
        Mocks().run(program)

    assert Mocks().run(lambda: pulumi.export("nodes", cluster("gpu", max_nodes=1).max_nodes)) == {"nodes": 1}


def test_a_mistake_gets_an_error_with_the_remedy(project):
    mocks = Mocks()
    with pytest.raises(SandboxError, match=r"run\("):
        mocks.declared()
    mocks.run(project)
    with pytest.raises(SandboxError, match=r"Mocks\(\)"):
        mocks.run(project)
    with pytest.raises(SandboxError, match=r"Pulumi\.prd\.yaml"):
        Mocks().run(project, stack="prd")
    with pytest.raises(SandboxError, match="misspelt"):
        Mocks().run(project / "misspelt")
    (project / "Pulumi.yaml").write_text(f"{PROJECT}  needed: {{type: string}}\n")
    with pytest.raises(SandboxError, match="mine:needed"):
        Mocks().run(project)
