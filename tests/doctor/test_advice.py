"""The doctor says who holds the quota and where idle shutdown cannot work, and never advises wider access."""

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.azure.roles import BLOB_READER
from support.capacity import add_subnet, set_limit
from support.healthy_cluster import FAMILY, SIZE, user_assigned


def make_instance(cluster, identity=None, **settings):
    body = {"properties": {"computeType": "ComputeInstance", "properties": {"vmSize": SIZE, **settings}}}
    cluster.outside.write("PUT", "box", body | ({"identity": identity} if identity else {}))


def by_code(findings):
    return {each.rule: each for each in findings}


def test_teams_that_are_kept_apart_have_no_problems(cluster):
    for team in ("vision", "speech", "search"):
        identity = f"{seed.IDENTITY}-{team}"
        cluster.world.add(identity, seed.REGION, principalId=team, clientId=team)
        seed.add_datastore(cluster.world, seed.WORKSPACE, team, seed.LAKE, team)
        cluster.grant(BLOB_READER, f"{seed.LAKE}/blobServices/default/containers/{team}", team)
        cluster.make(team, identity=user_assigned(identity))

    diagnoses = {each.name: each for each in cluster.diagnoses()}

    assert [each.findings for each in diagnoses.values()] == [()] * 4
    assert diagnoses["vision"].skipped_datastores == ("datasets", "search", "speech")


def test_the_holders_of_the_quota_are_named_with_their_cores(cluster):
    cluster.make("hog", max_nodes=8)
    cluster.outside.run_jobs("hog", *"abcde")
    set_limit(cluster.world, FAMILY, 64, used=24)

    finding = by_code(cluster.findings())["quota-reach"]

    assert finding.level == "error"
    assert all(each in finding.evidence for each in ("hog (40)", "(24)"))


@pytest.mark.parametrize(
    ("has_identity", "role", "is_blocked"),
    [
        (False, None, False),
        (True, None, True),
        (True, "Reader", True),
        (True, "Contributor", False),
        (True, "Owner", False),
    ],
)
def test_idle_shutdown_needs_an_identity_to_be_a_contributor(cluster, has_identity, role, is_blocked):
    make_instance(cluster, user_assigned(seed.IDENTITY) if has_identity else None, idleTimeBeforeShutdown="PT30M")
    if role:
        cluster.grant(role, seed.GROUP)

    found = by_code(cluster.findings("box"))

    assert ("idle-shutdown-blocked" in found) == is_blocked
    assert not any(each.command for each in found.values())


def test_the_preview_warns_of_that_too(cluster):
    box = cluster.driver("box", "ComputeInstance", vm_size=SIZE)

    box.preview(identity_ids=[seed.IDENTITY], idle_minutes_before_shutdown=30)

    assert "idle-shutdown-blocked" in box.codes


@pytest.mark.parametrize("ssh", ["Enabled", "Disabled"])
def test_no_inbound_port_is_advised_while_ssh_is_open(cluster, ssh):
    subnet = add_subnet(cluster.world, "closed", rules=[("in", "Inbound", "Deny", "*", "*")])
    ssh_settings = {"sshPublicAccess": ssh, "adminPublicKey": "ssh-rsa AAAAB3NzaC1yc2E="}
    make_instance(cluster, subnet={"id": subnet}, enableNodePublicIp=True, sshSettings=ssh_settings)

    found = by_code(cluster.findings("box"))

    assert ("44224" in found["security-group"].fix) == (ssh == "Disabled")
    assert ("ssh-open" in found) == (ssh == "Enabled")


def test_a_cluster_that_can_run_one_node_has_no_error(cluster):
    cluster.outside.record("gpu")["settings"]["scaleSettings"]["minNodeCount"] = 2
    set_limit(cluster.world, FAMILY, 8)

    assert by_code(cluster.findings())["no-quota"].level == "warning"


def test_one_malformed_compute_hides_no_other(cluster):
    cluster.make("odd")
    cluster.properties(seed.IDENTITY)["principalId"] = 5

    assert {each.level for diagnosis in cluster.diagnoses() for each in diagnosis.findings} == {"not checked"}


@pytest.mark.parametrize(("limit", "advises_quota"), [(16, True), (64, False)])
def test_a_full_cluster_is_told_if_a_higher_max_nodes_would_not_help(cluster, limit, advises_quota):
    cluster.make("hog", max_nodes=2)
    cluster.outside.run_jobs("hog", "a", "b")
    set_limit(cluster.world, FAMILY, limit)

    assert ("quota" in by_code(cluster.findings("hog"))["nodes-taken"].fix) is advises_quota


def test_no_role_is_advised_on_a_container_that_is_gone(cluster):
    seed.add_datastore(cluster.world, seed.WORKSPACE, "gone", seed.LAKE, "gone")

    assert list(by_code(cluster.findings(datastores=["gone"]))) == ["container-missing"]
