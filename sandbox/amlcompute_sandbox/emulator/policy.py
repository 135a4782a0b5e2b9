"""Azure Policy for computes: assignments, the refusal of a write, and the route that checks a body in advance."""

import json
import re
import uuid
from typing import NamedTuple

from .cloud import Cloud
from .ids import is_below_subscription, is_within, name_of
from .messages import ApiError, Json, Request, Response, Routes, not_modelled
from .policy_conditions import COMPUTE_TYPE, evaluate
from .world import World

routes = Routes()

MANAGEMENT_GROUP = "/providers/Microsoft.Management/managementGroups/sandbox"
"""The only management group. It holds every subscription."""

_SCOPE_PATH = r"/subscriptions/[^/]+(?:/resourceGroups/[^/]+)?"
_CHECK_VERSIONS = ("2023-03-01", "2024-10-01")  # documented: both have `includeAuditEffect` and `effectDetails`.


class _Violation(NamedTuple):
    assignment: Json
    expressions: list[Json]


def assign(world: World, scope: str, name: str, condition: Json, effect: str, reason: str | None = None) -> Json:
    """Store a policy assignment, replacing any of that name and scope, and return it.

    `condition` is the rule's `if`, and `reason` is the assignment's non-compliance message. Raise a 501 if the scope,
    the effect or any part of the condition is not modelled.
    """
    if scope != MANAGEMENT_GROUP and not re.fullmatch(_SCOPE_PATH, scope, re.IGNORECASE):
        raise not_modelled(f"a policy assignment on {scope}")
    if effect not in ("Deny", "Audit"):
        raise not_modelled(f"the policy effect {effect}")
    evaluate(condition, {})
    assignment_id = f"{scope}/providers/Microsoft.Authorization/policyAssignments/{name}"
    definition_name = uuid.uuid5(uuid.NAMESPACE_URL, assignment_id)
    assignment = {
        "id": assignment_id,
        "definitionId": f"/providers/Microsoft.Authorization/policyDefinitions/{definition_name}",
        "scope": scope,
        "condition": condition,
        "effect": effect,
        "reason": reason,
    }
    world.policy_assignments[assignment_id.lower()] = assignment
    return assignment


def _find_violations(world: World, resource: Json, scopes: list[str], effects: list[str]) -> list[_Violation]:
    """Return what the resource violates, among the assignments with one of these effects at or above the scopes."""
    violations = []
    for assignment in world.policy_assignments.values():
        applies = any(is_within(scope, assignment["scope"]) for scope in scopes)
        if applies and assignment["effect"] in effects:
            evaluation = evaluate(assignment["condition"], resource)
            if evaluation.holds:
                violations.append(_Violation(assignment, evaluation.expressions))
    return violations


def enforce(world: World, compute_id: str, body: Json) -> None:
    """Raise ARM's 403 if a policy denies a write that gives the compute this body.

    documented: Azure Policy acts before Azure ML gets the request, so it sees none of Azure ML's defaults. Policies
    that modify a request act before those that deny it.
    """
    name = name_of(compute_id)
    resource = {**body, "type": COMPUTE_TYPE, "name": name, "tags": {**world.policy_tags, **(body.get("tags") or {})}}
    if world.policy_disables_local_auth:
        resource["properties"] = {**(body.get("properties") or {}), "disableLocalAuth": True}
    if violations := _find_violations(world, resource, [compute_id, MANAGEMENT_GROUP], ["Deny"]):
        raise _refusal(name, violations)


def _refusal(name: str, violations: list[_Violation]) -> ApiError:
    """documented: the error's shape, and that its message names the policies only if none of them gives a reason."""
    assignments = [violation.assignment for violation in violations]
    if reasons := [f"'{assignment['reason']}'" for assignment in assignments if assignment["reason"]]:
        detail = f"Reasons: {','.join(reasons)}. See error details for policy resource IDs."
    else:
        identifiers = json.dumps([_render_identifiers(each) for each in assignments], separators=(",", ":"))
        detail = f"Policy identifiers: '{identifiers}'."
    error = ApiError(403, "RequestDisallowedByPolicy", f"Resource '{name}' was disallowed by policy. {detail}")
    error.response.body["error"]["target"] = name
    error.response.body["error"]["additionalInfo"] = [_render_violation(violation) for violation in violations]
    return error


def _render_identifiers(assignment: Json) -> Json:
    name = name_of(assignment["id"])
    return {
        "policyAssignment": {"name": name, "id": assignment["id"]},
        "policyDefinition": {"name": name, "id": assignment["definitionId"]},
    }


def _render_violation(violation: _Violation) -> Json:
    """documented: an error spells `Field` and `NotIn` with a capital, which the check's specification does not."""
    assignment = violation.assignment
    name = name_of(assignment["id"])
    expressions = [
        {**each, "expressionKind": "Field", "operator": each["operator"][0].upper() + each["operator"][1:]}
        for each in violation.expressions
    ]
    info = {
        "evaluationDetails": _render_details(assignment, expressions),
        "policyDefinitionId": assignment["definitionId"],
        "policyDefinitionName": name_of(assignment["definitionId"]),
        "policyDefinitionDisplayName": name,
        "policyDefinitionEffect": assignment["effect"],
        "policyAssignmentId": assignment["id"],
        "policyAssignmentName": name,
        "policyAssignmentDisplayName": name,
        "policyAssignmentScope": assignment["scope"],
        "policyAssignmentParameters": {},
    }
    return {"type": "PolicyViolation", "info": info}


def _render_details(assignment: Json, expressions: list[Json]) -> Json:
    """assumed: `reason` is the assignment's non-compliance message, and is left out if there is none."""
    details: Json = {"evaluatedExpressions": expressions}
    if assignment["reason"]:
        details["reason"] = assignment["reason"]
    return details


@routes.on("POST", rf"(?P<scope>{_SCOPE_PATH})/providers/Microsoft\.PolicyInsights/checkPolicyRestrictions")
def check_restrictions(cloud: Cloud, request: Request, scope: str) -> Response:
    """List the policies that a compute's body would violate.

    documented: the request, the response, and that Reader may send it. The Azure Developer CLI's team reports that
    the assignments of a management group are left out, although they deny a write.

    assumed:
    - The request counts against the limit on writes.
    - A field that the content lacks is evaluated as missing, and not as unknown.
    - Policies that modify a request are not applied first, so the check can report a denial that a write escapes.
    - On a subscription, the assignments of its resource groups are left out, whatever `resourceDetails.scope` says.
    - The workspace need not exist.
    """
    if request.query["api-version"] not in _CHECK_VERSIONS:
        raise not_modelled(f"checkPolicyRestrictions in version {request.query['api-version']}")
    if is_below_subscription(scope):
        cloud.world.require(scope)
    effects = ["Deny", "Audit"] if request.body.get("includeAuditEffect") else ["Deny"]
    violations = _find_violations(cloud.world, _read_content(request.body, scope), [scope], effects)
    evaluations = [_render_evaluation(violation) for violation in violations]
    return Response(200, {"fieldRestrictions": [], "contentEvaluationResult": {"policyEvaluations": evaluations}})


def _read_content(body: Json, scope: str) -> Json:
    """Return the resource that a check asks about. Raise if the request is invalid or not modelled."""
    details = body.get("resourceDetails") or {}
    if "resourceContent" not in details:  # documented: it is required. assumed: the code.
        raise ApiError(400, "InvalidCheckRestrictionsRequest", "The request must have resourceDetails.resourceContent.")
    content: Json = details["resourceContent"]
    if body.get("pendingFields"):
        raise not_modelled("pendingFields in a policy check")
    if content.get("type", "").lower() != COMPUTE_TYPE.lower():
        raise not_modelled("a policy check of anything but a compute")
    if not is_within(details.get("scope") or scope, scope):
        raise not_modelled(f"a policy check of a resource outside {scope}")
    return content


def _render_evaluation(violation: _Violation) -> Json:
    assignment = violation.assignment
    return {
        "policyInfo": {"policyDefinitionId": assignment["definitionId"], "policyAssignmentId": assignment["id"]},
        "evaluationResult": "NonCompliant",
        "evaluationDetails": _render_details(assignment, violation.expressions),
        "effectDetails": {"policyEffect": assignment["effect"]},
    }
