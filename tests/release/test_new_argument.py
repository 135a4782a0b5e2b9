"""A stack from the release, under a later release whose clusters have one more argument that forces a replacement."""

import shutil
from pathlib import Path

import pulumi_amlcompute
from amlcompute_sandbox.emulator.world import World
from support.shared import REPOSITORY

FIXTURE = REPOSITORY / "tests" / "fixtures" / "state-1"
NEW_ARGUMENT = """\
    isolated: bool = argument(Change.FIXED, "New.", default=False, path="properties.properties.isolatedNetwork")
"""


def test_the_engine_plans_no_change_and_its_refresh_finds_no_drift(stack, azure, tmp_path):
    later_release = tmp_path / "later" / "pulumi_amlcompute"
    shutil.copytree(Path(pulumi_amlcompute.__file__).parent, later_release)
    spec = later_release / "model" / "schema" / "cluster.py"
    spec.write_text(spec.read_text().replace("    os_type: Annotated[", f"{NEW_ARGUMENT}    os_type: Annotated["))
    azure.cloud.world = World.load(FIXTURE / "world.json")
    next(iter(azure.cloud.world.computes.values()))["settings"]["isolatedNetwork"] = True
    for name in ("Pulumi.sandbox.yaml", "__main__.py"):
        shutil.copy(FIXTURE / f"{name}.txt", stack.folder / name)
    stack.run("stack", "import", "--file", str(FIXTURE / "export.json"))
    variables = {"PYTHONPATH": str(later_release.parent)}

    preview = stack.preview("--expect-no-changes", "--refresh", "--show-sames", **variables)
    stack.run("refresh", "--yes", "--skip-preview", "--expect-no-changes", **variables)

    assert preview.messages == ""
    assert sorted(each["outputs"]["isolated"] for each in stack.resources.values()) == [False, False, True]
    stack.destroy(**variables)
