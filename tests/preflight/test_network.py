"""The warnings about a workspace's kind, about subnets and about locks, with their near misses."""

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlComputeError
from support.capacity import add_lock, add_route_table, add_subnet

SIZE = "Standard_D8ds_v5"
NETWORK = f"{seed.NETWORK_GROUP}/providers/Microsoft.Network"
NODES = "10.0.1.0/24"


@pytest.fixture
def cluster(bench):
    return bench.driver("train", vm_size=SIZE, max_nodes=2)


@pytest.fixture
def instance(bench):
    return bench.driver("dev-box", "ComputeInstance", vm_size=SIZE)


def warnings_of(compute, **arguments):
    compute.messages.clear()
    assert compute.preview(**arguments) == "create"
    return compute.codes


@pytest.mark.parametrize("kind", ["Hub", "project"])
def test_a_hub_or_a_project_takes_only_instances_outside_your_own_subnets(bench, cluster, instance, kind):
    assert warnings_of(cluster) == warnings_of(instance, subnet_id=seed.SUBNET) == []
    bench.world.find(seed.WORKSPACE)["kind"] = kind

    assert warnings_of(cluster) == warnings_of(instance, subnet_id=seed.SUBNET) == ["workspace-kind"]
    with pytest.raises(AmlComputeError, match="UserError"):
        cluster.up()
    assert warnings_of(instance) == []
    assert instance.up() == "create"


def test_a_subnet_belongs_in_the_workspaces_subscription(bench, cluster):
    network = seed.VNET.replace(seed.SUBSCRIPTION, "99999999-0000-0000-0000-000000000000")
    bench.world.add(network.partition("/providers/")[0], seed.REGION)
    bench.world.add(network, seed.REGION)
    elsewhere = add_subnet(bench.world, "nodes", network=network)

    assert warnings_of(cluster, subnet_id=seed.SUBNET.upper()) == []
    assert warnings_of(cluster, subnet_id=elsewhere) == ["subnet-subscription"]
    with pytest.raises(AmlComputeError, match="UserError"):
        cluster.up(subnet_id=elsewhere)


@pytest.mark.parametrize(
    ("rules", "max_nodes", "is_blocked"),
    [
        ([("shut", "Outbound", "Deny", "VirtualNetwork", "445")], 1, True),
        ([("shut", "Outbound", "Deny", "VirtualNetwork", "446")], 1, False),
        ([("shut", "Inbound", "Deny", "*", "*")], 2, True),
        ([("shut", "Outbound", "Deny", NODES, "1024-65535")], 2, True),
        ([("shut", "Inbound", "Deny", "*", "*")], 1, False),
        ([("shut", "Inbound", "Deny", "Internet", "*")], 2, False),
        ([("shut", "Inbound", "Deny", "*", "22,3389")], 2, False),
        ([("open", "Inbound", "Allow", NODES, "*"), ("shut", "Inbound", "Deny", "*", "*")], 2, False),
    ],
)
def test_nodes_need_private_file_shares_and_each_other(bench, cluster, rules, max_nodes, is_blocked):
    subnet = add_subnet(bench.world, "nodes", NODES, rules)

    codes = warnings_of(cluster, subnet_id=subnet, enable_node_public_ip=False, max_nodes=max_nodes)

    assert codes == (["security-group"] if is_blocked else [])


def test_the_warning_gives_the_rules_to_add(bench, cluster):
    subnet = add_subnet(bench.world, "nodes", NODES, [("shut", "Outbound", "Deny", "VirtualNetwork", "*")])

    warnings_of(cluster, subnet_id=subnet, enable_node_public_ip=False, max_nodes=2)

    _, _, rules = cluster.message("security-group").partition("extra_rules")
    assert (rules.count("445"), rules.count("443"), rules.count(NODES)) == (1, 1, 4)


def test_a_public_address_that_the_group_does_not_let_in_gets_both_remedies(bench, cluster):
    subnet = add_subnet(bench.world, "nodes", NODES, [("shut", "Inbound", "Deny", "AzureMachineLearning", "*")])

    warnings_of(cluster, subnet_id=subnet, enable_node_public_ip=True)

    message = cluster.message("security-group")
    assert [
        each for each in (" node_public_ip=True", "enable_node_public_ip=False", "44224") if each not in message
    ] == []


PRIVATE = {"defaultOutboundAccess": False}
WITH_NAT = {**PRIVATE, "natGateway": {"id": f"{NETWORK}/natGateways/nat"}}
FIREWALL = {"0.0.0.0/0": "VirtualAppliance"}
BYPASS = {**FIREWALL, "AzureMachineLearning": "Internet"}
BY_TAG = {"AzureMachineLearning": "VirtualAppliance", "BatchNodeManagement.EastUS": "VirtualAppliance"}
NO_WAY_OUT = ["no-outbound-access"]


@pytest.mark.parametrize(
    ("properties", "next_hops", "public_ip", "codes"),
    [
        (PRIVATE, None, False, NO_WAY_OUT),
        (PRIVATE, None, True, []),
        (WITH_NAT, None, False, []),
        ({"defaultOutboundAccess": True}, None, False, []),
        ({}, None, False, []),
        (PRIVATE, {}, False, NO_WAY_OUT),
        (PRIVATE, {"10.0.0.0/8": "VirtualAppliance"}, False, NO_WAY_OUT),
        (PRIVATE, {"AzureMachineLearning": "VirtualAppliance"}, False, NO_WAY_OUT),
        (PRIVATE, BY_TAG, False, []),
        (PRIVATE, FIREWALL, False, []),
        (PRIVATE, {"0.0.0.0/0": "VirtualNetworkGateway"}, False, []),
        (PRIVATE, {"0.0.0.0/1": "VirtualAppliance", "128.0.0.0/1": "VirtualAppliance"}, False, []),
        (WITH_NAT, {"0.0.0.0/0": "None"}, False, NO_WAY_OUT),
        ({}, {"0.0.0.0/0": "None"}, True, NO_WAY_OUT),
        (PRIVATE, {**FIREWALL, "BatchNodeManagement": "None"}, False, NO_WAY_OUT),
        (PRIVATE, {**FIREWALL, "192.168.0.0/16": "None"}, False, []),
        (WITH_NAT, {"0.0.0.0/0": "None", "AzureCloud": "Internet"}, False, []),
        (PRIVATE, BYPASS, False, ["internet-route"]),
        (PRIVATE, {"0.0.0.0/0": "Internet"}, False, ["internet-route"]),
        (PRIVATE, BYPASS, True, []),
        (WITH_NAT, BYPASS, False, []),
        ({}, BYPASS, False, []),
    ],
)
def test_nodes_need_a_way_out(bench, cluster, instance, properties, next_hops, public_ip, codes):
    if next_hops is not None:
        properties = {**properties, "routeTable": {"id": add_route_table(bench.world, next_hops)}}
    network = {"subnet_id": add_subnet(bench.world, "nodes", **properties), "enable_node_public_ip": public_ip}

    assert warnings_of(cluster, **network) == warnings_of(instance, **network) == codes


def test_a_lock_on_a_resource_group_is_in_an_instances_way_too(bench, instance):
    add_lock(bench.world, seed.LAKE)
    assert warnings_of(instance) == []

    add_lock(bench.world, seed.GROUP)
    assert warnings_of(instance) == ["lock"]


def test_a_managed_network_is_in_its_workspaces_region_however_azure_spells_that(bench, cluster):
    bench.world.find(seed.MANAGED_WORKSPACE)["location"] = "East US"

    assert "region-on-managed-network" not in warnings_of(cluster, workspace_id=seed.MANAGED_WORKSPACE)
