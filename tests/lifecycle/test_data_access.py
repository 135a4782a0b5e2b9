"""The preview says whether a compute's jobs can use their data, and the argument that it names ends the finding."""

import re

import pulumi
import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.arm.deadline import Deadline
from pulumi_amlcompute.model.azure.roles import (
    ACR_PULL,
    ACR_PUSH,
    BLOB_CONTRIBUTOR,
    BLOB_READER,
    FILE_CONTRIBUTOR,
    REPOSITORY_READER,
    REPOSITORY_WRITER,
    ROLE_GUIDS,
)
from pulumi_amlcompute.model.settings import Settings
from pulumi_amlcompute.review.facts import NETWORK_API
from support.healthy_cluster import DATASETS, SIZE, HealthyCluster

UNKNOWN = pulumi.output.UNKNOWN
PRINCIPAL = "44444444-4444-4444-4444-444444444444"
IDENTITY = {"identity_ids": [seed.IDENTITY]}
IN_SUBNET = {"subnet_id": seed.SUBNET}
USER = "aaaaaaaa-0000-0000-0000-00000000000a"
FOR_USER = {"assigned_user_object_id": USER, "assigned_user_tenant_id": seed.TENANT}


def grant(role, scope, argument="storage['data']", principal=PRINCIPAL, **more):
    return {"principal": principal, "role": ROLE_GUIDS[role], "scope": scope, "argument": argument, **more}


WORKSPACE_STORAGE = grant(BLOB_CONTRIBUTOR, seed.STORAGE, "workspace_storage")
READS = grant(BLOB_READER, DATASETS)


class Planned(HealthyCluster):
    """The cluster `train` is yet to be created, and the seeded identity has no role."""

    def __init__(self):
        super().__init__()
        self.remove(self.reader)
        self.train = self.driver("train", vm_size=SIZE, max_nodes=1)

    def turn_keys_off(self):
        self.datastore("workspaceblobstore")["credentials"] = {"credentialsType": "None"}

    def declare(self, *grants):
        self.train.options["grants"] = {f"grant-{index}": each for index, each in enumerate(grants)}

    def preview(self, *grants, **arguments):
        """Return the codes of the preview's warnings."""
        self.declare(*grants)
        self.train.messages.clear()
        self.train.preview(**arguments)
        return self.train.codes

    def paths_since(self, count):
        return [each.path.lower() for each in self.azure.arm_requests[count:]]


@pytest.fixture
def planned():
    return Planned()


@pytest.fixture
def keyless(planned):
    planned.turn_keys_off()
    return planned


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({}, "no-identity"),
        (IDENTITY, "blob-role"),
        ({"identity_ids": [UNKNOWN]}, "blob-role"),
        ({"identity_type": "SystemAssigned"}, "blob-role"),
    ],
)
def test_a_keyless_workspace_needs_workspace_storage(planned, arguments, code):
    assert planned.preview(**arguments) == []
    planned.turn_keys_off()

    assert planned.preview(**arguments) == [code]
    assert "workspace_storage=True" in planned.train.said
    assert "[would-fail]" not in planned.train.said
    assert planned.preview(WORKSPACE_STORAGE, **IDENTITY) == []
    assert planned.preview({**WORKSPACE_STORAGE, "principal": UNKNOWN}, identity_ids=[UNKNOWN]) == []


@pytest.mark.parametrize(
    ("declared", "codes"),
    [
        (grant(BLOB_CONTRIBUTOR, seed.GROUP), []),
        (grant(BLOB_CONTRIBUTOR, f"{seed.STORAGE}/blobServices/default/containers/azureml"), []),
        (grant(BLOB_READER, seed.STORAGE), ["blob-role"]),
        (grant(BLOB_CONTRIBUTOR, seed.LAKE), ["blob-role"]),
        (grant(BLOB_CONTRIBUTOR, seed.STORAGE, principal="another"), ["blob-role"]),
        (grant(BLOB_READER, UNKNOWN), ["blob-role"]),
        (grant(BLOB_CONTRIBUTOR, UNKNOWN), ["not-checked"]),
    ],
)
def test_a_planned_grant_counts_by_its_principal_role_and_scope(keyless, declared, codes):
    assert keyless.preview(declared, **IDENTITY) == codes


def test_a_role_from_a_group_counts(keyless):
    keyless.grant(BLOB_CONTRIBUTOR, seed.STORAGE, principal="team")
    keyless.world.group_members["team"] = [PRINCIPAL]

    assert keyless.preview(**IDENTITY) == []


def test_a_grant_that_the_run_removes_no_longer_counts(keyless):
    keyless.grant(BLOB_CONTRIBUTOR, seed.STORAGE)
    keyless.declare(WORKSPACE_STORAGE)
    keyless.train.up(**IDENTITY)

    assert keyless.preview(WORKSPACE_STORAGE, READS, **IDENTITY) == []
    assert keyless.preview(READS, **IDENTITY) == ["blob-role"]
    assert keyless.preview(READS, **IDENTITY, vm_size="Standard_DS2_v2").count("blob-role") == 1


def test_removing_the_identity_is_checked(keyless):
    keyless.grant(BLOB_CONTRIBUTOR, seed.STORAGE)
    keyless.train.up(**IDENTITY)

    assert keyless.preview() == ["no-identity"]


def test_a_stored_key_that_the_account_refuses_is_found(planned):
    planned.properties(seed.STORAGE)["allowSharedKeyAccess"] = False

    assert planned.preview() == ["key-refused"]
    assert "--system-datastores-auth-mode identity" in planned.train.said


@pytest.mark.parametrize("account", [seed.STORAGE, seed.LAKE])
def test_a_firewall_needs_a_subnet_that_it_allows(planned, account):
    planned.firewall(account, subnets=[seed.SUBNET])

    assert planned.preview(READS, **IDENTITY) == ["storage-firewall"]
    assert "subnet_id" in planned.train.said
    assert planned.preview(READS, **IDENTITY, **IN_SUBNET) == ["storage-firewall"]
    assert "service_endpoints" in planned.train.said
    planned.properties(seed.SUBNET)["serviceEndpoints"] = [{"service": "Microsoft.Storage"}]
    assert planned.preview(READS, **IDENTITY, **IN_SUBNET) == []


def put_service_endpoints(planned, *services):
    properties = {"addressPrefix": "10.0.0.0/24", "serviceEndpoints": [{"service": each} for each in services]}
    arm = planned.train.arm
    arm.send("PUT", seed.SUBNET, Deadline(arm.clock, 60), {"properties": properties}, NETWORK_API)


@pytest.mark.parametrize("is_allowed", [True, False])
@pytest.mark.parametrize(
    ("service", "region", "reaches"),
    [
        ("Microsoft.Storage", "eastus", True),
        ("Microsoft.Storage", "westus", True),
        ("Microsoft.Storage", "westeurope", False),
        ("microsoft.storage.global", "westeurope", True),
    ],
)
def test_the_regional_endpoint_reaches_only_its_region_and_the_paired_one(
    planned, service, region, reaches, is_allowed
):
    put_service_endpoints(planned, service)
    planned.world.find(seed.LAKE)["location"] = region
    # An IP rule cannot let in traffic that takes a service endpoint, so it leaves no doubt.
    planned.firewall(subnets=[seed.SUBNET] * is_allowed, ipRules=[{"value": "198.51.100.1"}] * reaches)

    codes = planned.preview(READS, **IDENTITY, **IN_SUBNET)

    assert codes == ([] if reaches and is_allowed else ["storage-firewall"])
    named = re.findall(r"'(Microsoft\.Storage.*?)'", planned.train.said)
    assert named == ([] if reaches else ["Microsoft.Storage", "Microsoft.Storage.Global"])
    assert ("network-rule add" in planned.train.said) is not is_allowed


def test_a_subnet_cannot_have_both_endpoints(planned):
    with pytest.raises(AmlComputeError, match="400"):
        put_service_endpoints(planned, "Microsoft.Storage", "Microsoft.Storage.Global")


@pytest.fixture
def instance(keyless):
    """The planned compute is an instance."""
    keyless.train = keyless.driver("box", "ComputeInstance", vm_size=SIZE)
    return keyless


def test_an_instances_user_needs_both_roles_and_may_have_them_through_a_group(instance):
    assert instance.preview(**FOR_USER) == ["user-role", "user-role"]

    instance.grant(BLOB_CONTRIBUTOR, f"{seed.STORAGE}/blobServices/default/containers/azureml", USER)
    instance.grant(FILE_CONTRIBUTOR, seed.STORAGE, "team")
    assert instance.preview(**FOR_USER) == ["user-role"]
    assert f"--assignee-object-id {USER} --role '{FILE_CONTRIBUTOR}'" in instance.train.said

    instance.world.group_members["team"] = [USER]
    assert instance.preview(**FOR_USER) == []


def test_a_user_needs_no_role_while_the_workspace_stores_a_key(instance):
    instance.datastore("workspaceblobstore")["credentials"] = {"credentialsType": "AccountKey"}

    assert instance.preview(**FOR_USER) == instance.preview(**FOR_USER | {"assigned_user_object_id": UNKNOWN}) == []


def test_an_unassigned_instance_is_checked_for_the_person_who_creates_it(instance):
    assert instance.preview() == ["user-role", "user-role"]
    assert seed.CALLER in instance.train.said


def test_a_replacement_is_checked_for_its_user(instance):
    instance.train.up(**FOR_USER)

    assert instance.preview(**FOR_USER) == []
    assert instance.preview(**FOR_USER, compute_name="other-box", replace=True).count("user-role") == 2


def test_a_users_roles_that_cannot_be_known_are_not_checked(instance):
    assert instance.preview(**FOR_USER | {"assigned_user_object_id": UNKNOWN}) == ["not-checked"]

    instance.grant(BLOB_CONTRIBUTOR, seed.STORAGE, USER, condition="...")
    assert instance.preview(**FOR_USER) == ["user-role", "not-checked"]

    instance.azure.faults.append(Fault("403", "GET", "roleAssignments", times=None))
    assert instance.preview(**FOR_USER) == ["not-checked"]


def test_a_private_endpoint_is_a_route(planned):
    planned.private_endpoint()

    assert planned.preview(READS, **IDENTITY) == ["storage-firewall"]
    assert planned.preview(READS, **IDENTITY, **IN_SUBNET) == []


def test_a_firewall_on_data_that_the_program_does_not_name_is_no_finding(planned):
    planned.firewall(seed.LAKE)

    assert planned.preview(**IDENTITY) == []


def test_a_managed_network_needs_a_rule_only_for_other_storage(planned):
    planned.firewall(seed.STORAGE)
    planned.firewall(seed.LAKE)
    managed = {**IDENTITY, "workspace_id": seed.MANAGED_WORKSPACE}

    assert planned.preview(WORKSPACE_STORAGE, **managed) == []
    assert planned.preview(WORKSPACE_STORAGE, READS, **managed) == ["storage-firewall"]
    assert "az ml workspace outbound-rule set" in planned.train.said
    rule = {"status": "Inactive", "destination": {"serviceResourceId": seed.LAKE, "subresourceTarget": "blob"}}
    planned.properties(seed.MANAGED_WORKSPACE)["managedNetwork"]["outboundRules"] = {"lake": rule}
    assert planned.preview(WORKSPACE_STORAGE, READS, **managed) == []


def test_an_inactive_rule_is_no_route_once_the_managed_network_is_provisioned(planned):
    planned.firewall(seed.LAKE)
    managed = {**IDENTITY, "workspace_id": seed.MANAGED_WORKSPACE}
    rule = {"status": "Inactive", "destination": {"serviceResourceId": seed.LAKE, "subresourceTarget": "blob"}}
    network = planned.properties(seed.MANAGED_WORKSPACE)["managedNetwork"]
    network |= {"outboundRules": {"lake": rule}, "status": {"status": "Active"}}

    assert planned.preview(WORKSPACE_STORAGE, READS, **managed) == ["storage-firewall"]
    rule["status"] = "Active"
    assert planned.preview(WORKSPACE_STORAGE, READS, **managed) == []


def test_each_workspace_is_judged_by_its_own_outbound_rules(planned):
    planned.firewall(seed.LAKE)
    rule = {"status": "Active", "destination": {"serviceResourceId": seed.LAKE, "subresourceTarget": "blob"}}
    planned.properties(seed.MANAGED_WORKSPACE)["managedNetwork"]["outboundRules"] = {"lake": rule}
    planned.declare(WORKSPACE_STORAGE, READS)
    host = planned.train.new_host()
    planned.train.plan(host, IDENTITY, preview=True, replace=False)
    assert planned.train.codes == ["storage-firewall"]
    planned.train.messages.clear()

    planned.train.plan(host, {**IDENTITY, "workspace_id": seed.MANAGED_WORKSPACE}, preview=True, replace=False)

    assert planned.train.codes == []


@pytest.mark.parametrize(
    ("scope", "code"),
    [(f"{DATASETS}2", "container-missing"), (DATASETS.replace("/lake/", "/pond/"), "storage-missing")],
)
def test_data_must_exist_unless_the_run_creates_it(planned, scope, code):
    assert planned.preview(grant(BLOB_READER, scope), **IDENTITY) == [code]
    assert "storage['data']" in planned.train.said
    assert planned.preview(grant(BLOB_READER, scope, scope_is_pending=True), **IDENTITY) == []
    assert planned.preview(READS, **IDENTITY) == []


def test_a_secret_scope_is_not_shown(planned):
    planned.firewall(seed.LAKE)

    codes = planned.preview(grant(BLOB_READER, f"{DATASETS}2", is_secret=True), **IDENTITY, **IN_SUBNET)

    assert codes == ["storage-firewall", "container-missing"]
    assert [word for word in ("lake", "datasets2") if word in planned.train.said] == []


def test_an_external_grant_counts_only_once_azure_has_it(keyless):
    external = {**WORKSPACE_STORAGE, "external": True}
    assert keyless.preview(external, **IDENTITY) == ["blob-role"]

    keyless.grant(BLOB_CONTRIBUTOR, seed.STORAGE)
    keyless.declare({**WORKSPACE_STORAGE, "external": False})
    keyless.train.up(**IDENTITY)
    assert keyless.preview(external, **IDENTITY) == []


def test_a_role_that_is_not_known_yet_may_be_enough(keyless):
    assert "blob-role" not in keyless.preview({**WORKSPACE_STORAGE, "role": UNKNOWN}, **IDENTITY)


def test_what_cannot_be_read_is_said_once_and_only_if_it_matters(keyless):
    keyless.azure.faults.append(Fault("403", "GET", "roleAssignments", times=None))
    assert keyless.preview(WORKSPACE_STORAGE, **IDENTITY) == []

    host = keyless.train.new_host()
    keyless.declare()
    keyless.train.plan(host, IDENTITY, preview=True, replace=False)
    keyless.driver("other", vm_size=SIZE, max_nodes=1).plan(host, IDENTITY, preview=True, replace=False)

    assert keyless.train.codes == ["not-checked"]


def test_a_workspace_that_does_not_exist_yet_is_checked_during_up(keyless):
    assert set(keyless.preview(workspace_id=UNKNOWN)) == {"not-checked"}

    keyless.train.up()

    assert "no-identity" in keyless.train.codes


def test_preflight_off_skips_the_rules(keyless):
    keyless.train.settings = Settings(preflight="off")

    assert keyless.preview() == []


def test_a_computes_first_grant_is_a_change_of_access_in_a_real_run_too(keyless):
    keyless.train.up(**IDENTITY)
    keyless.train.messages.clear()

    keyless.declare(READS)
    keyless.train.up(**IDENTITY)

    assert keyless.train.codes == ["blob-role"]


def test_an_unchanged_compute_makes_no_request(keyless):
    keyless.declare(READS)
    keyless.train.up(**IDENTITY)
    assert set(keyless.train.inputs["__grants"]["grant-0"]) == {"principal", "role", "scope"}
    count = len(keyless.azure.arm_requests)

    assert keyless.preview(READS, **IDENTITY) == []
    assert keyless.paths_since(count) == []


def test_a_fleet_shares_two_reads(planned):
    host = planned.train.new_host()
    count = len(planned.azure.arm_requests)

    for name in ("one", "two", "three"):
        planned.driver(name).plan(host, IDENTITY, preview=True, replace=False)

    paths = planned.paths_since(count)
    about_data = [path for path in paths if "datastores" in path or "storageaccounts" in path]
    assert about_data == [f"{seed.WORKSPACE}/datastores".lower(), seed.STORAGE.lower()]


@pytest.mark.parametrize(("role", "successor"), [(ACR_PULL, REPOSITORY_READER), (ACR_PUSH, REPOSITORY_WRITER)])
def test_a_registry_in_attribute_based_mode_needs_a_repository_role(planned, role, successor):
    ignored = grant(role, seed.REGISTRY.lower(), "registry_id")
    honoured = grant(successor, seed.REGISTRY.lower(), "roles['images']")
    assert planned.preview(ignored, **IDENTITY) == []
    planned.properties(seed.REGISTRY)["roleAssignmentMode"] = "AbacRepositoryPermissions"

    assert planned.preview(ignored, **IDENTITY) == ["registry-role"]
    assert repr(successor) in planned.train.said
    assert "Remove registry_id" in planned.train.said
    assert planned.preview(ignored, {**honoured, "principal": "another"}, **IDENTITY) == ["registry-role"]
    assert planned.preview(ignored, honoured, **IDENTITY) == []
    assert planned.preview(honoured, **IDENTITY) == []
