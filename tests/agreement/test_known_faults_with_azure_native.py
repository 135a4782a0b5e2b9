"""The ways in which the preview, the report and `pulumi up` once disagreed that only the real engine can show.

One change has all of them, and each test reports on its own resources.
"""

import json
from types import SimpleNamespace

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.azure import Azure
from amlcompute_sandbox.emulator.cloud import Cloud
from amlcompute_sandbox.emulator.server import Emulator
from amlcompute_sandbox.isolation import sandbox_environment
from support.agreement.surfaces import preview_codes, report_codes
from support.grants import READER
from support.healthy_cluster import DEFINITIONS, SIZE
from support.outside import EmulatedOutside
from support.reporting import changes, failure_codes, json_report, only_steps
from support.stack import Stack

VAULT = f"{seed.GROUP}/providers/Microsoft.KeyVault/vaults/vault"

SHARED = f"""
from pulumi_azure_native import authorization, machinelearningservices, network

def grant(name):
    authorization.RoleAssignment(name, scope=LAKE, principal_id={seed.CALLER!r}, principal_type="User",
                                 role_definition_id="{DEFINITIONS}/{READER}")
"""
BEFORE = f"""
grant("readers")
workspace = machinelearningservices.Workspace(
    "ml", resource_group_name="sandbox", location="eastus", identity={{"type": "SystemAssigned"}},
    storage_account=STORAGE, key_vault={VAULT!r},
)
cluster("inside", workspace_id=workspace.id, vm_size={SIZE!r}, opts=ResourceOptions(deleted_with=workspace))
"""
AFTER = """
grant("lake-readers")
vnet = network.VirtualNetwork("listing", resource_group_name="network", subnets=[],
                              address_space={"address_prefixes": ["10.0.0.0/16"]})
ComputeSubnet("nodes", virtual_network_id=vnet.id, address_prefix="10.0.1.0/24", egress="existing")
"""


@pytest.fixture(scope="module")
def change(tmp_path_factory, engine):
    """The change is previewed while a job runs on the cluster `inside`, and then each of its parts is deployed."""
    folder = tmp_path_factory.mktemp("agreement")
    world = seed.seeded_world()
    world.add(VAULT, seed.REGION)
    with Emulator(Azure(Cloud(world, provisioning_seconds=0.05))) as emulator:
        environment = sandbox_environment(folder / "home", emulator, engine)
        stack = Stack(folder / "project", environment).write(SHARED, BEFORE)
        stack.run("up", "--yes", "--skip-preview")
        outside = EmulatedOutside(emulator.azure, workspace=stack.resources["ml"]["id"])
        outside.run_jobs("inside", "epoch-1")
        preview = stack.write(SHARED, AFTER).preview("--show-sames")

        def report(text):
            return json_report(environment, text, "--fail-on", "busy")

        removal = only_steps(preview.stdout, "ml", "inside")
        yield SimpleNamespace(
            preview=preview,
            subnet=report(only_steps(preview.stdout, "listing", "nodes", "nodes-subnet")),
            rename=report(only_steps(preview.stdout, "readers", "lake-readers")),
            removal=report(removal),
            guarded_removal=report(without_deleted_with(removal)),
            destroy=stack.destroy("--target", stack.urn("ml"), "--target-dependents"),
            up=stack.failing_up(),
        )


def without_deleted_with(preview):
    document = json.loads(preview)
    (cluster,) = (step for step in document["steps"] if step["urn"].endswith("::inside"))
    del cluster["oldState"]["deletedWith"]
    return json.dumps(document)


def test_a_components_warning_reaches_the_report(change):
    assert "inline-subnets" in preview_codes(change.preview)
    assert "inline-subnets" in report_codes(change.subnet)


def test_the_report_fails_a_renamed_role_assignment_that_azure_would_refuse(change):
    assert "RoleAssignmentExists" in change.up
    assert set(failure_codes(change.rename)) - {"gate-not-checked"}


def test_the_report_promises_no_refusal_that_deleted_with_skips(change):
    """The engine never asks the provider to delete the cluster, so the job is killed. The gate must still fail."""
    assert "[jobs-running]" not in change.destroy
    assert change.removal["failures"]
    assert changes(change.removal)["inside"]["risk"] != changes(change.guarded_removal)["inside"]["risk"]
