"""How a program's arguments reach Azure, and which ones are refused."""

import pytest

from amlcompute_sandbox.emulator import seed
from support.in_process_stack import DEPENDANT
from support.outside import settings, writes


@pytest.mark.portable
def test_a_missing_workspace_fails_the_preview(stack):
    preview = stack.write('cluster("gpu", workspace_id=WORKSPACE + "-typo")').preview(fails=True)

    assert preview.error_code == "workspace-missing"
    assert f"'{stack.prefix}gpu'" in preview.refusals
    assert "-typo" in preview.refusals


def test_a_workspace_that_the_same_run_creates_may_be_missing_in_the_preview(stack):
    program = """
        workspace = dependant("workspace", "x")
        cluster("gpu", workspace_id=None, resource_group_name="sandbox", workspace_name="later",
                opts=ResourceOptions(depends_on=[workspace]))
    """
    assert stack.write(DEPENDANT, program).preview().operations == {"gpu": "create"}


def test_identities_change_in_place(stack, outside, azure):
    second = f"{seed.IDENTITY}-2"
    azure.cloud.world.add(second, "eastus", principalId="p", clientId="c")
    stack.write('cluster("gpu", identity_ids=[IDENTITY])').up()

    stack.write(f'cluster("gpu", identity_ids=[IDENTITY, {second!r}])').up()

    assert len(outside.get("gpu")["identity"]["userAssignedIdentities"]) == 2
    assert writes(azure) == [("PUT", "gpu"), ("PUT", "gpu")]


def test_a_subnet_in_another_group_is_named_and_shown_as_an_id(stack, outside):
    stack.write('cluster("gpu", vnet_resourcegroup_name="network", vnet_name="vnet", subnet_name="default")')

    assert stack.preview().inputs["gpu"]["subnet_id"] == seed.SUBNET
    stack.up()

    assert settings(outside.get("gpu"))["subnet"] == {"id": seed.SUBNET}


def test_another_default_subscription_never_moves_a_cluster(stack):
    program = 'cluster("gpu", workspace_id=None, resource_group_name="sandbox", workspace_name="workspace", {})'
    stack.write(program.format("")).up()
    stack.arm.credentials.subscription = "99999999-0000-0000-0000-000000000000"

    assert stack.preview().operations == {}
    replacement = stack.write(program.format("vm_size='Standard_DS2_v2'")).preview()
    assert replacement.operations == {"gpu": "replace"}
    assert replacement.inputs["gpu"]["workspace_id"] == seed.WORKSPACE


@pytest.mark.parametrize("still_retained", [True, False])
def test_retain_on_delete_refuses_a_replacement_under_the_same_name(stack, azure, still_retained):
    program = 'cluster("gpu", {} opts=ResourceOptions(retain_on_delete={}))'
    stack.write(program.format("", True)).up()

    refusal = stack.write(program.format("vm_size='Standard_DS2_v2',", still_retained)).up(fails=True)

    assert refusal.error_code == "name-retained"
    assert writes(azure) == [("PUT", "gpu")]


def test_a_change_that_an_instance_cannot_take_is_refused_with_the_command_that_replaces_it(stack):
    program = 'ComputeInstance("dev-box", workspace_id=WORKSPACE, vm_size="Standard_DS3_v2", tags={{"team": {!r}}})'
    stack.write(program.format("vision")).up()

    refusal = stack.write(program.format("speech")).preview(fails=True)

    assert refusal.error_code == "cannot-update-in-place"
    assert "tags: {'team': 'vision'} -> {'team': 'speech'}" in refusal.refusals
    assert f"pulumi up --replace {stack.resources['dev-box'].inputs['__urn']}" in refusal.refusals
