"""Each way in which the preview, the report and the doctor once disagreed, and that needs no other provider."""

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from support.agreement.cases import ED25519_KEY, PRIVATE, RSA_KEY
from support.agreement.surfaces import Surfaces, preview_codes, report_codes, run_up
from support.healthy_cluster import SIZE
from support.outside import allowed_sizes
from support.reporting import failure_codes


def cluster(**arguments):
    return f"cluster('gpu', vm_size={SIZE!r}, **{arguments!r})"


@pytest.fixture
def surfaces():
    return Surfaces()


def test_an_identity_that_cannot_be_read_is_not_checked_in_the_report_either(surfaces):
    surfaces.azure.faults.append(Fault("403", "GET", "/userAssignedIdentities/", times=None))

    preview = surfaces.stack.write(cluster(identity_ids=[seed.IDENTITY])).preview()

    assert "not-checked" in preview_codes(preview)
    assert "not-checked" in report_codes(surfaces.report(preview))


@pytest.mark.parametrize("variables", [{}, {"AMLCOMPUTE_PREFLIGHT": "warn"}], ids=["default", "warn"])
def test_the_report_fails_a_create_whose_name_is_taken(surfaces, variables):
    surfaces.outside.make("gpu", SIZE)

    report = surfaces.report(surfaces.stack.write(cluster()).preview(fails=None, **variables))

    assert surfaces.stack.up(fails=True).error_code == "name-taken"
    assert report["failures"]
    assert "name-taken" in report_codes(report)


def test_the_report_fails_a_name_that_was_taken_after_the_preview(surfaces):
    preview = surfaces.stack.write(cluster()).preview()
    surfaces.outside.make("gpu", SIZE)

    report = surfaces.report(preview)

    assert surfaces.stack.up(fails=True).error_code == "name-taken"
    assert report["failures"]
    assert "name-taken" in report_codes(report)


@pytest.mark.parametrize("variables", [{}, {"AMLCOMPUTE_PREFLIGHT": "warn"}], ids=["default", "warn"])
def test_the_report_fails_a_replacement_with_an_ed25519_key(surfaces, variables):
    """The variable is set for the preview alone, as in a pipeline that deploys in a later job."""
    surfaces.deploy(cluster(**RSA_KEY))

    report = surfaces.report(surfaces.stack.write(cluster(**ED25519_KEY)).preview(fails=None, **variables))

    assert "ssh-key-format" in surfaces.stack.up(fails=True).codes
    assert report["failures"]
    assert "ssh-key-format" in report_codes(report)


def test_the_report_fails_the_removal_of_a_role_assignment_that_a_busy_cluster_holds(surfaces):
    principal = surfaces.world.find(seed.IDENTITY)["properties"]["principalId"]
    holder = cluster(identity_ids=[seed.IDENTITY])
    grant = f"""
        RoleAssignment("data", workspace_id=WORKSPACE, scope=LAKE, role="Storage Blob Data Reader",
                       principal_id={principal!r}, principal_type="ServicePrincipal")
    """
    surfaces.deploy(holder, grant)
    preview = surfaces.stack.write(holder).preview()
    assert surfaces.report(preview)["failures"] == []

    surfaces.outside.run_jobs("gpu", "epoch-1")
    report = surfaces.report(preview)

    ending, error = run_up(surfaces.stack, preview)
    assert (ending, "[jobs-running]" in error) == ("refused", True)
    assert report["failures"]


def test_the_doctor_finds_a_lost_private_endpoint(surfaces):
    surfaces.deploy(cluster(**PRIVATE))
    assert "no-private-endpoint" not in surfaces.doctor_codes("gpu")

    surfaces.world.find(seed.WORKSPACE)["properties"]["privateLinkCount"] = 0
    found = surfaces.doctor_codes("gpu")

    assert "no-private-endpoint" in preview_codes(surfaces.preview_as_new("gpu", cluster(**PRIVATE)))
    assert "no-private-endpoint" in found


def test_a_compute_that_holds_a_taken_name_is_not_in_the_cost_before_the_change(surfaces):
    surfaces.outside.make("gpu", SIZE)

    (change,) = surfaces.report(surfaces.stack.write(cluster()).preview(fails=None))["changes"]

    assert change["cost"]["before"] is None


def test_a_create_that_a_policy_denies_fails_only_the_gate_for_that(surfaces):
    surfaces.outside.assign_policy("other-sizes", allowed_sizes("Standard_E16as_v4"))
    preview = surfaces.stack.write(cluster()).preview()

    assert not surfaces.report(preview)["failures"]
    assert failure_codes(surfaces.report(preview, "policy")) == ["gate-failed"]
