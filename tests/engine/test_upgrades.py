"""State outlives the code, the Python and the credentials that wrote it."""

import base64
import pickle
import pickletools
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import pulumi_amlcompute
from amlcompute_sandbox.emulator.world import World
from pulumi_amlcompute._provider import Provider
from support.grants import assignments, grant_writes, granted
from support.in_process_engine import TYPE_PREFIX
from support.outside import writes
from support.reporting import NO_LOGIN, json_report
from support.stack import codes_in

FIXTURES = Path(__file__).parents[1] / "fixtures"
LEAKED_TAG = "not-a-real-tag"
"""Release 4dbfc1d stored this secret in plain text."""


def open_fixture(stack, azure, fixture):
    azure.cloud.world = World.load(fixture / "world.json")
    for name in ("Pulumi.sandbox.yaml", "__main__.py"):
        shutil.copy(fixture / f"{name}.txt", stack.folder / name)
    stack.run("stack", "import", "--file", str(fixture / "export.json"))


@pytest.mark.parametrize("fixture", sorted(FIXTURES.glob("state-*")), ids=lambda path: path.name)
def test_state_of_every_release_is_updated_only_to_encrypt_a_secret_and_to_move_grants(stack, azure, fixture):
    open_fixture(stack, azure, fixture)
    grants = {name: each["id"] for name, each in stack.resources.items() if each["type"].endswith(":RoleAssignment")}
    updated = [*grants, *(["secret-box"] if LEAKED_TAG in stack.checkpoint.read_text() else [])]

    if updated:
        preview = stack.preview()
        assert preview.operations == dict.fromkeys(updated, "update")
        assert json_report(NO_LOGIN, preview.stdout)["access"] == []
        stack.deploy()
        assert LEAKED_TAG not in stack.checkpoint.read_text()
        assert {name: stack.resources[name]["id"] for name in grants} == grants
        assert all(stack.resources[name]["type"].startswith(TYPE_PREFIX) for name in grants)
    stack.demand_no_changes()

    assert writes(azure) == []
    assert len(stack.resources) >= len(azure.cloud.world.computes) > 0
    stack.destroy()
    assert azure.cloud.world.computes == {}
    assert not set(grants.values()) & {each["id"] for each in assignments(azure)}


def test_a_grant_of_a_release_is_renamed_only_after_it_has_moved(stack, azure):
    open_fixture(stack, azure, FIXTURES / "state-1-every-kind")
    before = granted(azure)
    program = stack.folder / "__main__.py"
    unchanged = program.read_text()
    renamed = unchanged.replace('"images":', '"registry":')

    # azure-native would delete the role assignment under its old name.
    program.write_text(renamed)
    assert "grant-exists" in codes_in(stack.failing_up("--continue-on-error"))
    for text in (unchanged, renamed):
        program.write_text(text)
        stack.deploy()

    assert (grant_writes(azure, 0), granted(azure)) == (["PUT"], before)
    stack.destroy()


def test_a_refresh_encrypts_a_secret_that_a_release_stored_in_plain_text(stack, azure):
    open_fixture(stack, azure, FIXTURES / "state-4dbfc1d")
    assert LEAKED_TAG in stack.checkpoint.read_text()

    stack.refresh()

    assert LEAKED_TAG not in stack.checkpoint.read_text()
    stack.demand_no_changes_in_process()
    # No `up` has moved the role assignments from azure-native.
    grants = {each["id"] for each in stack.resources.values() if each["type"].endswith(":RoleAssignment")}
    stack.destroy()
    assert grants
    assert not grants & {each["id"] for each in assignments(azure)}


def test_the_provider_in_state_is_a_name_so_another_python_or_newer_code_can_use_it(stack, azure, tmp_path):
    stack.write('cluster("gpu")').deploy()
    stored = stack.outputs("gpu")["__provider"]
    names = [argument for _, argument, _ in pickletools.genops(base64.b64decode(stored)) if isinstance(argument, str)]
    assert names == ["pulumi_amlcompute._provider", "Provider"]

    # Another Python pickles the provider differently.
    other = base64.b64encode(pickle.dumps(Provider(), protocol=2)).decode()
    assert other != stored
    stack.edit_state(lambda properties: properties.update(__provider=other))
    stack.demand_no_changes()
    assert writes(azure) == [("PUT", "gpu")]

    # A refresh uses the present credentials, not those of the run that wrote the state.
    azure.cloud.tokens.clear()
    azure.cloud.client_secret = "rotated"
    assert "login-failed" in codes_in(stack.refresh(fails=True))
    stack.environment["ARM_CLIENT_SECRET"] = "rotated"

    # With the new secret, a destroy with a refresh runs the code that is installed now.
    upgraded = tmp_path / "upgraded" / "pulumi_amlcompute"
    shutil.copytree(Path(pulumi_amlcompute.__file__).parent, upgraded)
    transport = upgraded / "arm" / "transport.py"
    transport.write_text(transport.read_text().replace('"pulumi-amlcompute"', '"upgraded"'))
    stack.destroy("--refresh", PYTHONPATH=str(upgraded.parent))
    assert [each.headers["user-agent"] for each in azure.arm_requests if each.method == "DELETE"] == ["upgraded"]


def test_an_inline_program_of_the_automation_api_works(environment, outside, tmp_path):
    script = f"""
from pulumi import automation
from pulumi_amlcompute import AmlCompute

def program():
    AmlCompute("gpu", workspace_id={outside.workspace!r}, vm_size="Standard_DS3_v2")

stack = automation.create_stack("sandbox", "inline", program)
print(stack.up().summary.resource_changes, stack.preview(expect_no_changes=True, refresh=True) and "converged")
stack.destroy()
"""
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    )

    assert result.stdout.strip() == "{'create': 2} converged", result.stderr
    assert outside.names() == set()
