"""What Azure would refuse is refused before a replacement deletes the old compute."""

import json
from dataclasses import replace

import pytest
from pulumi.output import UNKNOWN

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.model.schema.validators import is_file_path
from support.attachable import ATTACHABLE, add_attachable
from support.capacity import set_limit
from support.driver import refused
from support.outside import writes

PUBLIC_KEY = "ssh-rsa AAAAB3/c+d= me@example.pub\n"
PRIVATE_KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\nhunter2hunter2\n-----END OPENSSH PRIVATE KEY-----\n"
OTHER_USER = "99999999-9999-9999-9999-999999999999"
MISSING_IDENTITY = f"{seed.IDENTITY}-missing"
RESIZED = {"vm_size": "Standard_DS2_v2"}
PRIVATE = {"enable_node_public_ip": False}


def admin(key):
    return {"admin_username": "operator", "admin_user_ssh_key": key}


def ssh(key, user=None):
    assigned = {"assigned_user_object_id": user, "assigned_user_tenant_id": user and seed.TENANT}
    return {"remote_login_port_public_access": "Enabled", "admin_user_ssh_key": key, **assigned, **RESIZED}


def attached(name, **changes):
    return ATTACHABLE[name] | {"description": "new"} | changes


CLUSTER = ("AmlCompute", {})
INSTANCE = ("ComputeInstance", {})
MANAGED = ("AmlCompute", {"workspace_id": seed.MANAGED_WORKSPACE})
ATTACHED = ("AttachedCompute", {"resource_id": ATTACHABLE["aks"]["resource_id"]})
# By name: the old compute, the code, the arguments that are refused, and a near miss.
CASES = {
    "key-path": (CLUSTER, "ssh-key-invalid", admin("~/.ssh/key.pub"), admin(PUBLIC_KEY)),
    "private-key": (CLUSTER, "ssh-key-invalid", admin(PRIVATE_KEY), admin(PUBLIC_KEY)),
    "key-pair": (CLUSTER, "ssh-key-invalid", admin(PUBLIC_KEY + PRIVATE_KEY), admin(PUBLIC_KEY)),
    "no-key": (CLUSTER, "ssh-key-format", admin("my-key"), admin(f"  {PUBLIC_KEY}")),
    "key-type": (CLUSTER, "ssh-key-format", admin("ssh-ed25519 AAAAC3"), admin("ssh-dss AAAAB3")),
    "instance-key-path": (INSTANCE, "ssh-key-invalid", ssh("~/.ssh/key.pub"), ssh(PUBLIC_KEY)),
    "instance-private-key": (INSTANCE, "ssh-key-invalid", ssh(PRIVATE_KEY), ssh(PUBLIC_KEY)),
    "other-user": (INSTANCE, "ssh-key-for-other-user", ssh(PUBLIC_KEY, OTHER_USER), ssh(None, OTHER_USER)),
    "not-the-login": (INSTANCE, "ssh-key-for-other-user", ssh(PUBLIC_KEY, OTHER_USER), ssh(PUBLIC_KEY, seed.CALLER)),
    "bare-admin": (CLUSTER, "credentials-missing", admin(None), admin(None) | {"admin_user_password": "Hunter2"}),
    "empty-key": (CLUSTER, "credentials-missing", admin(""), admin(PUBLIC_KEY)),
    "identity": (
        CLUSTER,
        "identity-missing",
        {"identity_ids": [seed.IDENTITY, MISSING_IDENTITY], **RESIZED},
        {"identity_ids": [seed.IDENTITY.upper()], **RESIZED},
    ),
    "instance-identity": (
        INSTANCE,
        "identity-missing",
        {"identity_ids": [MISSING_IDENTITY], **RESIZED},
        {"identity_ids": [seed.IDENTITY], **RESIZED},
    ),
    "no-subnet": (CLUSTER, "no-subnet", PRIVATE, {"subnet_id": seed.SUBNET, **PRIVATE}),
    "managed-region": (MANAGED, "region-on-managed-network", {"location": "westus"}, PRIVATE),
    "name": (CLUSTER, "name-reserved", {"compute_name": "Local"}, {"compute_name": "locale"}),
    "vm-login": (ATTACHED, "credentials-missing", attached("vm", admin_user_password=None), attached("vm")),
    "vm-user": (ATTACHED, "credentials-missing", attached("vm", admin_username=None), attached("vm")),
    "token": (ATTACHED, "credentials-missing", attached("bricks", databricks_access_token=None), attached("bricks")),
    "store": (ATTACHED, "credentials-missing", attached("lake", data_lake_store_account_name=None), attached("lake")),
    "private-key-path": (
        ATTACHED,
        "ssh-key-format",
        attached("hadoop", admin_user_private_key="~/.ssh/id_rsa"),
        attached("hadoop", admin_user_private_key=PRIVATE_KEY),
    ),
    "pool-identity": (
        ATTACHED,
        "identity-missing",
        attached("spark", identity_ids=[MISSING_IDENTITY]),
        attached("spark"),
    ),
}


def deploy(bench, old):
    kind, defaults = old
    add_attachable(bench.world)
    driver = bench.driver("box", kind, **defaults)
    if kind == "ComputeInstance":
        driver.options["replace_on"] = ["vm_size"]  # Otherwise a new size only resizes it.
    driver.up()
    return driver


def identity_reads(bench):
    return [each for each in bench.azure.requests if "userassignedidentities" in each.path.lower()]


# With --replace and a new name, the engine does not tell the provider that there is an old compute.
@pytest.mark.parametrize(
    ("name", "forced"), [*((name, False) for name in CASES), *((name, True) for name in CASES if name != "name")]
)
def test_the_old_compute_survives_and_a_near_miss_replaces_it(bench, name, forced):
    old, code, bad, near_miss = CASES[name]
    driver = deploy(bench, old)

    with refused(code) as refusal:
        driver.up(replace=forced, **bad)

    assert writes(bench.azure) == [("PUT", "box")]
    assert "hunter2" not in driver.said + str(refusal.value)
    assert driver.converge(replace=forced, **near_miss) == "replace"
    assert code not in driver.codes


@pytest.mark.parametrize("name", CASES)
def test_the_preview_of_a_replacement_fails_unless_the_run_may_provide_what_is_missing(bench, name):
    old, code, bad, _ = CASES[name]
    driver = deploy(bench, old)

    if code == "identity-missing":
        assert driver.preview(**bad) == "replace"
        assert "`pulumi up`" in driver.message(code)
    else:
        with refused(code):
            driver.preview(**bad)


@pytest.mark.parametrize("name", ["key-path", "private-key", "no-key", "other-user", "identity"])
def test_without_the_preflight_azure_refuses_after_the_delete(bench, name):
    old, _, bad, _ = CASES[name]
    driver = deploy(bench, old)
    driver.settings = replace(driver.settings, preflight="off")

    with refused("azure-refused", "400"):
        driver.up(**bad)

    assert bench.outside.names() == set()


@pytest.mark.parametrize("name", ["instance-key-path", "instance-private-key", "bare-admin", "no-subnet", "name"])
def test_a_compute_that_was_deployed_unchecked_previews_with_no_finding_and_no_request(bench, name):
    (kind, _), _, arguments, _ = CASES[name]
    driver = bench.driver("box", kind)
    driver.settings = replace(driver.settings, preflight="off")
    driver.up(**arguments)
    driver.settings = replace(driver.settings, preflight="error")
    bench.azure.requests.clear()

    assert driver.preview(**arguments) == "same"
    assert (driver.messages, bench.azure.requests) == ([], [])


@pytest.mark.parametrize("name", ["key-type", "name"])
def test_a_key_or_a_name_that_azure_has_accepted_does_not_stop_a_replacement(bench, name):
    _, code, arguments, _ = CASES[name]
    assert bench.gpu.up(**arguments) == "create"
    assert code in bench.gpu.codes

    assert bench.gpu.converge(**arguments, **RESIZED) == "replace"


def test_an_identity_is_read_only_when_the_compute_gets_it(bench):
    bench.gpu.converge(identity_ids=[seed.IDENTITY])
    bench.gpu.converge(identity_ids=[seed.IDENTITY], max_nodes=9)
    assert identity_reads(bench) == []

    assert bench.gpu.preview(identity_ids=[seed.IDENTITY, MISSING_IDENTITY], max_nodes=9) == "update"

    assert [each.path for each in identity_reads(bench)] == [MISSING_IDENTITY]
    assert MISSING_IDENTITY in bench.gpu.message("identity-missing")


def test_an_identity_that_the_run_creates_after_it_was_read_does_not_stop_a_replacement(bench):
    arguments = {"identity_ids": [MISSING_IDENTITY], **RESIZED}
    bench.gpu.up()
    host = bench.gpu.new_host()
    with refused("identity-missing"):
        bench.gpu.plan(host, arguments, preview=False, replace=False)

    bench.world.add(MISSING_IDENTITY, seed.REGION, principalId=OTHER_USER, clientId=OTHER_USER)

    assert bench.gpu.plan(host, arguments, preview=False, replace=False)[0] == "replace"


@pytest.mark.parametrize("fault", ["403", "404-proxy", "503"])
def test_an_identity_that_cannot_be_read_is_not_checked(bench, fault):
    bench.gpu.up()
    bench.azure.faults.append(Fault(fault, path="userAssignedIdentities/[^/]+$", times=None))

    assert bench.gpu.up(identity_ids=[seed.IDENTITY], **RESIZED) == "replace"

    assert "identity_ids" in bench.gpu.message("not-checked")


def test_a_token_that_shows_no_object_id_leaves_the_assigned_user_not_checked(bench, monkeypatch):
    driver = deploy(bench, INSTANCE)
    bench.azure.cloud.tokens.add("opaque")
    monkeypatch.setattr(driver.link, "token", lambda: "opaque")

    assert driver.preview(**ssh(PUBLIC_KEY, seed.CALLER)) == "replace"
    assert "not-checked" in driver.codes
    assert "ssh-key-for-other-user" not in driver.codes


def test_a_region_that_azure_does_not_know_stops_a_replacement(bench):
    bench.gpu.up()
    handle = bench.azure.handle
    unknown = (400, {}, json.dumps({"error": {"code": "NoRegisteredProviderFound"}}).encode())
    bench.azure.handle = lambda request: unknown if request.path.endswith("/vmSizes") else handle(request)

    with refused("region-unknown", "estus"):
        bench.gpu.up(location="estus")

    assert writes(bench.azure) == [("PUT", "gpu")]
    assert bench.gpu.up(**RESIZED) == "replace"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        *((path, True) for path in ("~/.ssh/key.pub", "/keys/mine", "./mine", "keys/my key.pub", "id_rsa\n")),
        *((path, True) for path in (r"C:\Users\me\key", "$HOME/key", "%USERPROFILE%\\key", "keys/id_ed25519")),
        *((key, False) for key in (PUBLIC_KEY, "ssh-rsa AAAA id_rsa", "AAAAB3/c+d=", PRIVATE_KEY)),
    ],
)
def test_what_counts_as_a_path(text, expected):
    assert is_file_path(text) is expected


def test_a_key_may_be_replaced_by_another_of_the_type_that_azure_accepted(bench):
    bench.gpu.up(**admin("ssh-ed25519 AAAAC3old"))

    assert bench.gpu.up(**admin("ssh-ed25519 AAAAC3new")) == "replace"


def test_an_adoption_is_not_checked_as_a_create(bench):
    credentials = {"adminUserName": "admin", "adminUserPassword": "hunter2"}
    bench.outside.make("gpu", userAccountCredentials=credentials)

    bench.gpu.converge(adopt=True, admin_username="admin", disable_local_auth=True)

    assert "credentials-missing" not in bench.gpu.codes


def test_a_compute_that_could_not_be_created_again_can_still_be_taken_back(bench):
    bench.gpu.up(**admin(None))
    bench.gpu.forget()

    bench.gpu.converge(adopt=True, **admin(None))

    assert "DELETE" not in dict(writes(bench.azure))


@pytest.mark.parametrize("forced", [False, True])
@pytest.mark.parametrize("old", [CLUSTER, INSTANCE])
def test_a_private_key_is_not_printed_as_a_difference(bench, old, forced):
    driver = deploy(bench, old)
    arguments = admin(PRIVATE_KEY) if old is CLUSTER else {"admin_user_ssh_key": PRIVATE_KEY}

    with pytest.raises(AmlComputeError, match="admin_user_ssh_key") as refusal:
        driver.up(replace=forced, **arguments)

    assert "hunter2" not in driver.said + str(refusal.value)


def test_a_replacement_that_may_create_first_only_warns_until_its_name_is_known(bench):
    bench.gpu.options = {"create_first": True}
    bench.gpu.up()

    bench.gpu.preview(compute_name=UNKNOWN, admin_username="op", admin_user_ssh_key="ssh-ed25519 AAAAC3NzaC1lZDI1NTE5")

    assert "[would-fail]" not in bench.gpu.message("ssh-key-format")


def test_a_replacement_with_an_unknown_max_nodes_needs_no_free_slot(bench):
    bench.gpu.up()
    set_limit(bench.world, "TotalClusters", 1)

    assert bench.gpu.preview(vm_size="Standard_D8ds_v5", max_nodes=UNKNOWN) == "replace"


def test_the_guard_says_nothing_of_a_compute_that_only_has_the_name(bench):
    bench.outside.make("gpu", max_nodes=4)
    bench.outside.run_jobs("gpu", "a", "b")

    with refused("name-taken"):
        bench.gpu.preview(max_nodes=1)

    assert "jobs-running" not in bench.gpu.codes
