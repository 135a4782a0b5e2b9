"""Every preflight rule through the real engine, each beside a near miss."""

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from support.capacity import add_lock, add_subnet, set_limit
from support.outside import writes
from support.stack import DEPENDANT, name_in

PLAIN = {"vm_size": "Standard_D8ds_v5", "max_nodes": 1}
T4, A100, H100 = "Standard_NC4as_T4_v3", "Standard_NC24ads_A100_v4", "Standard_NC40ads_H100_v5"
OPEN, CAPPED = f"{seed.WORKSPACE}-open", f"{seed.WORKSPACE}-capped"
LOCKED, PART_LOCKED = (seed.WORKSPACE.replace("/sandbox/", f"/{group}/") for group in ("locked", "part-locked"))
INBOUND = ("ml", "Inbound", "Allow", "AzureMachineLearning", "44224")


def subnet(name, network=seed.VNET):
    return {"subnet_id": f"{network}/subnets/{name}"}


# By resource name: the arguments, and the words of the one finding.
ERRORS = {
    "r31-burstable": ({"vm_size": "Standard_B8ms"}, "not offered for clusters in eastus. The closest are"),
    "misspelt": ({"vm_size": "Standard_NC24ads_A100_v5"}, f"The closest are {A100}, "),
    "r32-k80": ({"vm_size": "Standard_NC6"}, f"retired on 2023-08-31. Its successor is {T4}: a node takes 4 cores"),
    "no-spot": ({"vm_size": "Standard_E16as_v4", "vm_priority": "lowpriority"}, "not offered at low priority"),
    "r14-gpu": ({"vm_size": H100}, "needs 40 cores for 1 node of Standard_NC40ads_H100_v5, and the quota for"),
    "floor": ({"vm_size": A100, "min_nodes": 17, "max_nodes": 17}, "needs 408 cores for 17 nodes"),
    "missing": (subnet("missing"), "subnets/missing does not exist"),
    "delegated": (subnet("delegated"), "is delegated to Microsoft.Web/serverFarms"),
    "elsewhere": (subnet("west", f"{seed.VNET}-west"), "is in westus, and the nodes are in eastus"),
    "own-subnet": ({"workspace_id": seed.MANAGED_WORKSPACE, **subnet("default")}, "has a managed network"),
}
WARNINGS = {
    "r22-endpoint": ({"workspace_id": OPEN, "enable_node_public_ip": False, **subnet("default")}, "no private endp"),
    "r23-policies": ({"enable_node_public_ip": False, **subnet("policies")}, "privateLinkServiceNetworkPolicies"),
    "capped": ({"workspace_id": CAPPED, "vm_size": "Standard_NC16as_T4_v3"}, "in this workspace in eastus allows 4"),
    "reach": ({"vm_size": "Standard_E16as_v4", "max_nodes": 3}, "Quota reaches only 2 of 3 nodes"),
    "crowded": ({"max_nodes": 4, **subnet("tiny")}, "reach only 3 of 4 nodes"),
    "v100": ({"vm_size": "Standard_NC6s_v3"}, "was retired on 2025-09-30"),
    "retiring": ({"vm_size": "Standard_DS4_v2"}, "on 2028-05-01"),
    "idle": ({"min_nodes": 1}, f"for {0.45 * 730:.2f} USD a month"),
    "ssh": ({"remote_login_port_public_access": "Enabled"}, "SSH port is open"),
    "firewalled": (subnet("closed"), "no-storage denies outbound port 445 for Storage.eastus"),
    "locked": ({"workspace_id": LOCKED}, "lock keep on"),
}
NEAR_MISSES = {
    "other-case": {"vm_size": "STANDARD_D8DS_V5"},
    "spot": {"vm_size": H100, "vm_priority": "lowpriority"},
    "r21-managed": {"workspace_id": seed.MANAGED_WORKSPACE, "enable_node_public_ip": False},
    "private": {"enable_node_public_ip": False, "remote_login_port_public_access": "Enabled", **subnet("default")},
    "moved-too": {"location": "westus", **subnet("west", f"{seed.VNET}-west")},
    "at-the-cap": {"workspace_id": CAPPED, "vm_size": T4},
    "all-reached": {"vm_size": "Standard_E16as_v4", "max_nodes": 2},
    "just-fits": {"max_nodes": 3, **subnet("snug")},
    "public-policies": subnet("policies"),
    "allowed-first": subnet("ordered"),
    "part-locked": {"workspace_id": PART_LOCKED},
    "whole-quota": {"vm_size": A100, "max_nodes": 16},
}


@pytest.fixture
def landscape(azure):
    world = azure.cloud.world
    next(size for size in world.sizes if size["name"] == "Standard_E16as_v4")["lowPriorityCapable"] = False
    set_limit(world, "standardEASv4Family", 300, used=260)
    set_limit(world, "standardNCSv3Family", 6)
    set_limit(world, "TotalDedicatedCores", 5000)
    seed.add_workspace(world, OPEN, private_endpoints=0)
    seed.add_workspace(world, CAPPED)
    world.workspace_quotas[f"{CAPPED}/quotas/Standard NCASv3_T4 Family".lower()] = 4
    for workspace in (LOCKED, PART_LOCKED):
        world.add(workspace.partition("/providers/")[0], seed.REGION)
        seed.add_workspace(world, workspace)
    add_lock(world, LOCKED.partition("/providers/")[0])
    add_lock(world, PART_LOCKED)
    world.add(f"{seed.VNET}-west", "westus")
    add_subnet(world, "west", network=f"{seed.VNET}-west")
    add_subnet(world, "delegated", delegations=[{"properties": {"serviceName": "Microsoft.Web/serverFarms"}}])
    add_subnet(world, "policies", privateLinkServiceNetworkPolicies="Enabled")
    add_subnet(world, "tiny", "10.0.2.0/29")
    add_subnet(world, "snug", "10.0.3.0/29")
    no_storage = ("no-storage", "Outbound", "Deny", "Storage", "400-442,444-500")
    add_subnet(world, "closed", rules=[INBOUND, no_storage])
    add_subnet(world, "ordered", rules=[INBOUND, ("files", "Outbound", "Allow", "Storage.EastUS", "445"), no_storage])


def program(clusters):
    return "\n".join(f"cluster({name!r}, **{PLAIN | arguments!r})" for name, arguments in clusters.items())


def findings(preview):
    found = {}
    for each in preview.json.get("diagnostics", ()):
        if "Preflight: " in each["message"]:
            found.setdefault(name_in(each["urn"]), []).append(each["message"])
    return found


@pytest.mark.parametrize("name", ERRORS)
def test_what_is_certain_to_fail_fails_the_preview(stack, landscape, name):
    arguments, words = ERRORS[name]

    messages = stack.write(program({name: arguments})).preview(fails=True).messages

    assert f"cluster {name!r}: preflight found that Azure would refuse it" in messages
    assert words in messages


def test_each_warning_is_given_to_its_cluster_alone(stack, landscape):
    found = findings(stack.write(program({name: arguments for name, (arguments, _) in WARNINGS.items()})).preview())

    assert {name: len(messages) for name, messages in found.items()} == dict.fromkeys(WARNINGS, 1), found
    assert [found[name] for name, (_, words) in WARNINGS.items() if words not in found[name][0]] == []


def test_near_misses_get_no_finding_and_deploy(stack, landscape, azure):
    stack.write(program(NEAR_MISSES))

    assert findings(stack.preview()) == {}
    stack.run("up", "--yes", "--skip-preview")

    assert {each["state"] for each in azure.cloud.world.computes.values()} == {"Succeeded"}
    assert len(azure.cloud.world.computes) == len(NEAR_MISSES)
    stack.destroy()


def test_warn_and_off_let_errors_through(stack, landscape, azure):
    stack.write(program({name: arguments for name, (arguments, _) in ERRORS.items()}))
    stack.run("config", "set", "amlcompute:preflight", "warn")

    found = findings(stack.preview())
    assert [name for name, (_, words) in ERRORS.items() if words not in "".join(found[name])] == []

    since = len(azure.arm_requests)
    assert findings(stack.preview(AMLCOMPUTE_PREFLIGHT="off")) == {}
    assert [each.path for each in azure.arm_requests[since:] if "/locations/" in each.path] == []


def test_r12_no_regional_quota_fails_with_the_cores_needed_and_allowed(stack, azure):
    stack.write('cluster("cpu", vm_size="Standard_DS2_v2", max_nodes=1)')
    set_limit(azure.cloud.world, "TotalDedicatedCores", 0)

    output = stack.failing_up()

    assert "needs 2 cores for 1 node" in output
    assert "all dedicated cores in eastus allows 0" in output
    assert writes(azure) == []
    set_limit(azure.cloud.world, "TotalDedicatedCores", 2)
    assert stack.preview().operations == {"cpu": "create"}


def test_r13_clusters_that_together_promise_too_much_are_warned_of_once(stack, outside):
    outside.make("theirs", size=A100, max_nodes=4)

    def said(*maxima):
        clusters = {f"gpu{n}": {"vm_size": A100, "max_nodes": most} for n, most in enumerate(maxima)}
        return [
            message for messages in findings(stack.write(program(clusters)).preview()).values() for message in messages
        ]

    assert said(6, 6) == []
    (message,) = said(7, 7, 7)
    assert "promise at least 432 cores" in message
    assert "is 384" in message


def test_the_creates_of_one_preview_share_the_free_slots(stack, azure):
    stack.write(program({"one": {}, "two": {}}))

    set_limit(azure.cloud.world, "TotalClusters", 200, used=199)
    assert "allows 200, 199 exist, and this run adds 1" in stack.preview(fails=True).messages

    set_limit(azure.cloud.world, "TotalClusters", 200, used=198)
    stack.run("up", "--yes", "--skip-preview")


def test_an_unchanged_cluster_is_never_blocked_and_an_impossible_replacement_deletes_nothing(stack, azure):
    stack.write(DEPENDANT, f'dependant("grant", cluster("gpu", vm_size={A100!r}).created_on)')
    stack.run("up", "--yes", "--skip-preview")
    set_limit(azure.cloud.world, "standardNCADSA100v4Family", 0)
    since = len(azure.requests)

    stack.run("preview", "--expect-no-changes")
    assert azure.requests[since:] == []

    assert "the old cluster was not deleted" in stack.failing_up("--replace", stack.urn("gpu"))
    stack.write(DEPENDANT, f'dependant("grant", cluster("gpu", vm_size={H100!r}).created_on)')
    assert "the old cluster was not deleted" in stack.failing_up()
    stack.write(DEPENDANT, f'dependant("grant", cluster("gpu", vm_size={A100!r}, min_nodes=1).created_on)')
    assert "needs 24 cores" in stack.failing_up()
    assert writes(azure) == [("PUT", "gpu")]
    assert set(stack.resources) == {"gpu", "grant"}


def test_what_cannot_be_read_is_reported_once_and_fails_nothing(stack, azure):
    azure.faults.append(Fault("403", path="/usages$", times=None))
    late = 'cluster("late", vm_size=dependant("size", "Standard_D8ds_v5").result)'

    found = findings(stack.write(DEPENDANT, program({"one": {"vm_size": H100}, "two": {}}), late).preview())

    said = [message for messages in found.values() for message in messages]
    assert sum("the usage of eastus could not be read (403" in message for message in said) == 1
    assert sum("Not checked: the size" in message and "vm_size is not known yet" in message for message in said) == 1
    assert len(said) == 2
    assert sum(each.path.endswith("/usages") for each in azure.arm_requests) == 1


def test_an_instances_size_a_shared_subnet_and_a_family_with_no_usage_row(stack, landscape, azure):
    world = azure.cloud.world
    next(size for size in world.sizes if size["name"] == T4)["supportedComputeTypes"] = ["AmlCompute"]
    world.usages = [row for row in world.usages if row["name"]["value"] != "standardNCADSA100v4Family"]
    clusters = {
        "same-size": {"vm_size": T4},
        "no-row": {"vm_size": A100},
        **{name: {"max_nodes": nodes, **subnet("tiny")} for name, nodes in (("one", 2), ("two", 2))},
        **{name: {"max_nodes": nodes, **subnet("snug")} for name, nodes in (("three", 2), ("four", 1))},
    }
    stack.write(program(clusters), f"ComputeInstance('box', workspace_id=WORKSPACE, vm_size={T4!r})")

    found = findings(stack.preview(AMLCOMPUTE_PREFLIGHT="warn"))

    assert "This would fail. vm_size Standard_NC4as_T4_v3 is not offered for instances" in found.pop("box")[0]
    assert "Not checked: quota, because Azure reports no usage for" in found.pop("no-row")[0]
    ((message,),) = found.values()
    assert "promise at least 4 nodes, and the subnet tiny has 3 addresses" in message


def test_a_delegation_is_an_error_unless_the_run_updates_the_subnet(stack, azure):
    def write(arguments, *rest):
        place = "resource_group_name='network', virtual_network_name='vnet', address_prefix='10.0.9.0/24'"
        subnet = f"own = Subnet('own', subnet_name='own', {place}, {arguments})"
        return stack.write("from pulumi_azure_native.network import Subnet", subnet, *rest)

    nodes = f"cluster('gpu', subnet_id=own.id, **{PLAIN!r})"
    write("").run("up", "--yes", "--skip-preview")
    held = azure.cloud.world.find(f"{seed.VNET}/subnets/own")["properties"]
    held["delegations"] = [{"properties": {"serviceName": "Microsoft.Web/serverFarms"}}]

    assert "is delegated" in write("", nodes).preview(fails=True).messages
    assert "is delegated" in findings(write("delegations=[]", nodes).preview())["gpu"][0]
