"""Asks Azure Policy whether it would deny the compute."""

import re

from ...model.azure.responses import AzureModel, at, parse_response
from ...model.diagnostics import CannotCheck, Diagnostic, join_with_and
from ...model.ids import name_of
from ...model.planning.live_settings import kept_values
from ...model.planning.plan import merge_tags
from ...model.planning.secrets import SECRET_FROM_AZURE, is_secret
from ...model.planning.step import Operation, Step
from ...model.planning.wire import api_version_for, from_wire, to_wire
from ...model.values import Values, drop_none, is_known
from ..facts import Facts
from ..registry import WRITE_OR_EXISTS, Outcomes, rule

POLICY_DENIED = "policy-denied"


class _Expression(AzureModel):
    expression: str = ""
    """The field as the policy names it."""
    path: str = ""
    operator: str = ""
    target_value: object = None

    def __str__(self) -> str:
        target = self.target_value
        values = ", ".join(map(str, target)) if isinstance(target, list) else target
        return f"{(self.path or self.expression).replace('properties.', '')} {self.operator} ({values})"


class _Evaluation(AzureModel):
    assignment_id: str = at("policyInfo.policyAssignmentId", "")
    evaluation_result: str = ""
    effect: str = at("effectDetails.policyEffect", "Deny")
    reason: str = at("evaluationDetails.reason", "")
    expressions: tuple[_Expression, ...] = at("evaluationDetails.evaluatedExpressions", ())


class _Restrictions(AzureModel):
    evaluations: tuple[_Evaluation, ...] = at("contentEvaluationResult.policyEvaluations", ())


def _is_worth_asking(step: Step) -> bool:
    """In a real run that deletes nothing first, Azure's own refusal is as good. Only a cluster's update is a PUT."""
    if step.operation is Operation.UPDATE and not (step.changes and step.spec.supports_put_update):
        return False
    return step.is_preview or step.exists or step.deletes_first


@rule("Azure Policy", POLICY_DENIED, on=WRITE_OR_EXISTS - {Operation.ADOPT}, only_if=_is_worth_asking)
def check_policy(step: Step, facts: Facts) -> Outcomes:
    """No policy may deny the compute. A denial is not certain, because Azure may not allow for exemptions here.

    A denial that may depend on a secret or unknown value is reported as not checked.
    """
    location = facts.workspace(step.machines.workspace_id).location
    if "compute_name" in step.resource.meta.secrets or not is_known(step.resource.values["compute_name"]):
        raise CannotCheck("compute_name is secret or not known yet", is_shared=False)
    values = _values_to_be_written(step)
    secrets = {*step.resource.meta.secrets, *SECRET_FROM_AZURE}
    withheld = [name for name, value in values.items() if is_secret(name, secrets) or not is_known(value)]
    sent = {name: value for name, value in values.items() if name not in withheld}
    body = to_wire(step.spec, sent, location)
    answer = facts.policy_restrictions(
        step.resource.compute_id, body, api_version_for(step.spec, sent), step.deletes_first
    )
    for evaluation in parse_response(_Restrictions, answer, "the restrictions of Azure Policy").evaluations:
        if evaluation.effect.lower() != "deny" or evaluation.evaluation_result.lower() == "compliant":
            continue
        policy = f"the policy assignment {name_of(evaluation.assignment_id)!r}"
        if evaluation.evaluation_result.lower() != "noncompliant":
            yield CannotCheck(f"Azure could not evaluate {policy} ({evaluation.evaluation_result})")
        elif unseen := [name for name in withheld if _may_depend_on(evaluation, step.spec.arguments()[name].path)]:
            reason = f"{policy} may read {join_with_and(unseen)}, where a value is secret or not known yet"
            yield CannotCheck(reason, is_shared=False)
        else:
            yield _describe_denial(step, evaluation, policy)


def _values_to_be_written(step: Step) -> Values:
    """An update and a replacement both keep the old compute's tags and settings that the program does not declare."""
    values = step.machines.values
    if not step.own_compute or not step.old_state:
        return values
    live = from_wire(step.spec, step.own_compute)
    old_tags, new_tags = step.old_state.values.get("tags"), step.resource.values.get("tags")
    tags = new_tags
    if is_known(old_tags, new_tags):
        tags = {**(merge_tags(live.get("tags"), old_tags, new_tags) or {}), **(new_tags or {})}
    return drop_none({**kept_values(step.spec, values, live), **values, "tags": tags})


def _may_depend_on(evaluation: _Evaluation, arm_path: str | None) -> bool:
    """Return whether the verdict may rest on the value at this path of the body."""
    if arm_path is None:
        return False
    key = arm_path.replace("properties.", "").partition(".")[0]
    fields = [f"{each.expression} {each.path}" for each in evaluation.expressions]
    return not fields or any(re.search(rf"\b{key}\b", each, re.IGNORECASE) for each in fields)


def _describe_denial(step: Step, evaluation: _Evaluation, policy: str) -> Diagnostic:
    verb = "would deny an update or a replacement of" if step.exists else "is likely to deny this change to"
    cause = f"Azure Policy {verb} the {step.spec.noun}, because of {policy}."
    if evaluation.reason:
        cause += f" {evaluation.reason.rstrip('.')}."
    if conditions := [str(each) for each in evaluation.expressions if each.expression.lower() != "type"]:
        cause += f" The policy's condition matched: {'; '.join(conditions)}."
    remedy = f"Change the arguments to comply, or ask the owner of {evaluation.assignment_id} for an exemption."
    return Diagnostic("error" if step.deletes_first else "warning", POLICY_DENIED, cause, remedy)
