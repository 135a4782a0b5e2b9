"""The preview asks Azure Policy, so that a denial is known before the old compute is gone."""

import pytest
from pulumi.output import UNKNOWN

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.review.facts import POLICY_QUESTIONS
from support.driver import refused
from support.outside import allowed_sizes, no_public_address, required_tag

SMALL = "Standard_D8ds_v5"
LARGE = "Standard_E16as_v4"


def questions(bench):
    return [each for each in bench.azure.arm_requests if each.path.endswith("/checkPolicyRestrictions")]


def test_a_denial_warns_for_a_create_and_names_the_assignment_and_the_reason(bench):
    bench.outside.assign_policy("small-sizes", allowed_sizes(SMALL), reason="Finance allows small sizes only.")

    assert bench.gpu.preview(vm_size=LARGE) == "create"

    message = bench.gpu.message("policy-denied")
    assert all(each in message for each in ("'small-sizes'", "Finance allows small sizes only.", SMALL))
    assert "[would-fail]" not in message
    with refused("azure-refused", "RequestDisallowedByPolicy", "exemption"):
        bench.gpu.up(vm_size=LARGE)


@pytest.mark.parametrize("command", ["preview", "up"])
def test_a_denial_stops_a_replacement_and_the_old_cluster_stays(bench, command):
    bench.gpu.up(vm_size=SMALL)
    bench.outside.assign_policy("small-sizes", allowed_sizes(SMALL))

    with refused("policy-denied", "small-sizes"):
        getattr(bench.gpu, command)(vm_size=LARGE)

    assert bench.outside.names() == {"gpu"}


def test_an_audit_and_a_compliant_compute_give_no_finding(bench):
    bench.outside.assign_policy("audit", no_public_address(), effect="Audit")
    bench.outside.assign_policy("small-sizes", allowed_sizes(SMALL))

    bench.gpu.preview(vm_size=SMALL)

    assert (len(questions(bench)), bench.gpu.codes) == (1, [])


def test_an_update_that_drops_a_required_tag_is_warned_of(bench):
    bench.gpu.up(vm_size=SMALL, tags={"owner": "vision"})
    bench.outside.assign_policy("tagged", required_tag("owner"))

    assert bench.gpu.preview(vm_size=SMALL) == "update"

    assert bench.gpu.codes == ["policy-denied"]


def test_a_tag_that_the_replacement_keeps_counts(bench):
    bench.gpu.up(vm_size=SMALL)
    bench.outside.record("gpu")["tags"]["owner"] = "added in the portal"
    bench.outside.assign_policy("tagged", required_tag("owner"))

    assert bench.gpu.converge(vm_size=LARGE) == "replace"
    assert "policy-denied" not in bench.gpu.codes


def test_no_secret_is_sent_and_a_verdict_that_needs_one_is_not_believed(bench):
    bench.outside.assign_policy("tagged", required_tag("owner"))
    bench.outside.assign_policy("large-sizes", allowed_sizes(LARGE))
    bench.gpu.options = {"secrets": ["tags"]}

    bench.gpu.preview(vm_size=SMALL, tags={"owner": "hunter2"}, admin_username="op", admin_user_password="hunter2-Long")

    (question,) = questions(bench)
    assert "hunter2" not in str(question.body)
    assert "large-sizes" in bench.gpu.message("policy-denied")
    assert "tagged" in bench.gpu.message("not-checked")


def test_a_verdict_that_needs_an_unknown_value_is_not_believed(bench):
    bench.outside.assign_policy("small-sizes", allowed_sizes(SMALL))

    bench.gpu.preview(vm_size=UNKNOWN)

    assert set(bench.gpu.codes) == {"not-checked"}
    assert "small-sizes" in bench.gpu.said


def test_a_refused_question_is_not_checked_and_stops_nothing(bench):
    bench.gpu.up(vm_size=SMALL)
    bench.azure.faults.append(Fault("403", path="checkPolicyRestrictions", times=None))

    assert bench.gpu.up(vm_size=LARGE) == "replace"
    assert "Azure Policy" in bench.gpu.message("not-checked")


def test_a_real_create_and_an_unchanged_compute_ask_nothing(bench):
    bench.gpu.converge(vm_size=SMALL)

    assert questions(bench) == []


def test_a_fleet_asks_a_bounded_number_of_questions_but_always_about_a_replacement(bench):
    bench.gpu.up(vm_size=SMALL, max_nodes=1)
    bench.outside.assign_policy("small-sizes", allowed_sizes(SMALL))
    host = bench.gpu.new_host()

    def preview(name, **arguments):
        driver = bench.driver(name)
        driver.plan(host, {"vm_size": LARGE, "max_nodes": 1, **arguments}, preview=True, replace=False)

    for number in range(POLICY_QUESTIONS + 10):
        preview(f"same-{number}x")
    preview("different", tags={"team": "speech"})

    assert len(questions(bench)) == POLICY_QUESTIONS
    assert bench.gpu.codes.count("policy-denied") == POLICY_QUESTIONS + 10
    assert str(POLICY_QUESTIONS) in bench.gpu.message("not-checked")
    with refused("policy-denied"):
        bench.gpu.plan(host, {"vm_size": LARGE, "max_nodes": 2}, preview=True, replace=False)


def test_the_question_has_the_documented_form(bench):
    bench.gpu.preview(vm_size=SMALL)

    details = questions(bench)[0].body["resourceDetails"]
    assert details["scope"] == seed.WORKSPACE
    assert (details["resourceContent"]["name"], details["resourceContent"]["location"]) == ("gpu", seed.REGION)
