"""Follows the guides for later changes on examples/platform, with each step as a pull request."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from tools.language_host import REAL_HOST

from amlcompute_sandbox.outside import Outside
from support.guides import apply_diff, blocks_in
from support.outside import writes
from support.reporting import changes, failure_codes, json_report
from support.shared import REPOSITORY
from support.stack import Stack

PIPELINE = (REPOSITORY / "examples" / "github-actions" / "preview.yml").read_text()
GATES, GATES_WITH_LABEL = re.findall(r"gates=([\w,-]+)", PIPELINE)


class Platform:
    def __init__(self, folder, environment, azure):
        self.stack = Stack(folder, environment, name="dev")
        self.config = folder / "Pulumi.dev.yaml"
        self.azure = azure
        self.outside = Outside(lambda: azure)

    def edit(self, guide, step=0):
        apply_diff(self.config, blocks_in(guide, "diff")[step])

    def open_pull_request(self):
        self.preview = self.stack.preview("--show-sames", "--refresh").stdout

    def report(self, gates=GATES):
        return json_report(self.stack.environment, self.preview, "--fail-on", gates)

    def merge(self, gates=GATES):
        """Demand that the report passes, and deploy. Return the action on each compute."""
        report = self.report(gates)
        assert report["failures"] == []
        self.stack.run("up", "--yes", "--skip-preview")
        return {name: each["action"] for name, each in changes(report).items()}

    def follow(self, guide, step=0):
        self.edit(guide, step)
        self.open_pull_request()
        return self.merge()

    def written_since(self, count):
        return {name for _, name in writes(self.azure, count)}


def resize_an_instance(platform):
    assert platform.follow("bigger-instance") == {"desk-one": "update"}


def let_a_person_go(platform):
    platform.edit("a-person-leaves")
    platform.open_pull_request()
    assert failure_codes(platform.report()) == ["gate-failed"]
    assert {each["action"] for each in platform.report()["access"]} == {"lose"}
    assert platform.merge(GATES_WITH_LABEL) == {"desk-two": "delete"}


def move_a_busy_cluster(platform):
    assert platform.follow("new-size") == {"vision-a100": "create"}
    platform.edit("new-size", 1)
    platform.open_pull_request()
    assert changes(platform.report())["vision-gpu"]["jobs"]["names"] == ["long-job"]
    assert failure_codes(platform.report()) == ["gate-failed"]
    platform.outside.end_job("vision-gpu")
    platform.outside.start_job("vision-a100")
    assert platform.merge() == {"vision-gpu": "delete"}


def rotate_a_secret(platform):
    (command,) = blocks_in("rotate-a-key", "sh")
    platform.stack.run(*command.split()[1:], "second-value")
    platform.open_pull_request()
    assert [each["name"] for each in platform.report()["other_changes"]] == ["vision-token"]
    assert "second-value" not in json.dumps(platform.report()) + platform.config.read_text()
    assert platform.merge() == {}


def grow_the_subnet(platform):
    assert platform.follow("grow-a-subnet") == {}
    assert platform.follow("grow-a-subnet", 1) == {"vision-cpu": "replace"}


def add_a_team(platform):
    platform.edit("add-a-team")
    assert platform.follow("add-a-team", 1) == {"search-cpu": "create"}


def remove_a_team(platform):
    since = len(platform.azure.arm_requests)
    assert platform.follow("rename-or-remove-a-team", 1) == {"speech-cpu": "delete"}
    assert platform.written_since(since).isdisjoint({"speech", "lake_speech", "lake_datasets"})


def rename_a_team(platform):
    since = len(platform.azure.arm_requests)
    assert platform.follow("rename-or-remove-a-team") == {"vision-cpu": "update", "vision-a100": "update"}
    assert [each for each in writes(platform.azure, since) if each[0] == "DELETE"] == []
    assert platform.report()["access"] == []


def assign_a_policy(platform):
    (rule, *_) = blocks_in("enforce-rules", "json")
    (platform.stack.folder / "sizes.json").write_text(rule)
    platform.outside.assign_policy("sizes", platform.stack.folder / "sizes.json")
    (platform.stack.folder / "config.json").write_text(platform.stack.run("stack", "output", "--json").stdout)
    doctor = [Path(sys.executable).with_name("amlcompute"), "doctor", "-o", "json"]
    printed = subprocess.run(doctor, cwd=platform.stack.folder, env=platform.stack.environment, capture_output=True)
    found = [(each["name"], it["rule"]) for each in json.loads(printed.stdout) for it in each["findings"]]
    assert {name for name, code in found if code == "policy-denied"} == {"desk-one", "vision-a100"}


def test_each_step_of_each_guide_passes_the_pipeline_while_a_job_runs(tmp_path, environment, azure):
    folder = shutil.copytree(REPOSITORY / "examples" / "platform", tmp_path / "platform")
    platform = Platform(folder, environment, azure)
    # Saving the state after each of these many creations would triple the engine's time.
    platform.stack.run("up", "--yes", "--skip-preview", PULUMI_SKIP_CHECKPOINTS="true")
    platform.outside.start_job("vision-gpu", "long-job")

    resize_an_instance(platform)
    let_a_person_go(platform)
    move_a_busy_cluster(platform)
    rotate_a_secret(platform)
    grow_the_subnet(platform)
    add_a_team(platform)
    remove_a_team(platform)
    rename_a_team(platform)
    platform.stack.run("preview", "--refresh", "--expect-no-changes")
    assign_a_policy(platform)


@pytest.mark.skipif(not REAL_HOST.exists(), reason="the stand-in for the language host runs no policy pack")
def test_the_policy_pack_names_the_compute_with_no_team(stack, tmp_path):
    pack = tmp_path / "pack"
    pack.mkdir()
    (pack / "PulumiPolicy.yaml").write_text("runtime: {name: python, options: {virtualenv: venv}}\n")
    (pack / "__main__.py").write_text(*blocks_in("enforce-rules", "python"))
    uv = Path(sys.executable).with_name("uv")
    subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, "venv"], cwd=pack, check=True)
    subprocess.run([uv, "pip", "install", "--quiet", "--python", "venv", "pulumi-policy"], cwd=pack, check=True)
    stack.write("cluster('tagged', tags={'team': 'vision'})", "cluster('untagged')")

    output = stack.run("preview", "--policy-pack", str(pack), fails=True).output

    assert re.findall(r"team-tag +\(.*: (\w+)\)", output) == ["untagged"]
