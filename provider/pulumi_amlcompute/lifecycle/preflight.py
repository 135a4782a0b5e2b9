"""Runs the preflight rules on what is created, replaced or grown."""

from dataclasses import replace

from ..model.diagnostics import AmlComputeError, Diagnostic, bulleted
from ..model.planning.state import Inputs
from ..model.schema.attached import api_version_of
from ..model.schema.compute import ComputeSpec
from ..model.values import UNKNOWN, Values, is_known
from ..preflight.context import grows
from ..preflight.facts import ComputeDemand, Unavailable
from ..preflight.reader import PreflightReader
from ..preflight.rules.attachment import Attachment, attachment_findings
from ..preflight.runner import run_preflight_rules
from .inputs import workspace_of
from .session import Call


def count_in(call: Call[ComputeSpec], declared: Inputs) -> None:
    """Let a compute that is in state count toward what the run promises. This makes no request."""
    if "location" in declared.values and declared.has_known_id:
        footprint = ComputeDemand.from_inputs(call.spec, declared.values)
        call.session.ledger.planned[footprint.key] = footprint


def preflight(call: Call[ComputeSpec], declared: Inputs, before: Values | None, creates: bool) -> None:
    """Report the findings, and raise for errors. `before` is what is replaced or changed. Only growth is checked."""
    session, spec = call.session, call.spec
    if session.settings.preflight == "off":
        return
    if "resource_id" in spec.arguments():
        if creates:
            _preflight_attachment(call, declared, replaces=before is not None)
        return
    if (
        not creates
        and before
        and not grows(*(ComputeDemand.from_inputs(spec, each) for each in (before, declared.values)))
    ):
        return
    workspace = workspace_of(call, declared.values)
    where = {"location": workspace.location if workspace else UNKNOWN}
    new = ComputeDemand.from_inputs(spec, {**where, **declared.values}, declared.meta.urn)
    old = ComputeDemand.from_inputs(spec, {**where, **before}) if before else None
    survey = session.survey
    if workspace:
        survey.remember_workspace(declared.values["workspace_id"], workspace)
    today = session.arm.clock.now().date()
    case = session.ledger.case(new, old, creates, survey.facts(new), today, call.has_pending_dependencies)
    findings, replaces = run_preflight_rules(case), creates and old is not None
    if not call.preview and _fatal(call, findings, replaces):
        # This run may have provided what was missing since the facts were read.
        session.survey = PreflightReader(session.computes)
        findings = run_preflight_rules(replace(case, facts=session.survey.facts(new), slots_planned=0))
    fatal = _fatal(call, findings, replaces)
    _tell(call, session.ledger.take_unreported(new, (each for each in findings if each not in fatal)), fatal, replaces)


def _preflight_attachment(call: Call[ComputeSpec], declared: Inputs, replaces: bool) -> None:
    resource_id, arm = declared.values["resource_id"], call.session.arm
    exists: bool | Unavailable = Unavailable("resource_id is not known yet")
    if is_known(resource_id):
        exists = PreflightReader(call.session.computes).read(
            f"the resource {resource_id.rpartition('/')[2]}",
            resource_id,
            lambda deadline: arm.find(resource_id, deadline, api_version_of(resource_id)) is not None,
        )
    findings = attachment_findings(Attachment(resource_id, exists, call.has_pending_dependencies))
    fatal = _fatal(call, findings, replaces)
    _tell(call, [each for each in findings if each not in fatal], fatal, replaces)


def _tell(call: Call[ComputeSpec], warnings: list[Diagnostic], fatal: list[Diagnostic], replaces: bool) -> None:
    for finding in warnings:
        call.reporter.warn(finding.as_warning())
    if fatal:
        kept = f", and the old {call.spec.noun} was not deleted" if replaces else ""
        advice = "If this is wrong, run with AMLCOMPUTE_PREFLIGHT=warn."
        raise AmlComputeError(f"{bulleted(f'preflight found that Azure would refuse it{kept}:', fatal)}\n{advice}")


def _fatal(call: Call[ComputeSpec], findings: list[Diagnostic], replaces: bool) -> list[Diagnostic]:
    if call.session.settings.preflight != "error":
        return []
    # A real run has finished all that the compute depends on, and is about to delete the old one.
    last_chance = replaces and not call.preview
    return [each for each in findings if each.severity == "error" or (each.blocks_replacement and last_chance)]
