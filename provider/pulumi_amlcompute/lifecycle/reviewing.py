"""Has the provider's step reviewed, shows the findings, and refuses the step if one of them is an error."""

from dataclasses import replace
from typing import Any

from ..model.diagnostics import PREFLIGHT_FAILED, AmlComputeError, Diagnostic
from ..model.planning.step import Step
from ..review.guard import Loss
from ..review.losses import list_losses
from ..review.observe import observe
from ..review.registry import Finding, review
from .enforce import check_loss
from .session import Call


def review_step(call: Call[Any]) -> None:
    """Return if the step may go ahead. A real run also waits here for the guard, before the engine changes anything."""
    step, findings = _review(call)
    if not call.preview and _list_refusals(call, findings):
        # This run may have created what was missing since the facts were read.
        call.session.facts.forget()
        step, findings = _review(call)
    refusals = _list_refusals(call, findings)
    call.report(*(each.diagnostic for each in findings if each not in refusals))
    if refusals and not call.refuse_later(*(each.diagnostic for each in refusals)):
        raise _to_error(call, step, refusals)
    if not call.preview:
        for compute, _, loss in list_losses(step):
            # The other losses are guarded just before their write. The engine deletes dependants before `delete`.
            if loss.loss in (Loss.ACCESS, Loss.REPLACEMENT) or loss.is_renamed:
                check_loss(call, compute, loss)


def _review(call: Call[Any]) -> tuple[Step, list[Finding]]:
    session = call.session
    types_to_be_written = None if call.preview else ()
    step = replace(
        call.step, is_preview=call.preview, settings=session.settings, types_to_be_written=types_to_be_written
    )
    step = observe(step, session.facts)
    return step, review([step], session.facts)[step]


def _list_refusals(call: Call[Any], findings: list[Finding]) -> list[Finding]:
    errors = [each for each in findings if each.diagnostic.severity == "error"]
    return [each for each in errors if not each.is_preflight or call.session.settings.preflight == "error"]


def _to_error(call: Call[Any], step: Step, refusals: list[Finding]) -> AmlComputeError:
    errors = [each.diagnostic for each in refusals if not each.is_preflight]
    if details := tuple(each.diagnostic for each in refusals if each.is_preflight):
        outcome = f", so the old {call.spec.noun} was not deleted" if step.deletes_first else ""
        cause = f"The preflight checks found that Azure would refuse this change{outcome}:"
        remedy = "If a check is wrong, run with AMLCOMPUTE_PREFLIGHT=warn."
        errors.append(Diagnostic("error", PREFLIGHT_FAILED, cause, remedy, details=details))
    return AmlComputeError.from_diagnostics(errors)
