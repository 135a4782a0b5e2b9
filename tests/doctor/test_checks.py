"""Each case changes one thing about a healthy cluster, and must get just its finding, or none."""

import shlex
from collections import Counter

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
    ROLE_GUIDS,
    WRITE_BLOBS,
    Permission,
    allows,
    built_in,
)
from pulumi_amlcompute.model.diagnostics import AmlComputeError
from support.capacity import add_lock, add_subnet, set_limit
from support.patient import DATASETS, DEFINITIONS, FAMILY, SIZE, SUBSCRIPTION, user_assigned
from support.shared import exchanges, needs_shared

CUSTOM = "99999999-0000-0000-0000-000000000000"
SECOND = f"{seed.IDENTITY}-2"
OTHER_SUBNET = f"{seed.VNET}-hub/subnets/links"
NO_KEY, KEY = {"credentialsType": "None"}, {"credentialsType": "AccountKey"}


def steps(*changes):
    return lambda p: [change(p) for change in changes]


def revoke(p):
    p.remove(p.reader)


def instead(role, scope, **more):
    return steps(revoke, lambda p: p.grant(role, scope, **more))


def custom_role(**block):
    define = lambda p: p.world.add(f"{DEFINITIONS}/{CUSTOM}", roleName="Lake user", permissions=[block])  # noqa: E731
    return steps(define, instead(CUSTOM, seed.LAKE))


def datastore(name="datasets", **changes):
    return lambda p: p.datastore(name).update(changes)


def change(resource_id, **changes):
    return lambda p: p.properties(resource_id).update(changes)


def record(**changes):
    return lambda p: p.outside.record("gpu").update(changes)


def setting(**changes):
    return lambda p: p.outside.record("gpu")["settings"].update(changes)


def caller(*roles, scope="/"):
    return lambda p: setattr(p.world, "caller_actions", {scope: list(roles)})


def denied(path):
    return lambda p: p.azure.faults.append(Fault("403", path=path, times=None))


def in_subnet(prefix="10.0.1.0/24", **properties):
    return lambda p: p.remake(subnet={"id": add_subnet(p.world, "other", prefix, **properties)})


def second_identity(p):
    p.world.add(SECOND, seed.REGION, principalId="second", clientId="second")
    p.remake(identity=user_assigned(seed.IDENTITY, SECOND))


def on_managed_network(status=None):
    def move(p):
        p.outside.workspace = seed.MANAGED_WORKSPACE
        p.make("gpu", subnet=None, enableNodePublicIp=False)
        p.grant(BLOB_CONTRIBUTOR, seed.STORAGE)
        destination = {"serviceResourceId": seed.STORAGE.upper(), "subresourceTarget": "blob"}
        rules = {"own": {"type": "PrivateEndpoint", "destination": destination, "status": status}} if status else {}
        rules["pypi"] = {"type": "FQDN", "destination": "pypi.org", "status": "Active"}
        p.properties(seed.MANAGED_WORKSPACE)["managedNetwork"]["outboundRules"] = rules

    return move


def as_instance(p):
    p.outside.delete("gpu")
    inner = {"computeType": "ComputeInstance", "properties": {"vmSize": SIZE}}
    p.outside.write("PUT", "gpu", {"identity": user_assigned(seed.IDENTITY), "properties": inner})


def keyless_file_share(p):
    share = seed.add_datastore(p.world, seed.WORKSPACE, "workspaceworkingdirectory", seed.STORAGE, "")
    share.update(datastoreType="AzureFile", fileShareName="code")


def keyless_workspace(p):
    p.datastore("workspaceblobstore").update(credentials=NO_KEY)
    seed.add_datastore(p.world, seed.WORKSPACE, "workspaceartifactstore", seed.STORAGE, "artifacts")


def lake_abroad(p):
    p.world.find(seed.LAKE)["location"] = "westus"


storage_endpoint = change(seed.SUBNET, serviceEndpoints=[{"service": "Microsoft.Storage"}])
storage_closed = change(seed.STORAGE, publicNetworkAccess="Disabled")
address_rule = lambda p: p.firewall(ipRules=[{"value": "198.51.100.1"}])  # noqa: E731
data_lake = datastore(datastoreType="AzureDataLakeGen2", filesystem="datasets")

# The change, then the level, the rule, and words of the evidence, the fix or the command.
FAULTS = {
    "failed": (lambda p: p.outside.fail("gpu"), "error", "provisioning-failed", "Broken: The nodes cannot start."),
    "creating": (record(state="Creating"), "warning", "not-ready", "amlcompute wait gpu --workspace-id"),
    "deleting": (record(state="Deleting"), "error", "not-ready", "being deleted"),
    "unusable node": (record(nodes=[{"nodeState": "unusable"}]), "warning", "node-errors", "1 unusable node"),
    "stopped": (steps(as_instance, record(power="Stopped")), "error", "stopped", "amlcompute start gpu"),
    "broken instance": (steps(as_instance, record(power="SetupFailed")), "error", "instance-unusable", "SetupFailed"),
    "retired size": (
        steps(lambda p: set_limit(p.world, "standardNCSv3Family", 99), setting(vmSize="STANDARD_NC6S_V3")),
        *("warning", "size-retired", "successor is Standard_NC24ads_A100_v4"),
    ),
    "withdrawn size": (setting(vmSize="STANDARD_NC6"), "error", "size-not-offered", "retired on 2023-08-31"),
    "no quota left": (lambda p: set_limit(p.world, FAMILY, 100, used=96), "error", "no-quota", "4 of the 100 cores"),
    "little quota": (lambda p: set_limit(p.world, FAMILY, 16), "warning", "quota-reach", "only 2 of 4 nodes"),
    "no nodes": (lambda p: p.outside.set_max_nodes("gpu", 0), "error", "no-nodes", "Raise max_nodes"),
    "no identity": (lambda p: p.remake(identity=None), "warning", "no-identity", "the datastore datasets"),
    "no identity, keys off": (
        steps(keyless_workspace, lambda p: p.remake(identity=None)),
        *("error", "no-identity", "the workspace's storage or the datastore datasets."),
    ),
    "deleted identity": (steps(revoke, lambda p: p.remove(seed.IDENTITY)), "error", "identity-gone", "was deleted."),
    "remade identity": (change(seed.IDENTITY, principalId="new"), "error", "identity-gone", "made again"),
    "no role": (revoke, "warning", "blob-role", f"--role 'Storage Blob Data Reader' --scope {DATASETS}"),
    "contributor reads no data": (instead("Contributor", seed.GROUP), "warning", "blob-role", "only Contributor"),
    "role on another container": (instead(BLOB_READER, DATASETS[:-4]), "warning", "blob-role", "lake/datasets"),
    "role in another group": (instead(BLOB_READER, seed.NETWORK_GROUP), "warning", "blob-role", "lake/datasets"),
    "another's role": (instead(BLOB_READER, seed.LAKE, principal="other"), "warning", "blob-role", "StorageAccess"),
    "custom role with an exception": (
        custom_role(dataActions=["Microsoft.Storage/*"], notDataActions=["*/blobs/read"]),
        *("warning", "blob-role", "only Lake user"),
    ),
    "system identity": (lambda p: p.remake(identity={"type": "SystemAssigned"}), "warning", "blob-role", "system"),
    "one of two identities": (second_identity, "warning", "blob-role", "--assignee-object-id second"),
    "default datastore": (datastore(isDefault=True), "warning", "blob-role", "write=True"),
    "data lake": (steps(data_lake, revoke), "warning", "blob-role", "Access control lists"),
    "keys off, and only reads": (
        steps(keyless_workspace, lambda p: p.grant(BLOB_READER, seed.STORAGE)),
        *("error", "blob-role", "workspace_storage=True"),
    ),
    "r17 instance's notebooks": (steps(as_instance, keyless_file_share), "error", "file-role", "workspace_files=True"),
    "stored key": (datastore(credentials=KEY), "warning", "stored-key", "not the role Storage Blob Data Reader"),
    "workspace's key": (
        lambda p: p.grant(BLOB_CONTRIBUTOR, seed.STORAGE),
        *("warning", "stored-key", "--system-datastores-auth-mode identity --name workspace"),
    ),
    "key refused": (change(seed.STORAGE, allowSharedKeyAccess=False), "error", "key-refused", "refuses keys"),
    "deleted storage": (lambda p: p.remove(seed.STORAGE), "error", "storage-missing", "workspacestorage"),
    "firewall": (lambda p: p.firewall(), "warning", "storage-firewall", f"--subnet {seed.SUBNET}"),
    "workspace's firewall": (lambda p: p.firewall(seed.STORAGE), "error", "storage-firewall", "service_endpoints"),
    "no service endpoint": (
        lambda p: p.firewall(subnets=[seed.SUBNET]),
        *("warning", "storage-firewall", "has no service endpoint"),
    ),
    "firewall abroad": (steps(lake_abroad, lambda p: p.firewall()), "warning", "storage-firewall", "Storage.Global"),
    "address rule in the region": (address_rule, "warning", "storage-firewall", "neither a rule"),
    "firewall, no subnet": (
        steps(lambda p: p.firewall(), lambda p: p.remake(subnet=None)),
        *("warning", "storage-firewall", "in no subnet"),
    ),
    "rule without public access": (
        steps(storage_endpoint, lambda p: p.firewall(seed.STORAGE, [seed.SUBNET]), storage_closed),
        *("error", "storage-firewall", "no public access"),
    ),
    "pending endpoint": (lambda p: p.private_endpoint(state="Pending"), "warning", "storage-firewall", "no approved"),
    "endpoint for blobs only": (
        steps(data_lake, lambda p: p.private_endpoint()),
        *("warning", "storage-firewall", "its dfs service"),
    ),
    "no outbound rule": (steps(on_managed_network(), storage_closed), "error", "storage-firewall", "outbound-rule set"),
    "inactive rule": (steps(on_managed_network("Inactive"), storage_closed), "error", "storage-firewall", "Inactive"),
    "may not join": (caller({"actions": ["*/read"]}), "warning", "subnet-rights", "may not join the subnet"),
    "rights elsewhere": (caller({"actions": ["*"]}, scope=seed.GROUP), "warning", "subnet-rights", "not read or join"),
    "rights excepted": (
        caller({"actions": ["*"], "notActions": ["microsoft.network/*/READ"]}),
        *("warning", "subnet-rights", "may not read the subnet"),
    ),
    "deleted subnet": (lambda p: p.remove(seed.SUBNET), "error", "subnet-missing", "does not exist"),
    "few addresses": (in_subnet("10.0.1.0/29"), "warning", "address-reach", "only 3 of 4 nodes"),
    "security group": (
        in_subnet(rules=[("shut", "Outbound", "Deny", "*", "443")]),
        *("warning", "security-group", "shut denies"),
    ),
    "lock": (lambda p: add_lock(p.world, seed.GROUP), "warning", "lock", f"az lock delete --ids {seed.GROUP}/"),
    "network's lock": (lambda p: add_lock(p.world, seed.NETWORK_GROUP), "warning", "lock", "resourcegroups/network"),
}

HARMLESS = {
    "nothing": steps(),
    "an instance": as_instance,
    "a size that retires later": setting(vmSize="STANDARD_DS3_V2"),
    "its own nodes hold the quota": steps(
        lambda p: set_limit(p.world, FAMILY, 32), lambda p: p.outside.run_jobs("gpu", *"abcd")
    ),
    "computes that promise too much together": steps(
        in_subnet("10.0.1.0/28"),
        lambda p: set_limit(p.world, FAMILY, 100),
        lambda p: p.make("more", max_nodes=11, subnet={"id": f"{seed.VNET}/subnets/other"}),
    ),
    "a role on the account": instead(BLOB_OWNER, seed.LAKE.upper()),
    "a role on the group": instead(BLOB_READER, seed.GROUP),
    "a role on the subscription": instead(BLOB_READER, SUBSCRIPTION),
    "a role on a management group": instead(BLOB_READER, "/providers/Microsoft.Management/managementGroups/all"),
    "a role through a group": steps(
        instead(BLOB_READER, seed.LAKE, principal="team"), lambda p: p.world.group_members.update(team=[p.principal])
    ),
    "a custom role": custom_role(dataActions=["Microsoft.Storage/*/read"]),
    "an unknown role beside a known one": steps(instead(CUSTOM, seed.LAKE), lambda p: p.grant(BLOB_READER, seed.LAKE)),
    "keys, and no identity": steps(datastore(credentials=KEY), lambda p: p.remake(identity=None)),
    "keys off, with the role": steps(keyless_workspace, lambda p: p.grant(BLOB_CONTRIBUTOR, seed.STORAGE)),
    "an instance with the file role": steps(
        as_instance, keyless_file_share, lambda p: p.grant(FILE_CONTRIBUTOR, seed.STORAGE)
    ),
    "a cluster without the file role": keyless_file_share,
    "a datastore that names its group": steps(datastore(resourceGroup="sandbox"), denied("storageAccounts$")),
    "a datastore that names a wrong group": datastore(resourceGroup="network", subscriptionId=seed.SUBSCRIPTION),
    "an admitted subnet": steps(storage_endpoint, lambda p: p.firewall(subnets=[seed.SUBNET.upper()])),
    "a private endpoint": lambda p: p.private_endpoint(),
    "a managed network": on_managed_network(),
    "a managed endpoint": steps(on_managed_network("Active"), storage_closed),
    "one role allows what another excepts": caller(
        {"actions": ["*"], "notActions": ["Microsoft.Network/*"]}, {"actions": ["Microsoft.Network/*"]}, scope=seed.VNET
    ),
    "a lock on one resource": lambda p: add_lock(p.world, seed.LAKE),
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
            "locks": lambda p: add_lock(p.world, seed.GROUP),
            "privateEndpoints": lambda p: p.private_endpoint(),
        }.items()
    },
    "a condition": (instead(BLOB_READER, seed.LAKE, condition="..."), "under a condition"),
    "an unknown role": (instead(CUSTOM, seed.LAKE), f"the role {CUSTOM} could not be read"),
    "an endpoint in a hub": (lambda p: p.private_endpoint(subnet=OTHER_SUBNET), "peerings are not read"),
    "an address rule abroad": (steps(lake_abroad, address_rule), "admits addresses"),
    "a perimeter": (change(seed.LAKE, publicNetworkAccess="SecuredByPerimeter"), "perimeter"),
    "an account out of sight": (datastore(accountName="far"), "sees no storage account far"),
    "an account that is a path": (datastore(accountName="../../x?y", resourceGroup="a"), "no valid storage account"),
    "another kind of datastore": (datastore(datastoreType="OneLake"), "not in a storage account"),
    "a malformed account": (lambda p: p.world.find(seed.STORAGE).update(properties=None), "could not be read"),
}


@pytest.mark.parametrize("case", FAULTS)
def test_one_fault_gives_one_finding(patient, case):
    harm, level, rule, words = FAULTS[case]
    harm(patient)

    (finding,) = patient.findings()

    assert (finding.level, finding.rule) == (level, rule)
    assert words in f"{finding.evidence} {finding.fix} {finding.command}"
    assert finding.fix


@pytest.mark.parametrize("case", HARMLESS)
def test_what_does_no_harm_gives_no_finding(patient, case):
    HARMLESS[case](patient)

    assert patient.findings() == ()


@pytest.mark.parametrize("case", UNKNOWABLE)
def test_what_cannot_be_known_is_not_checked_and_no_fault(patient, case):
    hide, reason = UNKNOWABLE[case]
    hide(patient)

    (diagnosis,) = patient.diagnoses("gpu")

    assert {(each.level, reason in each.evidence) for each in diagnosis.findings} == {("not checked", True)}
    assert not diagnosis.faulty


def test_a_retired_size_is_found_even_if_the_sizes_cannot_be_read(patient):
    steps(setting(vmSize="STANDARD_NC6"), denied("vmSizes"))(patient)

    assert [each.rule for each in patient.findings()] == ["size-retired", "not-checked"]


def test_the_workspaces_own_quota_counts(patient):
    patient.driver("limit", kind="WorkspaceQuota").up(limits={FAMILY: 8})

    (finding,) = patient.findings()

    assert finding.rule == "quota-reach"
    assert "in this workspace" in finding.evidence


def test_the_command_of_a_missing_role_cures_it(patient):
    steps(revoke, keyless_workspace)(patient)

    for finding in patient.findings():
        words = shlex.split(finding.command)[4:]
        options = dict(zip(words[::2], words[1::2], strict=True))
        patient.grant(options["--role"], options["--scope"], options["--assignee-object-id"])

    assert len(patient.world.of_type("Microsoft.Authorization/roleAssignments")) == 2
    assert patient.findings() == ()


def test_a_compute_in_another_workspace_is_found_there(patient):
    patient.outside.workspace = seed.MANAGED_WORKSPACE

    (finding,) = patient.findings()

    assert finding.rule == "wrong-workspace"
    assert shlex.split(finding.command) == ["amlcompute", "doctor", "gpu", "--workspace-id", seed.WORKSPACE]

    patient.outside.workspace = f"{seed.WORKSPACE}s"
    assert "has no workspace workspaces. The workspace workspace," in patient.findings()[0].evidence


def test_a_name_that_is_nowhere_gets_the_nearest_and_what_was_not_searched(patient):
    (finding,) = patient.findings("gpus")
    assert (finding.rule, finding.fix.partition("?")[0]) == ("not-found", "Did you mean 'gpu'")

    denied("managed/computes")(patient)
    missing, gap = patient.findings("gpus")
    assert missing == finding
    assert "the workspace managed could not be read" in gap.evidence


def test_a_compute_that_may_not_be_read_is_a_failure_and_not_missing(patient):
    denied("computes")(patient)

    for name in ("gpu", None):
        with pytest.raises(AmlComputeError, match="403"):
            patient.diagnoses(name)


def test_only_the_named_datastores_and_the_workspaces_own_are_checked(patient):
    seed.add_datastore(patient.world, seed.WORKSPACE, "models", seed.LAKE, "models")
    assert patient.findings(datastores=["DataSets"]) == ()
    assert [each.rule for each in patient.findings(datastores=["models"])] == ["blob-role"]

    storage_closed(patient)
    assert [each.rule for each in patient.findings(datastores=["datasets"])] == ["storage-firewall"]
    with pytest.raises(AmlComputeError, match="Did you mean 'models'"):
        patient.findings(datastores=["model"])


def test_every_compute_is_checked_by_reading_each_fact_once_and_following_pages(patient):
    patient.azure.cloud.page_size = 1
    steps(as_instance, record(power="Stopped"), instead("Reader", seed.LAKE))(patient)
    patient.grant(BLOB_READER, seed.LAKE, "other")
    patient.grant(BLOB_READER, DATASETS)
    for number in range(10):
        patient.make(
            f"pool{number}", identity={"type": "SystemAssigned"} if number == 3 else user_assigned(seed.IDENTITY)
        )
    cluster = patient.world.add(f"{seed.GROUP}/providers/Microsoft.ContainerService/managedClusters/aks", seed.REGION)
    patient.driver("aks", kind="AttachedCompute").up(resource_id=cluster["id"])
    since = len(patient.azure.arm_requests)

    diagnoses = patient.diagnoses()

    assert len(diagnoses) == 12
    assert {each.name: len(each.findings) for each in diagnoses if each.findings} == {"pool3": 1}
    requests = patient.azure.arm_requests[since:]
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
def test_azures_recorded_errors_are_quoted_and_get_their_fix(patient, recording, rule, words):
    held = exchanges(recording)[0]["response"]["body"]["properties"]
    errors, notices = held["provisioningErrors"], held["properties"]["errors"]
    record(state=held["provisioningState"], errors=errors, notices=notices)(patient)

    (finding,) = patient.findings()

    assert (finding.rule, words in finding.fix) == (rule, True)
    assert (errors or notices)[0]["error"]["message"] in finding.evidence


@needs_shared
def test_the_built_in_roles_allow_what_azures_definitions_do():
    recorded = {
        each["name"]: each["properties"] for each in exchanges("role-definitions")[0]["response"]["body"]["value"]
    }

    for guid in ROLE_GUIDS.values():
        azures = [Permission.to_data(each) for each in recorded[guid]["permissions"]]
        for action in (READ_BLOBS, WRITE_BLOBS, MOUNT_FILES):
            assert allows(built_in(guid).data_permissions, action) == allows(azures, action), (guid, action)
