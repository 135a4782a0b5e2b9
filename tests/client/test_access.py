"""`amlcompute access`."""

import json
import uuid

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.model.azure import roles
from pulumi_amlcompute.model.planning.assignments import describe_owner
from support.outside_roles import add_assignment, add_custom_role

DATASETS = f"{seed.LAKE}/blobServices/default/containers/datasets"
OTHER = "99999999-0000-0000-0000-000000000000"
FAR_LAKE = seed.LAKE.replace(seed.SUBSCRIPTION, OTHER)
MANAGEMENT_GROUP = "/providers/Microsoft.Management/managementGroups/all"


@pytest.fixture
def world(bench):
    return bench.azure.cloud.world


@pytest.fixture
def principal(bench, world):
    bench.outside.make("gpu", identity={"type": "UserAssigned", "userAssignedIdentities": {seed.IDENTITY: {}}})
    return world.require(seed.IDENTITY)["properties"]["principalId"]


def read_roles(amlcompute, status=0):
    result = amlcompute("access", "gpu", "-o", "json")
    assert result.status == status, result.err
    [identity] = json.loads(result.out)["computes"][0]["identities"]
    return identity["roles"]


def test_a_mark_or_the_derived_name_shows_that_a_stack_made_the_role(amlcompute, world, principal):
    guid = roles.ROLE_GUIDS[roles.BLOB_READER]
    earlier_name = uuid.uuid5(uuid.NAMESPACE_URL, f"{DATASETS}|{principal}|{guid}".lower())
    add_assignment(world, principal, roles.BLOB_READER, DATASETS, name=earlier_name)
    add_assignment(world, principal, roles.ACR_PULL, seed.REGISTRY, description=describe_owner("abc"))
    add_assignment(world, principal, roles.BLOB_CONTRIBUTOR, seed.LAKE)
    add_assignment(world, seed.CALLER, "Owner", seed.LAKE)
    assert [(each["scope"], each["allows"], each["made_by_stack"]) for each in read_roles(amlcompute)] == [
        (seed.LAKE, ["read blobs", "write blobs"], False),
        (seed.REGISTRY, ["pull images"], True),
        (DATASETS, ["read blobs"], True),
    ]
    assert ["!" in row for row in amlcompute("access").rows[1:]] == [True, False, False]


def test_inherited_custom_conditional_and_distant_roles_are_shown(amlcompute, world, principal):
    world.group_members["team"] = [principal]
    custom = add_custom_role(world, "[red]Drop\x1b[2J", dataActions=["*/blobs/*"], notDataActions=[roles.READ_BLOBS])
    add_assignment(world, principal, "Reader", MANAGEMENT_GROUP)
    add_assignment(world, principal, custom, DATASETS, condition="@Resource[x] StringEquals 'y'")
    add_assignment(world, principal, "Contributor", FAR_LAKE)
    add_assignment(world, "team", roles.BLOB_READER, seed.GROUP)
    found = read_roles(amlcompute)
    assert [(each["scope"], each["allows"], bool(each["condition"]), each["group_id"]) for each in found] == [
        (MANAGEMENT_GROUP, ["pull images"], False, None),
        (seed.GROUP, ["read blobs"], False, "team"),
        (DATASETS, ["write blobs"], True, None),
        (FAR_LAKE, ["list storage keys"], False, None),
    ]
    table = amlcompute("access").out
    assert "[red]Drop" in table
    assert "\x1b" not in table
    assert OTHER in table


def test_every_compute_is_shown_and_a_shared_identity_is_read_once(amlcompute, bench, world, principal):
    bench.outside.make("twin", identity={"type": "UserAssigned", "userAssignedIdentities": {seed.IDENTITY: {}}})
    bench.outside.make("own", identity={"type": "SystemAssigned"})
    bench.outside.make("bare")
    add_assignment(world, bench.outside.get("own")["identity"]["principalId"], roles.BLOB_READER, seed.LAKE)
    bench.azure.requests.clear()
    computes = json.loads(amlcompute("access", "-o", "json").out)["computes"]
    assert {
        each["name"]: [(bool(it["identity_id"]), len(it["roles"])) for it in each["identities"]] for each in computes
    } == {
        "bare": [],
        "gpu": [(True, 0)],
        "own": [(False, 1)],
        "twin": [(True, 0)],
    }
    assert sum("roleAssignments" in each.path for each in bench.azure.requests) == 2


def test_a_refused_subscription_fails_the_command_and_the_group_is_still_read(amlcompute, bench, world, principal):
    add_assignment(world, principal, roles.BLOB_READER, seed.LAKE)
    bench.azure.faults.append(Fault("403", path=f"{seed.SUBSCRIPTION}/providers/.*/roleAssignments", times=None))
    assert [each["scope"] for each in read_roles(amlcompute, status=1)] == [seed.LAKE]
    assert seed.SUBSCRIPTION in amlcompute("access").err


def test_a_role_whose_definition_cannot_be_read_is_still_shown(amlcompute, bench, world, principal):
    custom = add_custom_role(world, "Hidden", dataActions=["*"])
    add_assignment(world, principal, custom, seed.LAKE)
    bench.azure.faults.append(Fault("403", path="/roleDefinitions/", times=None))
    assert [(each["role"], each["allows"]) for each in read_roles(amlcompute, status=1)] == [(custom, None)]
