"""One story on Pulumi's own Python language host, in place of the stand-in. `make test-real-host` runs it."""

import os
import shutil
from pathlib import Path

import pytest

from amlcompute_sandbox.engine.install import Engine
from support.stack import codes_in

HOST_FOLDER = os.environ.get("AMLCOMPUTE_TEST_LANGUAGE_HOST")
HOST_FILES = ("pulumi-language-python", "pulumi-language-python-exec", "pulumi-resource-pulumi-python")
PROGRAM = """
import psutil

TrainingCluster(
    "train",
    workspace_id=WORKSPACE,
    vm_size={vm_size!r},
    max_nodes={max_nodes},
    storage={{"datasets": StorageAccess(LAKE, container="datasets")}},
)
pulumi.export("started_by", psutil.Process().parent().exe())
"""

pytestmark = pytest.mark.skipif(HOST_FOLDER is None, reason="`make test-real-host` runs this test")


@pytest.fixture
def engine(engine, tmp_path):
    """A copy of the CLI with the real language host beside it, which is where the CLI looks for one."""
    folder = tmp_path / "engine"
    folder.mkdir()
    shutil.copy(engine.binary, folder)
    for name in HOST_FILES:
        shutil.copy(Path(HOST_FOLDER, name), folder)
    yield Engine(folder / "pulumi", "a copy with the real Python language host")
    shutil.rmtree(folder)


def test_a_training_cluster_is_created_updated_protected_from_a_bad_size_and_destroyed(engine, stack, outside):
    stack.write(PROGRAM.format(vm_size="Standard_DS3_v2", max_nodes=2)).up()
    # With the stand-in, the program's parent process is a Python interpreter.
    assert Path(stack.exports()["started_by"]).samefile(engine.binary.with_name("pulumi-language-python"))
    assert outside.names() == {"train"}

    stack.write(PROGRAM.format(vm_size="Standard_DS3_v2", max_nodes=4)).deploy()
    assert stack.outputs("train-cluster")["max_nodes"] == 4

    stack.write(PROGRAM.format(vm_size="Standard_NC40ads_H100_v5", max_nodes=4))
    assert "no-quota" in codes_in(stack.preview(fails=True).messages)

    stack.destroy()
    assert outside.names() == set()
