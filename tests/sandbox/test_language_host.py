"""The stand-in for Pulumi's Python language host. In CI, every other test that uses the engine has the real host."""

import json
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

from amlcompute_sandbox.engine.install import Engine, write_stand_in_host
from amlcompute_sandbox.engine.packages import installed_packages, required_plugins
from amlcompute_sandbox.isolation import install_plugins_for
from support.plugin_server import plugin_server
from support.shared import REPOSITORY
from support.stack import Stack, assert_mentions, codes_in

PROJECT_WITH_VIRTUALENV = "name: test\nruntime:\n  name: python\n  options:\n    virtualenv: venv\n"
PROGRAM = """
import psutil

TrainingCluster(
    "train",
    workspace_id=WORKSPACE,
    vm_size={vm_size!r},
    max_nodes={max_nodes},
    storage={{"datasets": StorageAccess(LAKE, container="datasets")}},
)
pulumi.export("started_by", psutil.Process().parent().cmdline())
"""
SHOWS_ITS_SURROUNDINGS = """
import os, pathlib, sys, pulumi

class Provider(pulumi.dynamic.ResourceProvider):
    def create(self, props):
        return pulumi.dynamic.CreateResult(sys.prefix, {})

class Resource(pulumi.dynamic.Resource):
    pass

pulumi.export("provider", Resource(Provider(), "resource", {}).id)
pulumi.export("program", [sys.prefix, os.environ["VIRTUAL_ENV"]])
pulumi.export("can_import_neighbours", any(pathlib.Path(each, "program.py").exists() for each in sys.path))
"""


def site_packages_of(virtualenv):
    return virtualenv / "lib" / "python{}.{}".format(*sys.version_info) / "site-packages"


def add_package(virtualenv, name, plugin=None):
    module = site_packages_of(virtualenv) / name.replace("-", "_")
    metadata = module.with_name(f"{module.name}-1.2.3.dist-info")
    metadata.mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.2.3\n")
    if plugin is not None:
        module.mkdir()
        (module / "pulumi-plugin.json").write_text(json.dumps(plugin))


class TestOnTheStandIn:
    @pytest.fixture
    def engine(self, engine, tmp_path):
        """A copy of the CLI with the stand-in beside it, which is where the CLI looks for a language host."""
        folder = tmp_path / "engine"
        write_stand_in_host(folder)
        yield Engine(Path(shutil.copy(engine.binary, folder)), "a copy with the stand-in", has_stand_in_host=True)
        shutil.rmtree(folder)

    def test_a_training_cluster_is_created_updated_protected_from_a_bad_size_and_destroyed(self, stack, outside):
        stack.run("install")
        stack.write(PROGRAM.format(vm_size="Standard_DS3_v2", max_nodes=2)).up()
        assert "amlcompute_sandbox.engine.language_host" in stack.exports()["started_by"]
        assert outside.names() == {"train"}

        stack.write(PROGRAM.format(vm_size="Standard_DS3_v2", max_nodes=4)).deploy()
        assert stack.outputs("train-cluster")["max_nodes"] == 4

        stack.write(PROGRAM.format(vm_size="Standard_NC40ads_H100_v5", max_nodes=4))
        assert "no-quota" in codes_in(stack.preview(fails=True).messages)

        stack.write("pulumi.Config().require('missing')")
        assert "test:missing" in stack.preview(fails=True).messages

        stack.destroy()
        assert outside.names() == set()

    def test_a_missing_virtualenv_is_named_and_pulumi_install_creates_it(self, stack):
        (stack.folder / "Pulumi.yaml").write_text(PROJECT_WITH_VIRTUALENV)
        assert "`pulumi install`" in stack.write("").run("preview", fails=True).output

        (stack.folder / "requirements.txt").write_text("./no-such-package.whl\n")
        assert "no-such-package.whl" in stack.run("install", fails=True).output
        assert (stack.folder / "venv" / "bin" / "pip").exists()

    def test_a_plugin_folder_is_started_and_a_destroy_names_its_missing_virtualenv(self, tmp_path, environment, engine):
        folder = Path(shutil.copytree(REPOSITORY / "templates" / "yaml", tmp_path / "project"))
        project = folder / "Pulumi.yaml"
        project.write_text(project.read_text().replace("${PROJECT}", "test").replace("${DESCRIPTION}", "test"))
        (folder / "amlcompute" / "venv").symlink_to(sys.prefix)
        # With this file, the CLI would need the host only during `pulumi install`.
        (folder / "amlcompute" / "pulumi-resource-amlcompute").unlink()
        install_plugins_for(project, tmp_path / "home", engine, print)
        # The project's folder must serve the package, and not the sandbox's own copy of the plugin.
        shutil.rmtree(next(tmp_path.glob("home/pulumi/plugins/resource-amlcompute-*")))
        stack = Stack(folder, environment)
        assert "7 created" in stack.run("up", "--yes", "--skip-preview").output

        (folder / "amlcompute" / "venv").unlink()
        assert_mentions(stack.destroy(fails=True), "amlcompute/venv", "pulumi install")

    def test_a_program_starts_as_on_the_real_host(self, tmp_path, environment):
        check_how_a_program_starts(tmp_path / "project", environment)


def test_a_program_starts_in_its_virtualenv_and_a_package_with_no_plugin_file_causes_a_download(tmp_path, environment):
    check_how_a_program_starts(tmp_path / "project", environment)


def check_how_a_program_starts(folder, environment):
    """Both hosts must pass this check. It also shows that the tests can see the download of a plugin."""
    virtualenv = folder / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", virtualenv], check=True)
    (site_packages_of(virtualenv) / "borrowed.pth").write_text(site.getsitepackages()[0])
    add_package(virtualenv, "pulumi-plain")
    (folder / "Pulumi.yaml").write_text(f"{PROJECT_WITH_VIRTUALENV}main: program.py\n")
    (folder / "program.py").write_text(SHOWS_ITS_SURROUNDINGS)
    stack = Stack(folder, environment)

    with plugin_server() as server:
        stack.run("up", "--yes", "--skip-preview", PULUMI_PLUGIN_DOWNLOAD_URL_OVERRIDES=server.override)

    assert server.requests
    assert all("plain" in path for path in server.requests)
    assert stack.exports() == {
        "provider": str(virtualenv),
        "program": [str(virtualenv)] * 2,
        "can_import_neighbours": False,
    }


def test_the_plugin_file_of_a_package_decides_which_plugin_it_needs_and_otherwise_its_name(tmp_path):
    add_package(tmp_path, "pulumi-no-file")
    add_package(tmp_path, "pulumi-no-plugin", {"resource": False})
    add_package(tmp_path, "third-party", {"resource": True, "name": "other", "version": "4.0.0", "server": "github://"})
    for name in ("pulumi", "pulumi_policy", "requests"):
        add_package(tmp_path, name)
    (site_packages_of(tmp_path) / "pulumi_half_removed-1.0.dist-info").mkdir()

    assert sorted(required_plugins(installed_packages(tmp_path)), key=lambda plugin: plugin["name"]) == [
        {"name": "no-file", "version": "1.2.3", "server": ""},
        {"name": "other", "version": "4.0.0", "server": "github://"},
    ]
