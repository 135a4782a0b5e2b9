"""The emulator's Azure Policy: the conditions, the refusal of a write, and the check in advance."""

import json
from pathlib import Path

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.policy import MANAGEMENT_GROUP
from amlcompute_sandbox.emulator.policy_conditions import COMPUTE_TYPE, evaluate
from amlcompute_sandbox.emulator.world import World
from amlcompute_sandbox.errors import SandboxError
from pulumi_amlcompute.arm.deadline import Deadline
from pulumi_amlcompute.arm.errors import ArmError
from support.loopback import client_for
from support.outside import allowed_regions, allowed_sizes, no_public_address, required_tag

SUBSCRIPTION = f"/subscriptions/{seed.SUBSCRIPTION}"
CHECK = "providers/Microsoft.PolicyInsights/checkPolicyRestrictions"
SIZE = f"{COMPUTE_TYPE}/vmSize"
SUBNET = f"{COMPUTE_TYPE}/subnet.id"
LOCAL_AUTH = f"{COMPUTE_TYPE}/disableLocalAuth"
TRUE = {"field": "name", "equals": "gpu"}
FALSE = {"field": "name", "equals": "cpu"}
CLUSTER = {
    "type": COMPUTE_TYPE,
    "name": "gpu",
    "location": "eastus",
    "tags": {"Team": "vision"},
    "properties": {"disableLocalAuth": False, "properties": {"vmSize": "Standard_NC6", "subnet": None}},
}


@pytest.fixture
def outside(bench):
    return bench.outside


@pytest.fixture
def send(bench):
    """Send a request that Azure refuses, and return the status and the error."""
    arm = client_for(bench.azure, bench.clock)

    def refused(method, target, body):
        with pytest.raises(ArmError):
            arm.send(method, target, Deadline(bench.clock, 60), body)
        status, _, content = bench.azure.handle(bench.azure.requests[-1])
        return status, json.loads(content)["error"]

    return refused


def violated(outside, **options):
    evaluations = outside.check_policy("gpu", outside.cluster_body(), **options)
    return [each["policyInfo"]["policyAssignmentId"] for each in evaluations]


@pytest.mark.parametrize(
    ("condition", "holds"),
    [
        ({"field": "type", "equals": COMPUTE_TYPE.lower()}, True),
        ({"field": "location", "in": ["East US"]}, True),
        ({"field": "location", "notIn": ["East US"]}, False),
        ({"field": SIZE.upper(), "like": "standard_nc*"}, True),
        ({"field": SIZE, "like": "Standard_NC."}, False),
        ({"field": SIZE, "notLike": "*_NC6"}, False),
        ({"field": "tags['team']", "equals": "Vision"}, True),
        ({"field": "tags[team]", "exists": "true"}, True),
        ({"field": SUBNET, "exists": False}, True),
        ({"field": SUBNET, "like": "*"}, False),
        ({"field": SUBNET, "notEquals": "none"}, True),
        ({"field": LOCAL_AUTH, "exists": True}, True),
        ({"field": LOCAL_AUTH, "notEquals": True}, True),
        ({"field": LOCAL_AUTH, "equals": "false"}, True),
        ({"allOf": [TRUE, FALSE]}, False),
        ({"allOf": [TRUE, {"not": FALSE}]}, True),
        ({"anyOf": [FALSE, TRUE]}, True),
        ({"anyOf": [FALSE, {"not": TRUE}]}, False),
    ],
)
def test_a_condition_is_evaluated(condition, holds):
    assert evaluate(condition, CLUSTER).holds is holds


def test_only_the_deciding_comparisons_are_reported_each_with_its_own_result():
    expressions = evaluate({"allOf": [{"anyOf": [FALSE, TRUE]}, {"not": FALSE}]}, CLUSTER).expressions

    assert [(each["targetValue"], each["result"]) for each in expressions] == [("gpu", "True"), ("cpu", "False")]


@pytest.mark.parametrize(
    "arguments",
    [
        {"condition": {"field": "name", "match": "gpu#"}},
        {"condition": {"field": f"{COMPUTE_TYPE}/unknown", "equals": "x"}},
        {"condition": {"field": "name", "equals": "[parameters('name')]"}},
        {"condition": {"field": "name", "in": "gpu"}},
        {"condition": {"field": "name", "like": "*gpu*"}},
        {"condition": {"field": "name", "exists": "maybe"}},
        {"condition": {"allOf": [FALSE, {"value": "x", "equals": "x"}]}},
        {"condition": TRUE, "effect": "Modify"},
        {"condition": TRUE, "scope": seed.WORKSPACE},
    ],
)
def test_a_policy_that_is_not_modelled_cannot_be_assigned(bench, arguments):
    with pytest.raises(SandboxError):
        bench.outside.assign_policy("odd", **arguments)

    assert not bench.world.policy_assignments


@pytest.mark.parametrize(
    ("forbidding", "allowing", "path"),
    [
        (allowed_sizes("Standard_DS2_v2"), allowed_sizes("STANDARD_DS3_V2"), "properties.properties.vmSize"),
        (allowed_regions("westeurope"), allowed_regions("westeurope", "eastus"), "location"),
        (required_tag("owner"), required_tag("team"), "tags[owner]"),
        (no_public_address(), {"not": no_public_address()}, "properties.properties.enableNodePublicIp"),
    ],
)
def test_the_check_and_the_write_agree(outside, send, forbidding, allowing, path):
    body = outside.cluster_body(tags={"team": "vision"})
    assignment_id = outside.assign_policy("rule", forbidding)

    (evaluation,) = outside.check_policy("gpu", body)
    status, error = send("PUT", outside.id("gpu"), body)

    assert evaluation["evaluationDetails"]["evaluatedExpressions"][-1]["path"] == path
    assert (status, error["code"], error["target"]) == (403, "RequestDisallowedByPolicy", "gpu")
    assert assignment_id in error["message"]
    assert not outside.names()

    outside.assign_policy("rule", allowing)

    assert outside.check_policy("gpu", body) == []
    assert outside.write("PUT", "gpu", body)


def test_a_cluster_without_public_addresses_passes_that_policy(outside):
    outside.assign_policy("private", no_public_address())

    assert outside.check_policy("gpu", outside.cluster_body(enableNodePublicIp=False)) == []


@pytest.mark.parametrize("version", ["2023-03-01", "2024-10-01"])
def test_the_check_gives_the_documented_details(outside, version):
    assignment_id = outside.assign_policy("tagged", required_tag("owner"), reason="Name an owner.")

    (evaluation,) = outside.check_policy("gpu", outside.cluster_body(), api=version)

    assert "/policyDefinitions/" in evaluation["policyInfo"].pop("policyDefinitionId")
    expression = {"expression": "tags[owner]", "path": "tags[owner]", "operator": "exists", "targetValue": "false"}
    assert evaluation == {
        "policyInfo": {"policyAssignmentId": assignment_id},
        "evaluationResult": "NonCompliant",
        "evaluationDetails": {
            "evaluatedExpressions": [{"result": "True", "expressionKind": "field", **expression}],
            "reason": "Name an owner.",
        },
        "effectDetails": {"policyEffect": "Deny"},
    }


def test_a_refusal_lists_every_policy_that_denies(outside, send):
    first = outside.assign_policy("regions", allowed_regions("westeurope"), reason="Stay in Europe.")
    second = outside.assign_policy("tagged", required_tag("owner"), scope=SUBSCRIPTION)
    outside.assign_policy("watched", TRUE, "Audit")

    _, error = send("PUT", outside.id("gpu"), outside.cluster_body())

    assert "Stay in Europe." in error["message"]
    violations = [(each["type"], each["info"]["policyAssignmentId"]) for each in error["additionalInfo"]]
    assert violations == [("PolicyViolation", first), ("PolicyViolation", second)]
    (expression,) = error["additionalInfo"][0]["info"]["evaluationDetails"]["evaluatedExpressions"]
    assert (expression["operator"], expression["expressionValue"]) == ("NotIn", "eastus")


def test_an_audit_is_listed_on_request_and_refuses_nothing(outside):
    assignment_id = outside.assign_policy("watched", TRUE, "Audit")

    assert violated(outside) == []
    assert violated(outside, includeAuditEffect=True) == [assignment_id]
    assert outside.make("gpu")


def test_the_check_sees_the_assignments_at_and_above_its_scope(outside):
    on_subscription = outside.assign_policy("wide", TRUE, scope=SUBSCRIPTION)
    on_group = outside.assign_policy("narrow", TRUE)
    outside.assign_policy("beside", TRUE, scope=seed.GROUP[:-1])

    assert violated(outside) == [on_subscription, on_group]
    assert violated(outside, scope=SUBSCRIPTION) == [on_subscription]


def test_a_management_group_denies_what_the_check_does_not_see(outside, send):
    outside.assign_policy("inherited", TRUE, scope=MANAGEMENT_GROUP)

    assert violated(outside) == []
    assert send("PUT", outside.id("gpu"), outside.cluster_body())[0] == 403


def test_a_write_escapes_a_denial_that_another_policy_repairs(bench, outside):
    bench.world.policy_tags = {"owner": "platform"}
    bench.world.policy_disables_local_auth = True
    outside.assign_policy("tagged", required_tag("owner"))
    outside.assign_policy("keyless", {"field": LOCAL_AUTH, "notEquals": True})
    body = outside.cluster_body()
    body["properties"]["disableLocalAuth"] = False

    assert len(outside.check_policy("gpu", body)) == 2
    assert outside.write("PUT", "gpu", body)


def test_an_older_cluster_that_is_denied_cannot_be_updated_but_can_be_deleted(outside, send):
    before = outside.make("gpu")
    outside.assign_policy("sizes", allowed_sizes(outside.other_size))
    patch = {"properties": {"properties": {"scaleSettings": {"maxNodeCount": 1}}}}

    assert send("PUT", outside.id("gpu"), outside.cluster_body(max_nodes=1))[0] == 403
    assert send("PATCH", outside.id("gpu"), patch)[0] == 403
    assert outside.get("gpu") == before
    outside.delete("gpu")
    assert not outside.names()


@pytest.mark.parametrize(
    ("scope", "version", "body", "status"),
    [
        (f"{seed.GROUP}-missing", "2024-10-01", {"resourceDetails": {"resourceContent": CLUSTER}}, 404),
        (seed.GROUP, "2024-10-01", {}, 400),
        (seed.GROUP, "2025-06-01", {"resourceDetails": {"resourceContent": CLUSTER}}, 501),
        (seed.GROUP, "2024-10-01", {"resourceDetails": {"resourceContent": {}}}, 501),
        (seed.GROUP, "2024-10-01", {"resourceDetails": {"resourceContent": CLUSTER, "scope": SUBSCRIPTION}}, 501),
        (seed.GROUP, "2024-10-01", {"resourceDetails": {"resourceContent": CLUSTER}, "pendingFields": [{}]}, 501),
    ],
)
def test_a_check_that_is_invalid_or_not_modelled_is_refused(send, scope, version, body, status):
    assert send("POST", f"{scope}/{CHECK}?api-version={version}", body)[0] == status


def test_the_check_counts_as_a_write(bench):
    bench.azure.cloud.rate_limits = True
    arm = client_for(bench.azure, bench.clock)
    body = {"resourceDetails": {"resourceContent": CLUSTER}}

    response = arm.send("POST", f"{seed.GROUP}/{CHECK}", Deadline(bench.clock, 60), body, "2024-10-01")

    assert response.headers["x-ms-ratelimit-remaining-subscription-writes"] == "199"


def test_assignments_are_saved_and_a_world_from_the_first_release_has_none(bench, tmp_path):
    assignment_id = bench.outside.assign_policy("private", no_public_address())
    saved = tmp_path / "world.json"
    saved.write_text(bench.world.dumps())

    assert World.load(saved).policy_assignments[assignment_id.lower()]["condition"] == no_public_address()
    assert World.load(Path(__file__).with_name("world-v1.json")).policy_assignments == {}
