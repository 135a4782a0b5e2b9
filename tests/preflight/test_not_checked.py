"""What the preflight reports as "not checked", and what it must not: a bug of ours."""

from unittest import mock

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.arm.clients import Clients
from pulumi_amlcompute.arm.computes import ComputeClient
from pulumi_amlcompute.model.azure.computes import LiveCompute
from pulumi_amlcompute.model.planning.machines import Machines
from pulumi_amlcompute.model.planning.planned_workspace import DeclaredWorkspace
from pulumi_amlcompute.model.planning.state import Inputs, ResourceMetadata
from pulumi_amlcompute.model.planning.step import Operation, Step
from pulumi_amlcompute.model.values import UNKNOWN
from pulumi_amlcompute.review.facts import Facts
from pulumi_amlcompute.review.observe import observe
from pulumi_amlcompute.review.registry import review
from support.capacity import add_lock, add_subnet
from support.driver import ProviderBug
from support.loopback import client_for

SIZE = "Standard_D8ds_v5"
SUBNET = f"{seed.VNET}/subnets/nodes"
GROUP = f"{seed.NETWORK_GROUP}/providers/Microsoft.Network/networkSecurityGroups/nodes"
LOCK = f"{seed.GROUP}/providers/Microsoft.Authorization/locks/keep"
ALLOW_INBOUND = ("in", "Inbound", "Allow", "*", "*")


@pytest.fixture
def check(bench):
    """Run the rules on a new cluster in a subnet that has a network security group."""
    add_subnet(bench.world, "nodes", rules=[ALLOW_INBOUND])

    def run(has_pending_dependencies=False, **changes):
        arguments = {"workspace_id": seed.WORKSPACE, "location": seed.REGION, "vm_size": SIZE, "subnet_id": SUBNET}
        step = Step(
            Operation.CREATE,
            inputs=Inputs(
                {**arguments, "compute_name": "gpu", "min_nodes": 0, **changes}, ResourceMetadata("AmlCompute")
            ),
            is_preview=True,
            has_pending_dependencies=has_pending_dependencies,
            declared_workspace=DeclaredWorkspace(),
        )
        facts = Facts(Clients(client_for(bench.azure, bench.clock)))
        return [each.diagnostic for each in next(iter(review([observe(step, facts)], facts).values()))]

    return run


@pytest.mark.parametrize("workspace_id", [UNKNOWN, f"{seed.WORKSPACE}-new"])
def test_a_workspace_that_the_run_will_create_gives_one_short_notice(check, workspace_id):
    (notice,) = check(has_pending_dependencies=True, workspace_id=workspace_id, location=UNKNOWN)

    assert notice.code == "not-checked"
    assert {"the VM size", "quota", "the network"} < set(notice.subjects)
    assert "`pulumi up`" in notice.text


def test_a_refusal_is_not_blamed_on_a_workspace_that_does_not_exist_yet(bench, check):
    bench.azure.faults.append(Fault("403", path="subnets/nodes", times=None))

    pending, refused = check(has_pending_dependencies=True, workspace_id=UNKNOWN, location=UNKNOWN)

    assert "`pulumi up`" in pending.text
    assert (refused.subjects, refused.remedy) == (("the network",), "")
    assert "403 AuthorizationFailed" in refused.cause


@pytest.mark.parametrize(
    ("resource_id", "properties", "path"),
    [
        (SUBNET, {"addressPrefix": "ten"}, "properties.addressPrefix"),
        (SUBNET, {"delegations": ["Microsoft.Web"]}, "properties.delegations.0"),
        (GROUP, {"securityRules": [{"name": "empty"}]}, "securityRules.0.properties.priority"),
        (LOCK, {"level": {}}, "properties.level"),
    ],
)
def test_a_malformed_answer_is_not_checked_and_names_the_field(bench, check, resource_id, properties, path):
    if resource_id == LOCK:
        add_lock(bench.world, seed.GROUP)
    bench.world.find(resource_id)["properties"].update(properties)

    (notice,) = check()

    assert notice.code == "not-checked"
    assert path in notice.cause


def test_a_virtual_network_with_no_location_is_not_checked(bench, check):
    bench.world.find(seed.VNET)["location"] = None

    assert [(each.code, each.subjects) for each in check()] == [("not-checked", ("the network",))]


def test_a_port_range_that_is_no_number_is_not_checked(bench, check):
    add_subnet(bench.world, "nodes", rules=[ALLOW_INBOUND, ("web", "Outbound", "Deny", "*", "https")])

    assert [each.code for each in check()] == ["not-checked"]


@pytest.mark.parametrize(
    "settings",
    [{"currentNodeCount": "many"}, {"scaleSettings": {"maxNodeCount": "many"}}, {"subnet": {"id": 7}}, {"vmSize": []}],
)
def test_another_compute_with_malformed_settings_does_not_fail_the_preview(bench, check, monkeypatch, settings):
    body = bench.outside.make("other")
    body["properties"]["properties"].update(settings)
    monkeypatch.setattr(ComputeClient, "list_cached", lambda *_: [LiveCompute(body)])

    assert {each.code for each in check()} <= {"not-checked"}


def test_optional_fields_may_be_null_and_a_subnet_may_have_several_ranges(bench, check):
    nulls = dict.fromkeys(["addressPrefix", "delegations", "ipConfigurations", "privateEndpointNetworkPolicies"])
    bench.world.find(SUBNET)["properties"].update(nulls, addressPrefixes=["10.0.1.0/29", "fd00::/64", "10.0.2.0/29"])

    assert check(max_nodes=6) == []
    assert [each.code for each in check(max_nodes=7)] == ["address-reach"]


@pytest.mark.parametrize("bug", [KeyError, TypeError, AttributeError, ValueError])
def test_a_bug_in_reading_a_fact_fails_the_preview(bench, monkeypatch, bug):
    bench.outside.make("other")
    monkeypatch.setattr(Machines, "from_live", mock.Mock(side_effect=bug))

    with pytest.raises(ProviderBug, match=rf"(?s)\[internal-error\].*{bug.__name__}"):
        bench.gpu.preview()
