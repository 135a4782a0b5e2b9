"""Describes the previews' resources as steps, and has them reviewed against Azure as it is now. Nothing is written.

The lists of jobs and uses are retried for 15 seconds, and ARM's job list is searched for 30.

Removing a compute that a schedule uses is only a warning, because the schedule can change before `pulumi up`. Renaming
that compute is an error, unless the new one is created first.
"""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial

from ..arm.client import ArmClient
from ..arm.clients import Clients
from ..arm.deadline import Deadline, retry
from ..arm.login_settings import LoginSettings
from ..arm.parallel import read_all
from ..model import ids
from ..model.azure.computes import LiveCompute
from ..model.diagnostics import NOT_CHECKED, AmlComputeError, CannotCheck, Diagnostic, if_known
from ..model.planning.plan import IDENTITY_ARGUMENTS
from ..model.planning.secrets import redact_secrets
from ..model.planning.state import Inputs, ResourceMetadata, State, name_in_urn
from ..model.planning.step import Operation, Step
from ..model.values import UNKNOWN, is_known
from ..review.facts import Facts
from ..review.guard import GuardFacts, Loss
from ..review.losses import list_losses
from ..review.observe import observe
from ..review.registry import codes_about, review
from ..review.rules.guard import GUARD_TOPIC, read_guard_facts
from .access import OWN_ROLE_ASSIGNMENT, is_role_assignment
from .model import Finding
from .previews import Preview, Resource
from .steps import SECRET, StepState
from .undeclared_roles import list_identities_to_check

_LOGIN_TIMEOUT_SECONDS = 15
_OPERATIONS = {"create": Operation.CREATE, "replace": Operation.REPLACE, "delete": Operation.DELETE}


@dataclass(frozen=True)
class ReviewedResource:
    resource: Resource
    step: Step
    guard: GuardFacts | None
    """The step's gravest loss, with the jobs and uses. None if there is none, or if the compute could not be read."""
    diagnostics: list[Diagnostic]
    """What the review and the preview say about the resource."""


@dataclass(frozen=True)
class Review:
    facts: Facts
    read_at: datetime | None
    """None if Azure was not read."""
    resources: list[ReviewedResource]
    findings: list[Finding]


def review_previews(previews: Sequence[Preview], log: Callable[[str], None]) -> Review:
    """Log in from the environment if the previews need Azure. Return the review's findings and the previews' own."""
    resources = [resource for preview in previews for resource in preview.resources]
    roles = {step: preview.stack for preview in previews for step in _describe_role_assignments(preview)}
    arm = ArmClient.logged_in()
    read_at = arm.clock.now().replace(microsecond=0)
    needs_azure = resources or any(step.operation is not Operation.STAYS for step in roles)
    needs_azure = needs_azure or any(map(list_identities_to_check, previews))
    is_logged_in = bool(needs_azure) and _log_in(arm, log)
    facts = Facts(Clients(arm), None if is_logged_in else CannotCheck("the report could not log in to Azure"))

    types_to_be_written = {each for preview in previews for each in preview.types_to_be_written}
    declared = {(each.stack, each.new_id) for each in resources if each.new_id}
    steps = read_all(partial(_describe, facts, types_to_be_written, declared), resources)
    staying = {step: replace(step, operation=Operation.STAYS) for step in steps if step.operation is Operation.UPDATE}
    all_steps = [*steps, *staying.values(), *roles]
    found = {step: [each.diagnostic for each in findings] for step, findings in review(all_steps, facts).items()}

    reviewed = []
    for resource, step in zip(resources, steps, strict=True):
        guards = if_known(partial(_read_guards, step, facts)) or []
        diagnostics = _merge(found[step], resource.messages, guards)
        if step in staying:
            codes = {each.code for each in diagnostics}
            diagnostics += [each for each in found[staying[step]] if each.code not in codes]
        guard = next((each for each in guards if each.loss is not Loss.NODES or each.endangers_jobs), None)
        reviewed.append(ReviewedResource(resource, step, guard, diagnostics))
    findings = [
        Finding.about(it, each.resource.stack, each.resource.name) for each in reviewed for it in each.diagnostics
    ]
    findings += [
        Finding.about(it, roles[step], name_in_urn(step.resource.meta.urn)) for step in roles for it in found[step]
    ]
    return Review(facts, read_at if is_logged_in else None, reviewed, findings)


def _log_in(arm: ArmClient, log: Callable[[str], None]) -> bool:
    try:
        retry(arm.credentials.token, Deadline(arm.clock, _LOGIN_TIMEOUT_SECONDS))
    except AmlComputeError as error:
        # The error names tenants and accounts, so it goes to the log and not into the comment.
        message = f"warning: {error} The report was made without reading Azure."
        log(redact_secrets(message, LoginSettings(lambda key: None, os.environ).secrets))
        return False
    return True


def _describe(
    facts: Facts, types_to_be_written: Collection[str], declared: Collection[object], resource: Resource
) -> Step:
    old, old_inputs, new = resource.old, resource.old_inputs, resource.new
    if old:
        # Another stack that declares the compute does not keep it from being deleted, because it may deploy later.
        is_taken_over = resource.op == "delete" and (resource.stack, resource.old_id) in declared
        old = replace(old, meta=replace(old.meta, retain=resource.retain_on_delete or is_taken_over))
    if old_inputs:
        # Secret identities cannot be compared. The preview's own findings cover them.
        hidden = resource.secrets.intersection(IDENTITY_ARGUMENTS)
        old_inputs = replace(
            old_inputs, values={name: each for name, each in old_inputs.values.items() if name not in hidden}
        )
    step = Step(
        _OPERATIONS.get(resource.op, Operation.UPDATE),
        old_state=old,
        old_inputs=old_inputs,
        inputs=new,
        changes=[each for each in resource.planned_changes if not resource.is_hidden(each)],
        grants=None,
        is_preview=True,
        settings=resource.settings,
        has_pending_dependencies=resource.has_pending_dependencies,
        types_to_be_written=types_to_be_written,
        # A secret value looks like an unknown one here, but nothing may be assumed about it.
        declared_workspace=None if resource.secrets & {"workspace_id", "location"} else resource.declared_workspace,
        is_pending_delete=resource.is_pending_delete,
        is_deleted_with_another=resource.is_deleted_with_another,
    )
    if resource.compute_spec:
        try:
            live = _read_compute(facts, resource, old) if old else None
            holder = live if resource.old_id == resource.new_id else None
            if new and step.awaits_create and resource.old_id != resource.new_id and resource.new_id:
                holder = _read_compute(facts, resource, new)
            step = replace(step, live=live, name_holder=holder if step.awaits_create else None)
        except CannotCheck as error:
            step = replace(step, unread=error)
    return observe(step, facts)


def _read_compute(facts: Facts, resource: Resource, side: Inputs | State) -> LiveCompute | None:
    if not is_known(side.values["workspace_id"], side.values["compute_name"]):
        raise CannotCheck("the compute's id is secret", is_shared=False)
    return facts.compute(side.compute_id, confirm=side is not resource.new and resource.op != "same")


def _read_guards(step: Step, facts: Facts) -> list[GuardFacts]:
    return [read_guard_facts(step, facts, each) for each in list_losses(step)]


def _merge(own: list[Diagnostic], printed: list[Diagnostic], guards: list[GuardFacts]) -> list[Diagnostic]:
    """Return the review's findings, and those of the preview that the review neither repeats nor shows to be resolved.

    The preview may have had secret values, hidden inputs or a login that the report lacks, so its findings count.
    """
    guard_codes = codes_about(GUARD_TOPIC)
    is_incomplete = any(each.severity == "not checked" and each.code in guard_codes for each in own)
    has_read_jobs = not is_incomplete and any(each.loss is not Loss.NODES for each in guards)
    merged = list(own)
    for message in printed:
        own_kind = [each for each in own if each.code == message.code]
        if message.severity == "error":
            own_kind = [each for each in own_kind if each.severity == "error"]
        elif has_read_jobs and message.code in guard_codes:
            continue
        # One code stands for every check that could not run, so it does not show that two notices are the same.
        if message.code == NOT_CHECKED or len(own_kind) < sum(each.code == message.code for each in printed):
            merged.append(message)
    return merged


def _describe_role_assignments(preview: Preview) -> Iterator[Step]:
    """Yield the steps that no preview judges: a delete of this provider's, and a create of azure-native's."""
    for state in preview.external_grants:
        yield Step(Operation.STAYS, inputs=_read_role_assignment("", state))
    for step in filter(is_role_assignment, preview.other_steps):
        old, new = step.old_state, step.new_state
        if new and step.op != "delete":
            is_unchecked = step.op == "create" and new.type != OWN_ROLE_ASSIGNMENT
            yield Step(
                Operation.CREATE if is_unchecked else Operation.STAYS, inputs=_read_role_assignment(step.urn, new)
            )
        if old and step.op in ("delete", "replace") and old.type == OWN_ROLE_ASSIGNMENT and not old.retain_on_delete:
            inputs = _read_role_assignment(step.urn, old)
            yield Step(
                Operation.DELETE,
                old_state=State(inputs.values, inputs.meta),
                is_preview=True,
                settings=preview.settings,
                is_deleted_with_another=old.deleted_with in preview.deleted_urns,
            )


def _read_role_assignment(urn: str, state: StepState) -> Inputs:
    """A value that is secret or malformed counts as unknown. The second key of each pair is azure-native's."""

    def read(*keys: str, pattern: str = ".+") -> object:
        value = next((state.inputs[key] for key in keys if key in state.inputs), None)
        return value if isinstance(value, str) and value != SECRET and re.fullmatch(pattern, value) else UNKNOWN

    scope = read("scope", pattern=rf"/?{ids.SEGMENT}(/{ids.SEGMENT})*")
    workspace = ids.try_parse(state.inputs.get("workspace_id"), ids.WORKSPACE)
    values = {
        "workspace_id": str(workspace) if workspace else UNKNOWN,
        "scope": f"/{scope.lstrip('/')}" if isinstance(scope, str) else scope,
        "principal_id": read("principal_id", "principalid"),
        "role": read("role_definition_id", "roledefinitionid", "role"),
    }
    is_complete = is_known(values["scope"], values["principal_id"], values["role"])
    values["name"] = str(state.inputs.get("name", "")).lower() if is_complete else UNKNOWN
    return Inputs(values, ResourceMetadata("RoleAssignment", urn))
