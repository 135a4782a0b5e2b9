"""What the components and resources declare, and the errors that their constructors raise, under Pulumi's mocks."""

import asyncio
import re
import time

import pulumi
import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlCompute, AttachedCompute, ComputeInstance, WorkspaceQuota
from pulumi_amlcompute.model import ids
from pulumi_amlcompute.model.azure.roles import ROLE_GUIDS
from pulumi_amlcompute_components import (
    ComputeIdentity,
    ComputeSubnet,
    Grant,
    StorageAccess,
    TrainingCluster,
    WorkspaceAccess,
    access,
)
from support.mocked import evaluate
from support.shared import exchanges, needs_shared
from support.stack import codes_in

NETWORK = f"{seed.NETWORK_GROUP}/providers/Microsoft.Network"
PRINCIPAL = "44444444-4444-4444-4444-444444444444"
ACR_PULL = ROLE_GUIDS["AcrPull"]
INVALID = "invalid-argument"
CONFLICTING = "conflicting-arguments"
# A problem is a list item, or follows the component's name if it was found in an Output. The heading is not one.
PROBLEM = re.compile(r"\[(?!invalid-arguments)([a-z-]+)\] (?:\w+ '\w+': )?(\S+(?:, \S+)*): ")


class Recorder(pulumi.runtime.Mocks):
    def __init__(self):
        self.inputs = {}

    def new_resource(self, args):
        if args.custom:
            self.inputs[args.name] = args.inputs
        return f"{args.name}-id", {**args.inputs, "principalId": PRINCIPAL}

    def call(self, args):
        return {"location": "westus2", "storageAccount": seed.STORAGE, "principalId": PRINCIPAL}


def declared(program, mocks=None, preview=False):
    """Return the inputs of each resource that the program declares, by name."""
    mocks = mocks or Recorder()

    async def run():
        pulumi.runtime.set_mocks(mocks, preview=preview)
        await pulumi.runtime.stack.run_pulumi_func(lambda: program() and None)

    try:
        asyncio.run(run())
    finally:
        # Pulumi keeps a failed program's unfinished work in a global.
        pulumi.runtime.settings.SETTINGS.outputs.clear()
        pulumi.runtime.settings.SETTINGS.rpc_manager.clear()
    return mocks.inputs


def identity(**arguments):
    return ComputeIdentity("jobs", **{"workspace_id": seed.WORKSPACE, **arguments})


def subnet(**arguments):
    defaults = {"virtual_network_id": seed.VNET, "address_prefix": "10.0.1.0/24", "egress": "existing"}
    return ComputeSubnet("nodes", **{**defaults, **arguments})


def training(**arguments):
    return TrainingCluster("train", workspace_id=seed.WORKSPACE, vm_size="Standard_DS3_v2", **arguments)


def cluster(**arguments):
    return AmlCompute("gpu", workspace_id=seed.WORKSPACE, **arguments)


def later(value):
    return pulumi.Output.from_input(value)


def find_problems(program, mocks=None, preview=False):
    """Return the code and the arguments of each problem in the program's error, and the error's text."""
    with pytest.raises(pulumi.RunError) as raised:
        declared(program, mocks, preview)
    message = str(raised.value)
    return PROBLEM.findall(message), message


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize(
    ("program", "code", "arguments", "data"),
    [
        (lambda: identity(workspace_id=seed.LAKE), INVALID, "workspace_id", seed.LAKE),
        (lambda: identity(storage={"a": StorageAccess(seed.VNET)}), INVALID, "storage['a'].account_id", seed.VNET),
        (
            lambda: identity(storage={"a": StorageAccess(later(seed.VNET))}),
            INVALID,
            "storage['a'].account_id",
            seed.VNET,
        ),
        (
            lambda: identity(storage={"a": StorageAccess(pulumi.Output.secret("x"))}),
            INVALID,
            "storage['a'].account_id",
            "[secret]",
        ),
        (
            lambda: identity(storage={"a": StorageAccess(seed.LAKE, container="My_Data")}),
            INVALID,
            "storage['a'].container",
            "'My_Data'",
        ),
        (lambda: identity(storage=[StorageAccess(seed.LAKE)]), INVALID, "storage", "StorageAccess"),
        (lambda: identity(roles={"a": Grant(seed.LAKE, seed.VNET)}), INVALID, "roles['a'].role", "GUID"),
        (lambda: identity(roles={"a": Grant(seed.LAKE, later(7))}), INVALID, "roles['a'].role", "GUID"),
        (lambda: identity(roles={"a": Grant("lake", "Reader")}), INVALID, "roles['a'].scope", "'lake'"),
        (lambda: identity(identity_id=seed.IDENTITY, location="eastus"), CONFLICTING, "identity_id", "location"),
        (
            lambda: identity(storage={"a": StorageAccess(seed.LAKE)}, roles={"a": Grant(seed.LAKE, "Reader")}),
            CONFLICTING,
            "roles['a']",
            "'a'",
        ),
        (
            lambda: identity(
                storage={"a": StorageAccess(seed.LAKE)},
                roles={"b": Grant(seed.LAKE.upper(), "storage blob data reader")},
            ),
            "duplicate-grant",
            "roles['b']",
            "storage['a']",
        ),
        (lambda: identity(workspace_storage=later(False)), INVALID, "workspace_storage", "True"),
        (lambda: identity(workspace_storage="false"), INVALID, "workspace_storage", "True"),
        (lambda: subnet(address_prefix="10.0.1.0/30"), INVALID, "address_prefix", "/29"),
        (lambda: subnet(address_prefix="172.16.0.0/12"), INVALID, "address_prefix", "172.17.0.0/16"),
        (lambda: subnet(address_prefix="10.0.1.5/24"), INVALID, "address_prefix", "10.0.1.5/24"),
        (
            lambda: subnet(service_endpoints=["Microsoft.Storage", "Microsoft.Storage.Global"]),
            *(INVALID, "service_endpoints", "Microsoft.Storage.Global"),
        ),
        (lambda: subnet(egress="internet"), INVALID, "egress", "'route_table'"),
        (lambda: subnet(egress="route_table"), "missing-argument", "route_table_id", "egress"),
        (lambda: subnet(extra_rules=[{"priority": 200}]), INVALID, "extra_rules", "299"),
        (lambda: subnet(extra_rules={"priority": 300}), INVALID, "extra_rules", "[SecurityRuleArgs("),
        (lambda: subnet(extra_rules=later([])), INVALID, "extra_rules", "[SecurityRuleArgs("),
        (lambda: subnet(service_endpoints=later([])), INVALID, "service_endpoints", "['Microsoft.Storage']"),
        (lambda: subnet(service_endpoints="Microsoft.Storage"), INVALID, "service_endpoints", "['Microsoft.Storage']"),
        (lambda: training(identity=identity(), storage={}), CONFLICTING, "storage", "ComputeIdentity"),
        (
            lambda: training(identity=identity(), workspace_storage=True, registry_id=seed.REGISTRY),
            CONFLICTING,
            "registry_id, workspace_storage",
            "ComputeIdentity",
        ),
        (lambda: subnet(default_outbound_access="false"), INVALID, "default_outbound_access", "True"),
        (lambda: training(workspace_storage="false"), INVALID, "workspace_storage", "True"),
        (lambda: training(identity=seed.IDENTITY), INVALID, "identity", "identity_id="),
        (
            lambda: training(storage={}, identity_type="SystemAssigned"),
            CONFLICTING,
            "identity_type, identity_ids",
            "storage",
        ),
        (lambda: training(subnet=subnet(), subnet_id=seed.SUBNET), CONFLICTING, "subnet, subnet_id", "'train'"),
        (
            lambda: training(subnet=subnet(), enable_node_public_ip=True),
            INVALID,
            "enable_node_public_ip",
            "node_public_ip=True",
        ),
        (
            lambda: training(subnet=subnet(), enable_node_public_ip=later(True)),
            INVALID,
            "enable_node_public_ip",
            "node_public_ip=True",
        ),
        (lambda: training(max_instances=2), "unknown-argument", "max_instances", "max_nodes"),
        (lambda: training(max_node=2), "unknown-argument", "max_node", "TrainingCluster 'train'"),
        (lambda: TrainingCluster("train", workspace_id=seed.WORKSPACE), "missing-argument", "vm_size", "'train'"),
        (lambda: TrainingCluster("train", vm_size="Standard_DS3_v2"), "missing-argument", "workspace_id", "'train'"),
        (lambda: cluster(), "missing-argument", "vm_size", "'gpu'"),
        (lambda: cluster(size="Standard_DS3_v2"), "unknown-argument", "size", "vm_size"),
        (
            lambda: AmlCompute(workspace_id=seed.WORKSPACE, vm_size="A1", compute_name="gpu"),
            "missing-argument",
            "resource_name",
            "AmlCompute(",
        ),
        (lambda: AmlCompute.get("gpu", seed.WORKSPACE), INVALID, "id", "/computes/<name>"),
        (lambda: AttachedCompute("k8s", workspace_id=seed.WORKSPACE), "missing-argument", "resource_id", "'k8s'"),
        (lambda: ComputeInstance("box", workspace_id=seed.WORKSPACE), "missing-argument", "vm_size", "'box'"),
        (lambda: WorkspaceQuota("quota", workspace_id=seed.WORKSPACE), "missing-argument", "limits", "'quota'"),
        (
            lambda: cluster(
                vm_size="A1", opts=pulumi.ResourceOptions(custom_timeouts=pulumi.CustomTimeouts(create="soon"))
            ),
            INVALID,
            "custom_timeouts.create",
            "'soon'",
        ),
    ],
)
def test_a_bad_argument_is_named_in_a_run_error(program, code, arguments, data):
    problems, message = find_problems(program)

    assert problems == [(code, arguments)]
    assert data in message


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_one_error_lists_every_problem_of_a_component():
    problems, _ = find_problems(lambda: identity(registry_id=seed.LAKE, grants="none"))

    assert problems == [(INVALID, "grants"), (INVALID, "registry_id")]


def test_a_password_is_hidden_wherever_an_error_would_show_it():
    problems, message = find_problems(
        lambda: cluster(vm_size="A1", admin_username="a", admin_user_password="hunter2", os_type="hunter2")
    )

    assert problems == [(INVALID, "os_type")]
    assert "hunter2" not in message


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
def test_a_bug_in_a_check_is_not_reported_as_a_bad_argument(monkeypatch):
    monkeypatch.setattr(access, "check_scope", lambda scope: int(scope))

    with pytest.raises(ValueError, match="int"):
        declared(lambda: identity(roles={"a": Grant(seed.LAKE, "Reader")}))


@pytest.mark.parametrize("public", [False, True])
def test_the_security_group_has_exactly_the_rules_for_its_ip_mode(public):
    rules = declared(lambda: subnet(node_public_ip=public))["nodes-nsg"]["securityRules"]

    def far_end(rule):
        return rule["sourceAddressPrefix" if rule["direction"] == "Inbound" else "destinationAddressPrefix"]

    assert {(rule["direction"], far_end(rule), rule["protocol"], *rule["destinationPortRanges"]) for rule in rules} == {
        ("Outbound", "AzureMachineLearning", "Tcp", "443", "8787", "18881"),
        ("Outbound", "AzureMachineLearning", "Udp", "5831"),
        ("Outbound", "BatchNodeManagement.westus2", "*", "443"),
        ("Outbound", "Storage.westus2", "Tcp", "443", "445"),
        ("Outbound", "AzureActiveDirectory", "Tcp", "80", "443"),
        ("Outbound", "AzureResourceManager", "Tcp", "443"),
        ("Outbound", "MicrosoftContainerRegistry", "Tcp", "443"),
        ("Outbound", "AzureFrontDoor.FirstParty", "Tcp", "443"),
        ("Outbound", "AzureMonitor", "Tcp", "443"),
        ("Outbound", "VirtualNetwork", "Tcp", "443"),
        *([("Inbound", "AzureMachineLearning", "Tcp", "44224")] if public else []),
    }


def test_supplied_network_parts_are_attached_and_not_made():
    table = f"{NETWORK}/routeTables/firewall"
    group = f"{NETWORK}/networkSecurityGroups/theirs"

    made = declared(lambda: subnet(egress="route_table", route_table_id=table, network_security_group_id=group))

    assert list(made) == ["nodes-subnet"]
    assert made["nodes-subnet"]["routeTable"] == {"id": table}
    assert made["nodes-subnet"]["networkSecurityGroup"] == {"id": group}


@pytest.mark.parametrize(
    ("arguments", "keys"),
    [
        ({"workspace_storage": True}, ["workspace-blobs", "workspace-queues", "workspace-tables"]),
        ({"registry_id": seed.REGISTRY}, ["registry"]),
    ],
)
def test_access_to_the_workspaces_storage_or_a_registry_gives_a_cluster_an_identity(arguments, keys):
    made = declared(lambda: training(**arguments))

    assert set(made) == {"train-cluster", "train-identity-identity", *(f"train-identity-grant-{key}" for key in keys)}
    assert made["train-cluster"]["identity_ids"] == ["train-identity-identity-id"]


def test_a_cluster_that_asks_for_no_access_gets_no_identity():
    assert list(declared(lambda: training(workspace_storage=False))) == ["train-cluster"]


def test_the_workspaces_storage_is_granted_in_a_preview_that_creates_the_workspace():
    def program():
        workspace_id = later(pulumi.UNKNOWN).apply(str)
        TrainingCluster("train", workspace_id=workspace_id, vm_size="Standard_DS3_v2", workspace_storage=True)

    made = declared(program, preview=True)

    assert len([name for name in made if "-grant-workspace-" in name]) == 3


def test_grants_are_the_narrowest():
    elsewhere = seed.LAKE.replace(seed.SUBSCRIPTION, "other")
    made = declared(
        lambda: identity(storage={"a": StorageAccess(elsewhere)}, workspace_storage=True, registry_id=seed.REGISTRY)
    )

    assert made.pop("jobs-identity")["location"] == "westus2"
    assert {each["principal_type"] for each in made.values()} == {"ServicePrincipal"}
    assert {name: (each["scope"], each["role"]) for name, each in made.items()} == {
        "jobs-grant-a": (elsewhere.lower(), "Storage Blob Data Reader"),
        "jobs-grant-registry": (seed.REGISTRY.lower(), "AcrPull"),
        "jobs-grant-workspace-blobs": (seed.STORAGE.lower(), "Storage Blob Data Contributor"),
        "jobs-grant-workspace-queues": (seed.STORAGE.lower(), "Storage Queue Data Contributor"),
        "jobs-grant-workspace-tables": (seed.STORAGE.lower(), "Storage Table Data Contributor"),
    }


@pytest.mark.parametrize("spell", [str, later])
@pytest.mark.parametrize(
    "role", ["AcrPull", ACR_PULL, f"/providers/Microsoft.Authorization/roleDefinitions/{ACR_PULL}"]
)
def test_an_assignment_has_its_ids_under_the_mocks_and_its_role_is_in_the_scopes_own_subscription(role, spell):
    elsewhere = seed.REGISTRY.replace(seed.SUBSCRIPTION, "other").lower()

    def program():
        jobs = identity(roles={"a": Grant(elsewhere, spell(role)), "b": Grant(seed.LAKE, "Lister", external=True)})
        (assignment,) = jobs.assignments.values()
        return [assignment.id, assignment.name, assignment.role_definition_id, jobs.required_grants]

    assignment_id, name, definition_id, (managed, external) = evaluate(program)

    assert assignment_id == f"{elsewhere}/providers/Microsoft.Authorization/roleAssignments/{name}"
    assert definition_id == f"/subscriptions/other/providers/Microsoft.Authorization/roleDefinitions/{ACR_PULL}"
    assert (managed["role"], managed["role_definition_id"]) == ("AcrPull", definition_id)
    assert "--role Lister " in external["command"]


def test_with_nothing_to_grant_a_training_cluster_is_a_bare_cluster():
    made = declared(training)

    assert list(made) == ["train-cluster"]
    assert (made["train-cluster"]["compute_name"], made["train-cluster"]["enable_node_public_ip"]) == ("train", True)


def test_a_training_cluster_passes_its_cluster_arguments_on():
    arguments = {"compute_name": "other", "max_nodes": 7, "subnet_id": seed.SUBNET, "tags": {"team": "vision"}}

    inputs = declared(lambda: training(**arguments, os_type=None))["train-cluster"]

    assert {name: inputs[name] for name in arguments} == arguments
    assert inputs["enable_node_public_ip"] is False
    assert "os_type" not in inputs


def test_a_repeated_registry_grant_is_found_while_the_registry_is_unknown():
    def program():
        registry = later(pulumi.UNKNOWN)
        return identity(registry_id=registry, roles={"pull": Grant(registry, "AcrPull")})

    problems, message = find_problems(program, preview=True)

    assert problems == [("duplicate-grant", "registry_id")]
    assert "roles['pull']" in message


def test_a_container_named_none_is_not_the_whole_account():
    storage = {"a": StorageAccess(seed.LAKE), "b": StorageAccess(seed.LAKE, container="none")}

    assert {"jobs-grant-a", "jobs-grant-b"} <= set(declared(lambda: identity(storage=storage)))


def test_another_spelling_of_an_id_changes_no_input():
    def program(spell):
        return lambda: (identity(workspace_id=spell(seed.WORKSPACE)), subnet(virtual_network_id=spell(seed.VNET)))

    assert declared(program(str.upper)) == declared(program(str))


def test_a_workspace_without_a_storage_account_is_named():
    class NoStorage(Recorder):
        def call(self, args):
            return {"location": "westus2"}

    problems, _ = find_problems(lambda: identity(workspace_storage=True), NoStorage())

    assert problems == [(INVALID, "workspace_storage")]


@pytest.mark.parametrize(
    "answer", [({}, [("", "not found")]), {"id": f"{seed.WORKSPACE}-other", "location": "westus2"}]
)
def test_a_failed_lookup_is_reported_against_its_argument(answer):
    class BadLookup(Recorder):
        def call(self, args):
            return answer

    problems, _ = find_problems(identity, BadLookup())

    assert problems == [("lookup-failed", "workspace_id")]


@pytest.mark.parametrize("preview", [True, False])
def test_a_workspace_named_by_text_is_looked_up_after_depends_on(preview):
    class NewWorkspace(Recorder):
        def new_resource(self, args):
            if args.name == "workspace":
                time.sleep(0.3)
            made, outputs = super().new_resource(args)
            return "" if preview else made, outputs

        def call(self, args):
            return super().call(args) if "workspace" in self.inputs and not preview else ({}, [("", "not found")])

    def program():
        workspace = pulumi.CustomResource("test:index:Workspace", "workspace")
        return training(storage={}, opts=pulumi.ResourceOptions(depends_on=[workspace]))

    assert "train-cluster" in declared(program, NewWorkspace(), preview)


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@pytest.mark.parametrize("malformed", ["hunter2", f"{seed.GROUP}/providers/Microsoft.Web/sites/hunter2/", ["hunter2"]])
@pytest.mark.parametrize(
    "program",
    [
        lambda value: identity(workspace_id=value),
        lambda value: identity(identity_id=value),
        lambda value: identity(registry_id=value),
        lambda value: identity(storage={"a": StorageAccess(value)}),
        lambda value: subnet(virtual_network_id=value),
        lambda value: subnet(nat_gateway_id=value),
        lambda value: subnet(address_prefix=value),
        lambda value: TrainingCluster("train", workspace_id=value, vm_size="Standard_DS3_v2", storage={}),
    ],
)
def test_an_error_does_not_print_a_malformed_secret(program, malformed):
    _, message = find_problems(lambda: program(pulumi.Output.secret(malformed)))

    assert f"[{INVALID}]" in message
    assert "hunter2" not in message


@pytest.mark.parametrize("found_another", [False, True])
def test_a_failed_lookup_does_not_print_a_secret_id(found_another):
    class BadLookup(Recorder):
        def call(self, args):
            other = f"/subscriptions/other/resourceGroups/vault7/providers/{ids.WORKSPACE}/hunter2"
            return {"id": other} if found_another else ({}, [("", "hunter2 was not found in VAULT7")])

    workspace = f"/subscriptions/mine/resourceGroups/vault7/providers/{ids.WORKSPACE}/Hunter2"
    problems, message = find_problems(lambda: identity(workspace_id=pulumi.Output.secret(workspace)), BadLookup())

    assert problems == [("lookup-failed", "workspace_id")]
    assert not re.search("hunter2|vault7", message, re.IGNORECASE)


@pytest.mark.parametrize(
    ("own", "of_the_cluster", "creates_first"),
    [(None, None, False), (False, None, True), (True, None, False), (False, True, False), (None, False, True)],
)
def test_a_training_cluster_passes_delete_before_replace_on(own, of_the_cluster, creates_first):
    opts = pulumi.ResourceOptions(delete_before_replace=own)
    cluster_opts = pulumi.ResourceOptions(delete_before_replace=of_the_cluster)

    inputs = declared(lambda: training(opts=opts, cluster_opts=cluster_opts))["train-cluster"]

    assert inputs.get("__create_first", False) is creates_first


def test_a_compute_gets_the_grants_of_all_its_identities_even_if_their_names_are_equal():
    def program():
        team = pulumi.ResourceOptions(parent=pulumi.ComponentResource("test:index:Team", "team"))
        first = identity(storage={"a": StorageAccess(seed.LAKE), "b": StorageAccess(seed.STORAGE, external=True)})
        second = identity(storage={"a": StorageAccess(seed.STORAGE, write=True)}, opts=team)
        ComputeIdentity("unused", workspace_id=seed.WORKSPACE, registry_id=seed.REGISTRY)
        identity_ids = [first.identity_id, second.identity_id]
        ComputeInstance("box", workspace_id=seed.WORKSPACE, vm_size="A1", identity_ids=identity_ids)

    grants = declared(program)["box"]["__grants"]

    stored = [
        {key: grant[key] for key in ("principal", "role", "scope")}
        for grant in grants.values()
        if not grant["external"]
    ]
    assert sorted(stored, key=lambda grant: grant["role"]) == [
        {"principal": PRINCIPAL, "role": ROLE_GUIDS["Storage Blob Data Reader"], "scope": seed.LAKE.lower()},
        {"principal": PRINCIPAL, "role": ROLE_GUIDS["Storage Blob Data Contributor"], "scope": seed.STORAGE.lower()},
    ]


class NewResources(Recorder):
    """A preview in which every resource is new, and the search for an identity gets this answer."""

    def __init__(self, answer):
        super().__init__()
        self.answer = answer

    def new_resource(self, args):
        return "", super().new_resource(args)[1]

    def call(self, args):
        return self.answer if args.token.endswith("getUserAssignedIdentity") else super().call(args)


@pytest.mark.parametrize(
    ("answer", "codes"),
    [
        (({}, [("", 'Status=404 Code="ResourceNotFound"')]), []),
        (({}, [("", "Status=403 on hunter2")]), ["not-checked"]),
        ({"name": "what a mock answers to every call"}, []),
    ],
)
def test_an_identity_that_is_not_known_to_exist_passes_the_preview(answer, codes, monkeypatch):
    warnings = []
    monkeypatch.setattr(pulumi.log, "warn", lambda text, resource: warnings.append(text))

    def program():
        identity(identity_name=pulumi.Output.secret("hunter2"))

    assert "jobs-identity" in declared(program, NewResources(answer), preview=True)
    assert [code for text in warnings for code in codes_in(text)] == codes
    assert "hunter2" not in "".join(warnings)


@needs_shared
def test_the_role_table_agrees_with_azures():
    (exchange,) = exchanges("role-definitions")

    recorded = {role["properties"]["roleName"]: role["name"] for role in exchange["response"]["body"]["value"]}

    assert recorded.items() <= ROLE_GUIDS.items()
    assert ROLE_GUIDS.keys() - recorded.keys() == {
        "Key Vault Secrets Officer",
        "Owner",
        "Container Registry Repository Reader",
        "Container Registry Repository Writer",
    }


def extra_rule(access):
    return {"name": "rest", "priority": 4000, "access": access, "direction": "Outbound", "protocol": "*"}


@pytest.mark.parametrize(
    "denial", [lambda: extra_rule("Deny"), lambda: extra_rule(later("deny")), lambda: later(extra_rule("Deny"))]
)
def test_a_deny_rule_makes_the_component_allow_nothing_more(denial):
    def rules_with(rule):
        made = declared(lambda: subnet(node_public_ip=True, extra_rules=[rule()]))
        return {each["name"]: each for each in made["nodes-nsg"]["securityRules"] if each["name"] != "rest"}

    rules = rules_with(denial)

    assert rules == rules_with(lambda: extra_rule("Allow"))
    assert "private-file-shares" not in rules


@pytest.mark.parametrize(("given", "expected"), [(None, False), (True, True), (False, False)])
def test_default_outbound_access_can_stay_on_beside_a_route_table(given, expected):
    routed = {"egress": "route_table", "route_table_id": f"{NETWORK}/routeTables/firewall"}

    made = declared(lambda: subnet(**routed, default_outbound_access=given))

    assert made["nodes-subnet"]["defaultOutboundAccess"] is expected


def test_unit_tests_that_share_a_run_each_get_their_own_role_assignments_for_people():
    def program():
        first, second = (WorkspaceAccess("team", workspace_id=seed.WORKSPACE, users={"a": PRINCIPAL}) for _ in range(2))
        assert first.assignments[0] is not second.assignments[0]

    assert declared(program)["team-user-a-jobs"]["principal_type"] == "User"
