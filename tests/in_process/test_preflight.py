"""Every preflight rule as a program meets it, each beside a near miss."""

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from support.capacity import add_lock, add_subnet, set_limit
from support.in_process_stack import DEPENDANT
from support.outside import writes
from support.stack import assert_mentions, codes_in

PLAIN = {"vm_size": "Standard_D8ds_v5", "max_nodes": 1}
T4, A100, H100 = "Standard_NC4as_T4_v3", "Standard_NC24ads_A100_v4", "Standard_NC40ads_H100_v5"
OPEN, CAPPED = f"{seed.WORKSPACE}-open", f"{seed.WORKSPACE}-capped"
LOCKED, PART_LOCKED = (seed.WORKSPACE.replace("/sandbox/", f"/{group}/") for group in ("locked", "part-locked"))
INBOUND = ("ml", "Inbound", "Allow", "AzureMachineLearning", "44224")
PRIVATE = {"enable_node_public_ip": False}


def subnet(name, network=seed.VNET):
    return {"subnet_id": f"{network}/subnets/{name}"}


# By resource name: the arguments, the code of the one finding, and the data that its text must give.
ERRORS = {
    "burstable": ({"vm_size": "Standard_B8ms"}, "size-not-offered", ["Standard_B8ms", "eastus"]),
    "misspelt": ({"vm_size": "Standard_NC24ads_A100_v5"}, "size-not-offered", [A100]),
    "k80": ({"vm_size": "Standard_NC6"}, "size-not-offered", ["2023-08-31", T4, "4"]),
    "no-spot": ({"vm_size": "Standard_E16as_v4", "vm_priority": "lowpriority"}, "size-not-offered", ["priority"]),
    "h100": ({"vm_size": H100}, "no-quota", ["40", H100]),
    "floor": ({"vm_size": A100, "min_nodes": 17, "max_nodes": 17}, "no-quota", ["408", "17"]),
    "missing": (subnet("missing"), "subnet-missing", ["subnets/missing"]),
    "delegated": (subnet("delegated"), "subnet-delegated", ["Microsoft.Web/serverFarms"]),
    "elsewhere": (subnet("west", f"{seed.VNET}-west"), "subnet-region", ["westus", "eastus"]),
    "own-subnet": ({"workspace_id": seed.MANAGED_WORKSPACE, **subnet("default")}, "subnet-on-managed-network", []),
}
WARNINGS = {
    "endpoint": ({"workspace_id": OPEN, **PRIVATE, **subnet("default")}, "no-private-endpoint", []),
    "policies": ({**PRIVATE, **subnet("policies")}, "subnet-policies", ["privateLinkServiceNetworkPolicies"]),
    "capped": ({"workspace_id": CAPPED, "vm_size": "Standard_NC16as_T4_v3"}, "workspace-quota", ["16", "4"]),
    "reach": ({"vm_size": "Standard_E16as_v4", "max_nodes": 3}, "quota-reach", ["2", "3"]),
    "crowded": ({"max_nodes": 4, **subnet("tiny")}, "address-reach", ["3", "4"]),
    "v100": ({"vm_size": "Standard_NC6s_v3"}, "size-retired", ["2025-09-30"]),
    "retiring": ({"vm_size": "Standard_DS4_v2"}, "size-retiring", ["2028-05-01"]),
    "idle": ({"min_nodes": 1}, "idle-cost", [f"{0.45 * 730:.2f}"]),
    "ssh": ({"remote_login_port_public_access": "Enabled"}, "ssh-open", []),
    "firewalled": (subnet("closed"), "security-group", ["no-storage", "445", "Storage.eastus"]),
    "locked": ({"workspace_id": LOCKED}, "lock", ["keep"]),
}
NEAR_MISSES = {
    "other-case": {"vm_size": "STANDARD_D8DS_V5"},
    "spot": {"vm_size": H100, "vm_priority": "lowpriority"},
    "managed": {"workspace_id": seed.MANAGED_WORKSPACE, **PRIVATE},
    "private": {**PRIVATE, "remote_login_port_public_access": "Enabled", **subnet("default")},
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
def varied_world(azure):
    """Add the workspaces, subnets, limits and locks that the tables above refer to."""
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


def all_messages(preview):
    return [text for texts in preview.messages.values() for text in texts]


@pytest.mark.parametrize("name", ERRORS)
def test_what_is_certain_to_fail_fails_the_preview(stack, varied_world, name):
    arguments, code, data = ERRORS[name]

    error = stack.write(program({name: arguments})).preview(fails=True).refusals

    assert codes_in(error) == {"preflight-failed", "would-fail", code}
    assert_mentions(error, name, *data)


def test_each_warning_is_given_to_its_cluster_alone(stack, varied_world):
    preview = stack.write(program({name: case[0] for name, case in WARNINGS.items()})).preview()

    for name, (_, code, data) in WARNINGS.items():
        (message,) = preview.messages[name]
        assert codes_in(message) == {code}
        assert_mentions(message, *data)


def store_account_key(azure):
    """Let a cluster with no identity run jobs in the workspace that has a managed network."""
    datastore = azure.cloud.world.find(f"{seed.MANAGED_WORKSPACE}/datastores/workspaceblobstore")
    datastore["properties"]["credentials"] = {"credentialsType": "AccountKey"}


def test_near_misses_get_no_finding_and_deploy(stack, varied_world, azure):
    store_account_key(azure)
    stack.write(program(NEAR_MISSES))

    assert stack.preview().messages == {}
    stack.up()

    assert {each["state"] for each in azure.cloud.world.computes.values()} == {"Succeeded"}
    assert len(azure.cloud.world.computes) == len(NEAR_MISSES)
    stack.destroy()


def test_warn_and_off_let_errors_through(stack, varied_world, azure):
    stack.write(program({name: case[0] for name, case in ERRORS.items()}))
    stack.config["amlcompute:preflight"] = "warn"

    preview = stack.preview()
    for name, (_, code, _) in ERRORS.items():
        assert {code, "would-fail"} in map(codes_in, preview.messages[name])

    since = len(azure.arm_requests)
    assert stack.preview(AMLCOMPUTE_PREFLIGHT="off").messages == {}
    assert [each.path for each in azure.arm_requests[since:] if "/locations/" in each.path] == []


def test_no_regional_quota_fails_with_the_cores_needed_and_allowed(stack, azure):
    stack.write('cluster("cpu", vm_size="Standard_DS2_v2", max_nodes=1)')
    set_limit(azure.cloud.world, "TotalDedicatedCores", 0)

    refusal = stack.up(fails=True)

    assert "no-quota" in refusal.codes
    assert_mentions(refusal.error, "2", "0", "eastus")
    assert writes(azure) == []
    set_limit(azure.cloud.world, "TotalDedicatedCores", 2)
    assert stack.preview().operations == {"cpu": "create"}


def test_clusters_that_together_promise_too_much_are_warned_of_once(stack, outside):
    outside.make("theirs", size=A100, max_nodes=4)

    def messages_for(*maxima):
        clusters = {f"gpu{number}": {"vm_size": A100, "max_nodes": most} for number, most in enumerate(maxima)}
        return all_messages(stack.write(program(clusters)).preview())

    assert messages_for(6, 6) == []
    (message,) = messages_for(7, 7, 7)
    assert codes_in(message) == {"quota-shared"}
    assert_mentions(message, "432", "384")


def test_an_unchanged_cluster_still_holds_its_share_of_quota(stack, azure):
    store_account_key(azure)
    first = f'one = cluster("one", vm_size={A100!r}, max_nodes=10)'
    stack.write(first).up()

    second = 'cluster("two", vm_size=one.vm_size, workspace_id=MANAGED_WORKSPACE, max_nodes=10)'
    (message,) = all_messages(stack.write(first, second).preview())

    assert codes_in(message) == {"quota-shared"}
    assert_mentions(message, "480")


def test_the_creates_of_one_preview_share_the_free_slots(stack, azure):
    stack.write(program({"one": {}, "two": {}}))

    set_limit(azure.cloud.world, "TotalClusters", 200, used=199)
    refusal = stack.preview(fails=True)
    assert "no-slot" in refusal.codes
    assert_mentions(refusal.refusals, "200", "199")

    set_limit(azure.cloud.world, "TotalClusters", 200, used=198)
    assert stack.up().operations == {"one": "create", "two": "create"}


def test_a_higher_minimum_without_quota_is_refused_before_any_write(stack, azure):
    stack.write(f'cluster("gpu", vm_size={A100!r})').up()
    set_limit(azure.cloud.world, "standardNCADSA100v4Family", 0)

    refusal = stack.write(f'cluster("gpu", vm_size={A100!r}, min_nodes=1)').up(fails=True)

    assert "no-quota" in refusal.codes
    assert_mentions(refusal.error, "24")
    assert writes(azure) == [("PUT", "gpu")]


def test_what_cannot_be_read_is_reported_once_and_fails_nothing(stack, azure):
    azure.faults.append(Fault("403", path="/usages$", times=None))
    late = 'cluster("late", vm_size=dependant("size", "Standard_D8ds_v5").result)'

    preview = stack.write(DEPENDANT, program({"one": {"vm_size": H100}, "two": {}}), late).preview()

    assert preview.codes == {"not-checked"}
    messages = all_messages(preview)
    assert len(messages) == 2
    assert sum("403" in message for message in messages) == 1
    assert any("vm_size" in message for message in preview.messages["late"])
    assert sum(each.path.endswith("/usages") for each in azure.arm_requests) == 1


def test_a_size_for_clusters_only_would_fail_an_instance(stack, azure):
    next(size for size in azure.cloud.world.sizes if size["name"] == T4)["supportedComputeTypes"] = ["AmlCompute"]
    stack.write(program({"gpu": {"vm_size": T4}}), f"ComputeInstance('box', workspace_id=WORKSPACE, vm_size={T4!r})")

    preview = stack.preview(AMLCOMPUTE_PREFLIGHT="warn")

    assert set(preview.messages) == {"box"}
    assert codes_in(preview.messages["box"][0]) == {"size-not-offered", "would-fail"}


def test_a_family_with_no_usage_row_is_not_checked(stack, azure):
    world = azure.cloud.world
    world.usages = [row for row in world.usages if row["name"]["value"] != "standardNCADSA100v4Family"]

    assert stack.write(program({"gpu": {"vm_size": A100}})).preview().codes == {"not-checked"}


def test_clusters_that_together_overfill_a_subnet_are_warned_of_once(stack, varied_world):
    clusters = {
        "one": {"max_nodes": 2, **subnet("tiny")},
        "two": {"max_nodes": 2, **subnet("tiny")},
        "three": {"max_nodes": 2, **subnet("snug")},
        "four": {"max_nodes": 1, **subnet("snug")},
    }

    (message,) = all_messages(stack.write(program(clusters)).preview())

    assert codes_in(message) == {"addresses-shared"}
    assert_mentions(message, "tiny", "4", "3")
