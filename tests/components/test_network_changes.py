"""Changes to the network of a cluster that exists, through the real engine with the azure-native stand-in."""

from textwrap import dedent

from amlcompute_sandbox.emulator import seed
from support.outside import writes
from support.reporting import failure_codes, json_report
from support.stack import assert_mentions, codes_in

CLUSTER = """
    subnet = ComputeSubnet("nodes", **{arguments!r})
    cluster("gpu", subnet_id=subnet.subnet_id, enable_node_public_ip=False)
"""
LISTING = """
    from pulumi_azure_native import network

    space = dict(address_prefixes=["10.0.0.0/16"])
    vnet = network.VirtualNetwork("vnet", resource_group_name="network", address_space=space, **{arguments!r})
"""
QUOTA = 'WorkspaceQuota("quota", workspace_id=WORKSPACE, limits={"standardDSv2Family": 8})'
IN_LISTING = 'ComputeSubnet("Nodes", virtual_network_id=vnet.id, address_prefix="10.0.1.0/24", egress="existing")'


def write(stack, **changes):
    arguments = {"virtual_network_id": seed.VNET, "address_prefix": "10.0.1.0/24", "egress": "nat"}
    return stack.write(CLUSTER.format(arguments=arguments | changes))


def deploy_and_list_writes(stack, azure):
    since = len(azure.arm_requests)
    codes = stack.deploy().codes
    return writes(azure, since), "subnet-deleted-first" in codes


def test_a_new_subnet_is_created_first_unless_azure_cannot_have_both(stack, azure):
    write(stack).deploy()

    write(stack, subnet_name="second", address_prefix="10.0.2.0/24")
    created_first = [("PUT", "second"), ("DELETE", "gpu"), ("PUT", "gpu"), ("DELETE", "nodes")]
    assert deploy_and_list_writes(stack, azure) == (created_first, False)

    write(stack, subnet_name="overlapping", address_prefix="10.0.2.0/23")
    deleted_first = [("DELETE", "gpu"), ("DELETE", "second"), ("PUT", "overlapping"), ("PUT", "gpu")]
    assert deploy_and_list_writes(stack, azure) == (deleted_first, True)

    # One NAT gateway cannot serve two networks.
    other = f"{seed.VNET}-other"
    azure.cloud.world.add(other, seed.REGION, addressSpace={"addressPrefixes": ["10.0.0.0/16"]})
    assert "subnet-deleted-first" in write(stack, virtual_network_id=other).preview().codes
    without_gateway = write(stack, virtual_network_id=other, address_prefix="10.0.2.0/23", egress="existing").preview()
    assert without_gateway.operations["nodes-subnet"] == "replace"
    assert "subnet-deleted-first" not in without_gateway.codes


def test_a_busy_cluster_keeps_its_nat_gateway(stack, azure, outside):
    write(stack).deploy()
    outside.run_jobs("gpu", "epoch-1")
    since = len(azure.arm_requests)

    preview = write(stack, egress="existing").preview("--show-sames")
    assert failure_codes(json_report(stack.environment, preview.stdout, "--fail-on", "busy")) == ["gate-failed"]
    refusal = stack.failing_up("--parallel", "1")
    assert "jobs-running" in codes_in(refusal)
    assert_mentions(refusal, "epoch-1", "NAT gateway")
    assert [each for each in writes(azure, since) if each[0] != "POST"] == []

    stack.deploy(AMLCOMPUTE_FORCE="gpu")
    assert "natGateway" not in azure.cloud.world.find(f"{seed.VNET}/subnets/nodes")["properties"]
    stack.destroy(AMLCOMPUTE_FORCE="gpu")


def test_a_busy_cluster_keeps_its_route_table(stack, azure, outside):
    table = seed.VNET.partition("/virtualNetworks/")[0] + "/routeTables/firewall"
    route = {"addressPrefix": "0.0.0.0/0", "nextHopType": "VirtualAppliance", "nextHopIpAddress": "10.0.0.4"}
    azure.cloud.world.add(table, seed.REGION, routes=[{"name": "all", "properties": route}])
    write(stack, egress="route_table", route_table_id=table).deploy()
    outside.run_jobs("gpu", "epoch-1")

    assert_mentions(write(stack, egress="existing").failing_up("--parallel", "1"), "epoch-1", "route table")
    assert azure.cloud.world.find(f"{seed.VNET}/subnets/nodes")["properties"]["routeTable"] == {"id": table}
    stack.destroy(AMLCOMPUTE_FORCE="gpu")


def test_an_update_of_a_network_that_would_delete_the_subnet_is_refused(stack, azure):
    own = [{"name": "own", "address_prefix": "10.0.0.0/24"}]
    stack.write(LISTING.format(arguments={"subnets": own}), IN_LISTING).run("up", "--yes", "--skip-preview")
    stack.demand_no_changes_in_process()
    stack.run("preview", "--diff", "--expect-no-changes")
    subnet_id = stack.resources["Nodes-subnet"]["id"]

    # A refresh finds a subnet that the network does not list, so even the same program plans such an update.
    assert "subnet-would-be-deleted" in stack.preview("--refresh", fails=True).codes

    stack.write(LISTING.format(arguments={"subnets": own, "tags": {"team": "vision"}}), IN_LISTING)
    assert "subnet-would-be-deleted" in stack.preview("--parallel", "1", fails=True).codes
    assert "subnet-would-be-deleted" in codes_in(stack.failing_up())
    assert azure.cloud.world.find(subnet_id)

    stack.write(LISTING.format(arguments={"tags": {"team": "vision"}}), IN_LISTING).deploy()
    assert azure.cloud.world.find(subnet_id)

    # The hook's name is now in state, which must not tie the network to this package.
    (stack.folder / "__main__.py").write_text(dedent(LISTING.format(arguments={})))
    stack.run("up", "--yes", "--skip-preview")


def test_a_state_that_cannot_be_read_is_reported_and_stops_nothing(stack):
    unknown_stack = 'pulumi.get_organization = lambda: "unknown"'

    assert "state-not-checked" in stack.write(unknown_stack, QUOTA).deploy().codes


def test_a_state_that_the_engine_is_saving_is_read_again(stack):
    failing_twice = """
        invoke, failures = pulumi.runtime.invoke_async, ["EOF", "EOF"]

        async def invoke_or_fail(token, arguments):
            if token.endswith("readStackResourceOutputs") and failures:
                raise Exception(failures.pop())
            pulumi.log.info(f"Calling {token} with {len(failures)} failures left.")
            return await invoke(token, arguments)

        pulumi.runtime.invoke_async = invoke_or_fail
    """

    result = stack.write(failing_twice, QUOTA).deploy()

    assert "readStackResourceOutputs with 0 failures left" in result.output
    assert "state-not-checked" not in result.codes


def test_the_first_preview_of_a_stack_does_not_read_its_state_which_would_crash_the_engine(stack):
    assert stack.write(QUOTA, LISTING.format(arguments={}), IN_LISTING).preview().operations["quota"] == "create"
