"""Each case changes one thing about a healthy cluster, and must give exactly one finding, or none."""

import shlex
from collections import Counter
from unittest import mock

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.model.azure.roles import (
    BLOB_CONTRIBUTOR,
    BLOB_OWNER,
    BLOB_READER,
    FILE_CONTRIBUTOR,
    MOUNT_FILES,
    READ_BLOBS,
    WRITE_BLOBS,
    Role,
    find_built_in_role,
)
from pulumi_amlcompute.model.diagnostics import AmlComputeError
from support.capacity import add_lock, add_route_table, add_subnet, set_limit
from support.healthy_cluster import DATASETS, DEFINITIONS, FAMILY, SIZE, SUBSCRIPTION, user_assigned
from support.shared import exchanges, needs_shared

CUSTOM = "99999999-0000-0000-0000-000000000000"
USER = "aaaaaaaa-0000-0000-0000-00000000000a"
SECOND = f"{seed.IDENTITY}-2"
OTHER_SUBNET = f"{seed.VNET}-hub/subnets/links"
NO_KEY = {"credentialsType": "None"}
KEY = {"credentialsType": "AccountKey"}
IDENTITY_NAME = seed.IDENTITY.rpartition("/")[2]
READ = "Microsoft.Network/virtualNetworks/subnets/read"
JOIN = "Microsoft.Network/virtualNetworks/subnets/join/action"


def steps(*changes):
    return lambda c: [change(c) for change in changes]


def revoke(c):
    c.remove(c.reader)


def instead(role, scope, **more):
    return steps(revoke, lambda c: c.grant(role, scope, **more))


def custom_role(**block):
    define = lambda c: c.world.add(f"{DEFINITIONS}/{CUSTOM}", roleName="Lake user", permissions=[block])  # noqa: E731
    return steps(define, instead(CUSTOM, seed.LAKE))


def datastore(name="datasets", **changes):
    return lambda c: c.datastore(name).update(changes)


def change(resource_id, **changes):
    return lambda c: c.properties(resource_id).update(changes)


def record(**changes):
    return lambda c: c.outside.record("gpu").update(changes)


def setting(**changes):
    return lambda c: c.outside.record("gpu")["settings"].update(changes)


def caller(*roles, scope="/"):
    return lambda c: setattr(c.world, "caller_actions", {scope: list(roles)})


def denied(path):
    return lambda c: c.azure.faults.append(Fault("403", path=path, times=None))


def in_subnet(prefix="10.0.1.0/24", **properties):
    return lambda c: c.remake(subnet={"id": add_subnet(c.world, "other", prefix, **properties)})


def private_with_route(next_hop):
    def move(c):
        table = add_route_table(c.world, {"0.0.0.0/0": next_hop})
        subnet = add_subnet(c.world, "routed", routeTable={"id": table}, defaultOutboundAccess=False)
        c.remake(subnet={"id": subnet}, enableNodePublicIp=False)

    return move


def second_identity(c):
    c.world.add(SECOND, seed.REGION, principalId="second", clientId="second")
    c.remake(identity=user_assigned(seed.IDENTITY, SECOND))


def on_managed_network(status=None):
    def move(c):
        c.outside.workspace = seed.MANAGED_WORKSPACE
        c.make("gpu", subnet=None, enableNodePublicIp=False)
        c.grant(BLOB_CONTRIBUTOR, seed.STORAGE)
        destination = {"serviceResourceId": seed.STORAGE.upper(), "subresourceTarget": "blob"}
        rules = {"own": {"type": "PrivateEndpoint", "destination": destination, "status": status}} if status else {}
        rules["pypi"] = {"type": "FQDN", "destination": "pypi.org", "status": "Active"}
        c.properties(seed.MANAGED_WORKSPACE)["managedNetwork"]["outboundRules"] = rules

    return move


def as_instance(c):
    c.outside.delete("gpu")
    inner = {"computeType": "ComputeInstance", "properties": {"vmSize": SIZE}}
    c.outside.write("PUT", "gpu", {"identity": user_assigned(seed.IDENTITY), "properties": inner})


def keyless_file_share(c):
    share = seed.add_datastore(c.world, seed.WORKSPACE, "workspaceworkingdirectory", seed.STORAGE, "")
    share.update(datastoreType="AzureFile", fileShareName="code")


def keyless_workspace(c):
    c.datastore("workspaceblobstore").update(credentials=NO_KEY)
    seed.add_datastore(c.world, seed.WORKSPACE, "workspaceartifactstore", seed.STORAGE, "artifacts")


def grant_to(principal, *roles):
    """Grant roles on the workspace's storage. A principal of None is the compute's identity."""
    return lambda c: [c.grant(role, seed.STORAGE, principal) for role in roles]


def lake_abroad(c):
    c.world.find(seed.LAKE)["location"] = "westus"


storage_endpoint = change(seed.SUBNET, serviceEndpoints=[{"service": "Microsoft.Storage"}])
no_way_out = steps(
    change(seed.SUBNET, defaultOutboundAccess=False),
    setting(subnet={"id": seed.SUBNET}, enableNodePublicIp=False),
    record(publicIpOmitted=False),
)
for_user = steps(as_instance, setting(personalComputeInstanceSettings={"assignedUser": {"objectId": USER}}))
creator_has_roles = grant_to(seed.CALLER, BLOB_CONTRIBUTOR, FILE_CONTRIBUTOR)
storage_closed = change(seed.STORAGE, publicNetworkAccess="Disabled")
address_rule = lambda c: c.firewall(ipRules=[{"value": "198.51.100.1"}])  # noqa: E731
data_lake = datastore(datastoreType="AzureDataLakeGen2", filesystem="datasets")

# The change, the level, the code, and a name, number or command that the finding must contain.
FAULTS = {
    "failed": (lambda c: c.outside.fail("gpu"), "error", "provisioning-failed", "Broken: The nodes cannot start."),
    "creating": (record(state="Creating"), "warning", "not-ready", "amlcompute wait gpu --workspace-id"),
    "deleting": (record(state="Deleting"), "error", "not-ready", "pulumi up --refresh"),
    "unusable node": (record(nodes=[{"nodeState": "unusable"}]), "warning", "node-errors", "amlcompute nodes gpu"),
    "stopped": (steps(as_instance, record(power="Stopped")), "error", "stopped", "amlcompute start gpu"),
    "broken instance": (steps(as_instance, record(power="SetupFailed")), "error", "instance-unusable", "SetupFailed"),
    "retired size": (
        steps(lambda c: set_limit(c.world, "standardNCSv3Family", 99), setting(vmSize="STANDARD_NC6S_V3")),
        *("warning", "size-retired", "Standard_NC24ads_A100_v4"),
    ),
    "withdrawn size": (setting(vmSize="STANDARD_NC6"), "error", "size-not-offered", "2023-08-31"),
    "no quota left": (lambda c: set_limit(c.world, FAMILY, 100, used=96), "error", "quota-reach", "(4 cores"),
    "little quota": (lambda c: set_limit(c.world, FAMILY, 16), "warning", "quota-reach", "2 nodes"),
    "no nodes": (lambda c: c.outside.set_max_nodes("gpu", 0), "error", "no-nodes", "max_nodes"),
    "no identity": (lambda c: c.remake(identity=None), "warning", "no-identity", "datasets"),
    "no identity, keys off": (
        steps(keyless_workspace, lambda c: c.remake(identity=None)),
        *("error", "no-identity", "datasets"),
    ),
    "deleted identity": (steps(revoke, lambda c: c.remove(seed.IDENTITY)), "error", "identity-gone", IDENTITY_NAME),
    "remade identity": (change(seed.IDENTITY, principalId="new"), "error", "identity-gone", "principal id"),
    "no role": (revoke, "warning", "blob-role", f"--role 'Storage Blob Data Reader' --scope {DATASETS}"),
    "contributor reads no data": (instead("Contributor", seed.GROUP), "warning", "blob-role", "Contributor"),
    "role on another container": (instead(BLOB_READER, DATASETS[:-4]), "warning", "blob-role", "lake/datasets"),
    "role in another group": (instead(BLOB_READER, seed.NETWORK_GROUP), "warning", "blob-role", "lake/datasets"),
    "another's role": (instead(BLOB_READER, seed.LAKE, principal="other"), "warning", "blob-role", "StorageAccess"),
    "custom role with an exception": (
        custom_role(dataActions=["Microsoft.Storage/*"], notDataActions=["*/blobs/read"]),
        *("warning", "blob-role", "Lake user"),
    ),
    "system identity": (lambda c: c.remake(identity={"type": "SystemAssigned"}), "warning", "blob-role", "system"),
    "one of two identities": (second_identity, "warning", "blob-role", "--assignee-object-id second"),
    "default datastore": (datastore(isDefault=True), "warning", "blob-role", "write=True"),
    "data lake": (steps(data_lake, revoke), "warning", "blob-role", "Access control lists"),
    "keys off, and only reads": (
        steps(keyless_workspace, lambda c: c.grant(BLOB_READER, seed.STORAGE)),
        *("error", "blob-role", "workspace_storage=True"),
    ),
    "instance's notebooks": (
        steps(as_instance, keyless_file_share, creator_has_roles),
        *("error", "file-role", "workspace_files=True"),
    ),
    "stored key": (datastore(credentials=KEY), "warning", "stored-key", BLOB_READER),
    "workspace's key": (
        lambda c: c.grant(BLOB_CONTRIBUTOR, seed.STORAGE),
        *("warning", "stored-key", "--system-datastores-auth-mode identity --name workspace"),
    ),
    "key refused": (change(seed.STORAGE, allowSharedKeyAccess=False), "error", "key-refused", "AccountKey"),
    "deleted storage": (lambda c: c.remove(seed.STORAGE), "error", "storage-missing", "workspacestorage"),
    "firewall": (lambda c: c.firewall(), "warning", "storage-firewall", f"--subnet {seed.SUBNET}"),
    "workspace's firewall": (lambda c: c.firewall(seed.STORAGE), "error", "storage-firewall", "service_endpoints"),
    "no service endpoint": (
        lambda c: c.firewall(subnets=[seed.SUBNET]),
        *("warning", "storage-firewall", "'Microsoft.Storage'"),
    ),
    "firewall abroad": (steps(lake_abroad, lambda c: c.firewall()), "warning", "storage-firewall", "Storage.Global"),
    "address rule in the region": (address_rule, "warning", "storage-firewall", "network-rule add"),
    "firewall, no subnet": (
        steps(lambda c: c.firewall(), lambda c: c.remake(subnet=None)),
        *("warning", "storage-firewall", "subnet_id"),
    ),
    "rule without public access": (
        steps(storage_endpoint, lambda c: c.firewall(seed.STORAGE, [seed.SUBNET]), storage_closed),
        *("error", "storage-firewall", "blob service"),
    ),
    "pending endpoint": (lambda c: c.private_endpoint(state="Pending"), "warning", "storage-firewall", "blob service"),
    "endpoint for blobs only": (
        steps(data_lake, lambda c: c.private_endpoint()),
        *("warning", "storage-firewall", "dfs service"),
    ),
    "no outbound rule": (steps(on_managed_network(), storage_closed), "error", "storage-firewall", "outbound-rule set"),
    "inactive rule": (steps(on_managed_network("Inactive"), storage_closed), "error", "storage-firewall", "Inactive"),
    "may not join": (caller({"actions": ["*/read"]}), "info", "subnet-rights", JOIN),
    "rights elsewhere": (
        caller({"actions": ["*"]}, scope=seed.GROUP),
        "info",
        "subnet-rights",
        f"{READ}, {JOIN}",
    ),
    "rights excepted": (
        caller({"actions": ["*"], "notActions": ["microsoft.network/*/READ"]}),
        *("info", "subnet-rights", READ),
    ),
    "deleted subnet": (lambda c: c.remove(seed.SUBNET), "error", "subnet-missing", seed.SUBNET.lower()),
    "few addresses": (in_subnet("10.0.1.0/29"), "warning", "address-reach", "3 nodes"),
    "security group": (
        in_subnet(rules=[("shut", "Outbound", "Deny", "*", "443")]),
        *("warning", "security-group", "shut"),
    ),
    "lock": (lambda c: add_lock(c.world, seed.GROUP), "warning", "lock", f"az lock delete --ids {seed.GROUP}/"),
    "an instance's lock": (steps(as_instance, lambda c: add_lock(c.world, seed.GROUP)), "warning", "lock", "keep"),
    "rights on the subnet alone": (
        caller({"actions": ["*"]}, scope=seed.SUBNET),
        *("info", "subnet-rights", "virtualNetworks/read and Microsoft.Network/virtualNetworks/join/action"),
    ),
    "route to the internet": (private_with_route("Internet"), "warning", "internet-route", "to-Internet"),
    "dropped traffic": (private_with_route("None"), "warning", "no-outbound-access", "to-None"),
    "no way out": (no_way_out, "warning", "no-outbound-access", "egress='nat'"),
    "an instance with no way out": (steps(as_instance, no_way_out), "warning", "no-outbound-access", "egress='nat'"),
    "a user without the file role": (
        steps(for_user, keyless_file_share, grant_to(USER, BLOB_CONTRIBUTOR), grant_to(None, FILE_CONTRIBUTOR)),
        *("warning", "user-role", f"--assignee-object-id {USER} --role '{FILE_CONTRIBUTOR}' --scope {seed.STORAGE}"),
    ),
    "a creator without the blob role": (
        steps(as_instance, keyless_workspace, grant_to(seed.CALLER, FILE_CONTRIBUTOR), grant_to(None, BLOB_OWNER)),
        *("warning", "user-role", f"--assignee-object-id {seed.CALLER} --role '{BLOB_CONTRIBUTOR}'"),
    ),
    "network's lock": (lambda c: add_lock(c.world, seed.NETWORK_GROUP), "warning", "lock", "resourcegroups/network"),
}

NEED_THE_NAME = {
    *("no identity", "no identity, keys off", "no role", "contributor reads no data", "role on another container"),
    *("role in another group", "another's role", "custom role with an exception", "system identity", "data lake"),
}
"""With no role on the datastore, only `--datastore` shows that the compute is meant to read it."""

HARMLESS = {
    "no role on another team's data": steps(revoke, lambda c: c.firewall()),
    "no identity, and only other teams' data needs one": lambda c: c.remake(identity=None),
    "nothing": steps(),
    "an instance": as_instance,
    "a size that retires later": setting(vmSize="STANDARD_DS3_V2"),
    "its own nodes hold the quota": steps(
        lambda c: set_limit(c.world, FAMILY, 32), lambda c: c.outside.run_jobs("gpu", *"abcd")
    ),
    "computes that promise too much together": steps(
        in_subnet("10.0.1.0/28"),
        lambda c: set_limit(c.world, FAMILY, 100),
        lambda c: c.make("more", max_nodes=11, subnet={"id": f"{seed.VNET}/subnets/other"}),
    ),
    "a role on the account": instead(BLOB_OWNER, seed.LAKE.upper()),
    "a role on the group": instead(BLOB_READER, seed.GROUP),
    "a role on the subscription": instead(BLOB_READER, SUBSCRIPTION),
    "a role on a management group": instead(BLOB_READER, "/providers/Microsoft.Management/managementGroups/all"),
    "a role through a group": steps(
        instead(BLOB_READER, seed.LAKE, principal="team"), lambda c: c.world.group_members.update(team=[c.principal])
    ),
    "a custom role": custom_role(dataActions=["Microsoft.Storage/*/read"]),
    "an unknown role beside a known one": steps(instead(CUSTOM, seed.LAKE), lambda c: c.grant(BLOB_READER, seed.LAKE)),
    "keys, and no identity": steps(datastore(credentials=KEY), lambda c: c.remake(identity=None)),
    "keys off, with the role": steps(keyless_workspace, lambda c: c.grant(BLOB_CONTRIBUTOR, seed.STORAGE)),
    "an instance with the file role": steps(
        as_instance, keyless_file_share, creator_has_roles, grant_to(None, FILE_CONTRIBUTOR)
    ),
    "a cluster without the file role": keyless_file_share,
    "a datastore that names its group": steps(datastore(resourceGroup="sandbox"), denied("storageAccounts$")),
    "a datastore that names a wrong group": datastore(resourceGroup="network", subscriptionId=seed.SUBSCRIPTION),
    "an admitted subnet": steps(storage_endpoint, lambda c: c.firewall(subnets=[seed.SUBNET.upper()])),
    "a private endpoint": lambda c: c.private_endpoint(),
    "a managed network": on_managed_network(),
    "a managed endpoint": steps(on_managed_network("Active"), storage_closed),
    "one role allows what another excepts": caller(
        {"actions": ["*"], "notActions": ["Microsoft.Network/*"]}, {"actions": ["Microsoft.Network/*"]}, scope=seed.VNET
    ),
    "null in place of optional settings": steps(
        change(seed.LAKE, networkAcls=None, publicNetworkAccess=None, privateEndpointConnections=None),
        change(seed.SUBNET, delegations=None, serviceEndpoints=None, networkSecurityGroup=None),
        datastore(credentials=None, isDefault=None),
    ),
    "a route to a firewall": private_with_route("VirtualAppliance"),
    "a lock on one resource": lambda c: add_lock(c.world, seed.LAKE),
}

NOTICES = {
    "a size that retires later": ["size-retiring"],
    "its own nodes hold the quota": ["nodes-taken"],
    "computes that promise too much together": ["addresses-shared", "quota-shared"],
}

UNKNOWABLE = {
    **{
        f"403 on {path}": (steps(extra, denied(path)), "(403 AuthorizationFailed)")
        for path, extra in {
            "vmSizes": steps(),
            "usages": steps(),
            "quotas": steps(),
            "datastores": revoke,
            "workspaces/managed$": on_managed_network(),
            "storageAccounts$": revoke,
            "workspacestorage$": storage_closed,
            "roleAssignments": revoke,
            "userAssignedIdentities": steps(),
            "permissions": caller(),
            "subnets/default$": steps(),
            "locks": lambda c: add_lock(c.world, seed.GROUP),
            "privateEndpoints": lambda c: c.private_endpoint(),
        }.items()
    },
    "a user's roles": (steps(for_user, keyless_file_share, denied("roleAssignments")), "403"),
    "a condition": (instead(BLOB_READER, seed.LAKE, condition="..."), BLOB_READER),
    "an unknown role": (instead(CUSTOM, seed.LAKE), CUSTOM),
    "an endpoint in a hub": (lambda c: c.private_endpoint(subnet=OTHER_SUBNET), "endpoint blob"),
    "an address rule abroad": (steps(lake_abroad, address_rule), "account lake"),
    "a perimeter": (change(seed.LAKE, publicNetworkAccess="SecuredByPerimeter"), "account lake"),
    "an account out of sight": (datastore(accountName="far"), "account far"),
    "an account that is a path": (datastore(accountName="../../x?y", resourceGroup="a"), "datastore datasets"),
    "another kind of datastore": (datastore(datastoreType="OneLake"), "datastore datasets"),
    "a malformed account": (lambda c: c.world.find(seed.STORAGE).update(properties=None), "(properties: "),
    "a malformed firewall": (change(seed.LAKE, networkAcls={"virtualNetworkRules": [{}]}), "virtualNetworkRules.0.id"),
    "a malformed datastore": (datastore(datastoreType=None), "properties.datastoreType"),
    "a datastore with no container": (datastore(containerName=None), "datastore datasets"),
    "a malformed identity": (change(seed.IDENTITY, principalId=None), "properties.principalId"),
    "a malformed role assignment": (lambda c: c.properties(c.reader).update(condition=[1]), "properties.condition"),
    "a malformed role": (custom_role(dataActions=7), "permissions.0.dataActions"),
    "a malformed private endpoint": (lambda c: c.private_endpoint(subnet=None), "properties.subnet.id"),
    "a malformed outbound rule": (steps(on_managed_network(["Active"]), storage_closed), "outboundRules.own.status"),
}


@pytest.mark.parametrize("case", FAULTS)
def test_one_fault_gives_one_finding(cluster, case):
    break_it, level, rule, data = FAULTS[case]
    break_it(cluster)

    (finding,) = cluster.findings(datastores=["datasets"] if case in NEED_THE_NAME else [])

    assert (finding.level, finding.rule) == (level, rule)
    assert data in f"{finding.evidence} {finding.fix} {finding.command}"
    assert finding.fix
    if (finding.command or "").startswith("az "):
        assert finding.command.endswith(f" --subscription {seed.SUBSCRIPTION}")


@pytest.mark.parametrize("case", HARMLESS)
def test_what_does_no_harm_gives_no_finding(cluster, case):
    HARMLESS[case](cluster)

    assert [(each.level, each.rule) for each in cluster.findings()] == [
        ("info", code) for code in NOTICES.get(case, ())
    ]


@pytest.mark.parametrize("case", UNKNOWABLE)
def test_what_cannot_be_known_is_not_checked_and_no_fault(cluster, case):
    hide, reason = UNKNOWABLE[case]
    hide(cluster)

    (diagnosis,) = cluster.diagnoses("gpu", ["datasets"] if "datastore datasets" in reason else [])

    assert {(each.level, reason in each.evidence) for each in diagnosis.findings} == {("not checked", True)}
    assert not diagnosis.has_problems


def test_a_retired_size_is_found_even_if_the_sizes_cannot_be_read(cluster):
    steps(setting(vmSize="STANDARD_NC6"), denied("vmSizes"))(cluster)

    assert [each.rule for each in cluster.findings()] == ["size-retired", "not-checked"]


def test_the_workspaces_own_quota_counts(cluster):
    cluster.driver("limit", kind="WorkspaceQuota").up(limits={FAMILY: 8})

    (finding,) = cluster.findings()

    assert finding.rule == "quota-reach"
    assert "(8 cores" in finding.evidence


def test_the_command_of_a_missing_role_cures_it(cluster):
    steps(revoke, keyless_workspace)(cluster)

    for finding in cluster.findings(datastores=["datasets"]):
        words = shlex.split(finding.command)[4:]
        options = dict(zip(words[::2], words[1::2], strict=True))
        cluster.grant(options["--role"], options["--scope"], options["--assignee-object-id"])

    assert len(cluster.world.of_type("Microsoft.Authorization/roleAssignments")) == 2
    assert cluster.findings() == ()


def test_a_compute_in_another_workspace_is_found_there(cluster):
    cluster.outside.workspace = seed.MANAGED_WORKSPACE

    (finding,) = cluster.findings()

    assert finding.rule == "wrong-workspace"
    assert shlex.split(finding.command) == ["amlcompute", "doctor", "gpu", "--workspace-id", seed.WORKSPACE]

    cluster.outside.workspace = f"{seed.WORKSPACE}s"
    (same,) = cluster.findings()
    assert (same.rule, same.command) == (finding.rule, finding.command)
    assert "'workspaces'" in same.evidence


def test_a_name_that_is_nowhere_gets_the_nearest_and_what_was_not_searched(cluster):
    (finding,) = cluster.findings("gpus")
    assert finding.rule == "not-found"
    assert "'gpu'" in finding.fix

    denied("managed/computes")(cluster)
    missing, gap = cluster.findings("gpus")
    assert missing == finding
    assert gap.rule == "not-checked"
    assert "workspace managed" in gap.evidence


def test_a_compute_that_may_not_be_read_is_a_failure_and_not_missing(cluster):
    denied("computes")(cluster)

    for name in ("gpu", None):
        with pytest.raises(AmlComputeError, match="403"):
            cluster.diagnoses(name)


def test_only_the_named_datastores_and_the_workspaces_own_are_checked(cluster):
    seed.add_datastore(cluster.world, seed.WORKSPACE, "models", seed.LAKE, "models")
    assert cluster.findings(datastores=["DataSets"]) == ()
    assert [each.rule for each in cluster.findings(datastores=["models"])] == ["blob-role"]

    storage_closed(cluster)
    assert [each.rule for each in cluster.findings(datastores=["datasets"])] == ["storage-firewall"]
    with pytest.raises(AmlComputeError, match="'models'") as raised:
        cluster.findings(datastores=["model"])
    assert raised.value.code == "datastore-missing"


def test_a_datastore_with_the_name_of_a_topic_hides_no_rule(cluster):
    seed.add_datastore(cluster.world, seed.WORKSPACE, "data", seed.LAKE, "data")
    cluster.remake(identity=None)

    assert [each.rule for each in cluster.findings(datastores=["data"])] == ["no-identity"]


@pytest.mark.parametrize("bug", [KeyError, TypeError, AttributeError, ValueError])
def test_a_bug_in_reading_a_fact_is_raised_and_not_reported_as_not_checked(cluster, monkeypatch, bug):
    custom_role(dataActions=["*"])(cluster)
    monkeypatch.setattr(Role, "model_validate", mock.Mock(side_effect=bug))

    with pytest.raises(bug):
        cluster.findings()


def test_every_compute_is_checked_by_reading_each_fact_once_and_following_pages(cluster):
    cluster.azure.cloud.page_size = 1
    steps(as_instance, record(power="Stopped"), instead("Reader", seed.LAKE))(cluster)
    cluster.grant(BLOB_READER, seed.LAKE, "other")
    cluster.grant(BLOB_READER, DATASETS)
    for number in range(10):
        cluster.make(
            f"pool{number}", identity={"type": "SystemAssigned"} if number == 3 else user_assigned(seed.IDENTITY)
        )
    aks = cluster.world.add(f"{seed.GROUP}/providers/Microsoft.ContainerService/managedClusters/aks", seed.REGION)
    cluster.driver("aks", kind="AttachedCompute").up(resource_id=aks["id"])
    since = len(cluster.azure.arm_requests)

    diagnoses = cluster.diagnoses()

    assert len(diagnoses) == 12
    assert {each.name: len(each.findings) for each in diagnoses if each.has_problems} == {}
    assert {each.name for each in diagnoses if each.skipped_datastores == ("datasets",)} == {"pool3"}
    requests = [each for each in cluster.azure.arm_requests[since:] if "checkPolicyRestrictions" not in each.url]
    assert {each.method for each in requests} == {"GET"}
    assert set(Counter(each.url.lower() for each in requests).values()) == {1}


@needs_shared
@pytest.mark.parametrize(
    ("recording", "rule", "words"),
    [
        ("cluster-errors-disk-full", "node-errors", "larger disk"),
        ("cluster-errors-quota-reached", "node-errors", "under Quota"),
        ("cluster-failed-quota", "provisioning-failed", "pulumi up --refresh"),
    ],
)
def test_azures_recorded_errors_are_quoted_and_get_their_fix(cluster, recording, rule, words):
    properties = exchanges(recording)[0]["response"]["body"]["properties"]
    errors, notices = properties["provisioningErrors"], properties["properties"]["errors"]
    record(state=properties["provisioningState"], errors=errors, notices=notices)(cluster)

    (finding,) = cluster.findings()

    assert (finding.rule, words in finding.fix) == (rule, True)
    assert (errors or notices)[0]["error"]["message"] in finding.evidence


@needs_shared
def test_the_built_in_roles_allow_what_azures_definitions_do():
    recorded = {
        each["name"]: each["properties"] for each in exchanges("role-definitions")[0]["response"]["body"]["value"]
    }

    assert len(recorded) > 10
    for guid in recorded:
        azures = Role.model_validate({"properties": recorded[guid]})
        ours = find_built_in_role(guid)
        for action in (READ_BLOBS, WRITE_BLOBS, MOUNT_FILES):
            assert ours.allows_data_action(action) == azures.allows_data_action(action), (
                guid,
                action,
            )


def test_the_role_to_ask_for_is_on_the_virtual_network_only_if_rights_are_missing_there(cluster):
    def suggested_scope(*actions):
        caller({"actions": ["*/read", *actions]})(cluster)
        (finding,) = cluster.findings()
        words = shlex.split(finding.command)
        return words[words.index("--scope") + 1]

    assert suggested_scope(JOIN) == seed.VNET
    assert suggested_scope("Microsoft.Network/virtualNetworks/join/action") == seed.SUBNET
