"""The templates for `pulumi new`, and the README's program in YAML.

Installing a project's environment takes a minute, so these projects borrow the packages of the tests' own Python.
"""

import json
import os
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.shared import REPOSITORY
from support.stack import codes_in
from support.tracebacks import has_traceback

TEMPLATES = REPOSITORY / "templates"
SANDBOX = Path(sys.executable).with_name("amlcompute-sandbox")
UP = ("pulumi", "up", "--yes", "--skip-preview")
VARIABLE = "AMLCOMPUTE_CLONE_OR_WHEEL"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my project").mkdir()
    return tmp_path / "my project"


@pytest.fixture
def sandbox(folder, engine, no_plugin_download):
    """A function that runs a command in the folder's sandbox, and returns its output."""

    def run(*command, fails=False):
        arguments = [SANDBOX, "--provisioning-seconds", "0", *command]
        result = subprocess.run(arguments, cwd=folder, capture_output=True, text=True)
        output = result.stdout + result.stderr
        assert (result.returncode != 0) == fails, output
        assert not has_traceback(output), output
        return output

    return run


def create_virtualenv(path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", path], check=True)


def lend_packages_to(virtualenv):
    (site_packages,) = virtualenv.glob("lib/*/site-packages")
    (site_packages / "borrowed.pth").write_text(f"import site; site.addsitedir({site.getsitepackages()[0]!r})")


def assert_has_the_cluster_of_the_readme(folder):
    world = json.loads((folder / ".amlcompute-sandbox" / "world.json").read_text())
    (cluster,) = world["computes"].values()
    assert cluster["name"] == "train"
    assert cluster["settings"]["scaleSettings"]["maxNodeCount"] == 8
    assert cluster["settings"]["subnet"]["id"].endswith("/vnet/subnets/default")


def test_the_yaml_example_runs_from_a_copy_with_no_other_step(folder, sandbox):
    shutil.copy(REPOSITORY / "examples" / "yaml" / "Pulumi.yaml", folder)

    output = sandbox(*UP)

    assert "7 created" in output
    assert "$PATH" not in output
    assert_has_the_cluster_of_the_readme(folder)


def test_the_python_template_starts_in_an_empty_folder_and_deploys(folder, sandbox):
    sandbox("pulumi", "new", TEMPLATES / "python", "--yes", "--name", "train", "--generate-only")
    create_virtualenv(folder / "venv")
    lend_packages_to(folder / "venv")

    assert "7 created" in sandbox(*UP)
    assert_has_the_cluster_of_the_readme(folder)


def test_the_yaml_template_deploys_and_says_what_to_do_without_its_environment(tmp_path, folder, sandbox):
    sandbox("pulumi", "new", TEMPLATES / "yaml", "--yes", "--name", "train", "--generate-only")
    project_file = folder / "Pulumi.yaml"
    virtualenv = folder / "amlcompute" / "venv"
    # Behind `env`, a message is the one that users get outside the sandbox.
    assert VARIABLE in sandbox("env", "pulumi", "preview", fails=True)

    create_virtualenv(virtualenv)
    assert VARIABLE in sandbox("pulumi", "preview", fails=True)

    lend_packages_to(virtualenv)
    assert "7 created" in sandbox(*UP)
    assert_has_the_cluster_of_the_readme(folder)

    virtualenv.rename(tmp_path / "moved")
    output = sandbox("env", "pulumi", "destroy", "--yes", "--skip-preview", fails=True)
    assert "amlcompute/venv" in output
    assert "install" in output

    (tmp_path / "moved").rename(virtualenv)
    create_virtualenv(tmp_path / "empty")
    project_file.write_text(yaml.safe_dump(yaml.safe_load(project_file.read_text()) | {"runtime": "yaml"}))
    path = os.pathsep.join([str(tmp_path / "empty" / "bin"), "$PATH"])
    output = sandbox("sh", "-c", f'unset PULUMI_PYTHON_CMD; PATH="{path}" pulumi preview', fails=True)
    assert "python-environment" in codes_in(output)


def test_every_requirement_is_a_path_so_that_no_index_is_asked_for_this_project():
    lines = {line for file in TEMPLATES.rglob("requirements.txt") for line in file.read_text().splitlines()}
    requirements = {line for line in lines if not line.startswith("#")}
    assert requirements == {f"file:${{{VARIABLE}}}", "--requirement ../requirements.txt"}


def test_the_templates_have_the_same_plugin_folder_and_config():
    for name in ("PulumiPlugin.yaml", "__main__.py", "pulumi-resource-amlcompute", "requirements.txt"):
        first, second = (file.read_text() for file in TEMPLATES.glob(f"*/amlcompute/{name}"))
        assert first == second
    first, second, third = (yaml.safe_load(file.read_text())["config"] for file in TEMPLATES.glob("*/Pulumi.yaml"))
    assert first == second == third
