"""Runs the preflight rules on a compute that is created, replaced or scaled up, and reports what they find."""

from dataclasses import replace
from typing import Any

from ..model.azure.responses import AzureModel
from ..model.diagnostics import AmlComputeError, Diagnostic
from ..model.planning.state import Inputs
from ..model.schema.attached import api_version_of
from ..model.schema.compute import ComputeSpec
from ..model.values import UNKNOWN, Values, is_known
from ..preflight.context import RuleContext, grows
from ..preflight.evaluation import Unavailable
from ..preflight.facts import ComputeDemand
from ..preflight.reader import PreflightReader
from ..preflight.rules.attachment import check_attachment
from ..preflight.runner import run_preflight_rules
from .inputs import find_workspace
from .session import Call


def count_toward_quota(call: Call[ComputeSpec], inputs: Inputs) -> None:
    """Count a cluster that is in state when the rules add up the program's demand. This makes no request."""
    if "location" in inputs.values and inputs.has_known_id:
        call.session.planned_computes.add_existing(ComputeDemand.from_inputs(call.spec, inputs.values))


def run_preflight(call: Call[ComputeSpec], inputs: Inputs, old: Values | None, creates: bool) -> None:
    """Report warnings and raise for errors. `old` holds the values of the compute that is replaced or updated."""
    if call.session.settings.preflight == "off":
        return
    replaces = creates and old is not None
    if "resource_id" in call.spec.arguments():
        findings = _check_attachment(call, inputs.values["resource_id"]) if creates else []
    else:
        findings = _check_machines(call, inputs, old, creates)
    report_findings(call, findings, replaces)


def report_findings(call: Call[Any], findings: list[Diagnostic], replaces: bool = False) -> None:
    """Raise for the findings that stop the run under the `preflight` setting, and show the others as warnings."""
    fatal = _fatal_findings(call, findings, replaces)
    call.report(*(each for each in findings if each not in fatal))
    if fatal:
        outcome = f", so the old {call.spec.noun} was not deleted" if replaces else ""
        raise AmlComputeError(
            f"The preflight checks found that Azure would refuse this change{outcome}:",
            "If a check is wrong, run with AMLCOMPUTE_PREFLIGHT=warn.",
            code="preflight-failed",
            details=fatal,
        )


def _fatal_findings(call: Call[Any], findings: list[Diagnostic], replaces: bool) -> list[Diagnostic]:
    if call.session.settings.preflight != "error":
        return []
    # A real run has by now created all that the compute depends on, so what is still missing will stay missing.
    about_to_delete = replaces and not call.preview
    return [each for each in findings if each.severity == "error" or (each.blocks_replacement and about_to_delete)]


def _check_machines(
    call: Call[ComputeSpec], inputs: Inputs, old_values: Values | None, creates: bool
) -> list[Diagnostic]:
    """Return the findings for a cluster or an instance, without the warnings that this run has shown already."""
    session = call.session
    spec = call.spec
    if old_values and not creates and not _scales_up(spec, old_values, inputs.values):
        return []
    default_location: Values = {"location": UNKNOWN}
    if workspace := find_workspace(call, inputs.values):
        default_location["location"] = workspace.location
        session.preflight_reader.remember_workspace(inputs.values["workspace_id"], workspace)
    new = ComputeDemand.from_inputs(spec, {**default_location, **inputs.values}, inputs.meta.urn)
    old = ComputeDemand.from_inputs(spec, {**default_location, **old_values}) if old_values else None
    facts = session.preflight_reader.facts(new)
    today = session.arm.clock.now().date()
    context = RuleContext(new, facts, today, creates, old, has_pending_dependencies=call.has_pending_dependencies)
    context = session.planned_computes.add(context)
    findings = run_preflight_rules(context)
    replaces = creates and old is not None
    if not call.preview and _fatal_findings(call, findings, replaces):
        # This run may have created what was missing since the facts were read, so read them again before failing.
        session.forget_preflight_facts()
        findings = run_preflight_rules(
            replace(context, facts=session.preflight_reader.facts(new), computes_added_earlier=0)
        )
    fatal = _fatal_findings(call, findings, replaces)
    return [*session.planned_computes.take_unreported(new, (each for each in findings if each not in fatal)), *fatal]


def _scales_up(spec: type[ComputeSpec], old: Values, new: Values) -> bool:
    return grows(ComputeDemand.from_inputs(spec, old), ComputeDemand.from_inputs(spec, new))


def _check_attachment(call: Call[ComputeSpec], resource_id: str) -> list[Diagnostic]:
    found: AzureModel | Unavailable | None = Unavailable("resource_id is not known yet")
    if is_known(resource_id):
        # A new reader, because this run may have created the resource since it was last read.
        reader = PreflightReader(call.session.computes)
        found = reader.find(AzureModel, "resource", resource_id, api_version_of(resource_id))
    return check_attachment(resource_id, found, call.has_pending_dependencies)
