"""Has the provider's step reviewed, shows the findings, and refuses the step if one of them is an error."""

from dataclasses import replace
from typing import Any

from ..model.diagnostics import AmlComputeError, Diagnostic
from ..model.planning.access import principals_losing_roles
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
        principals = principals_losing_roles(step.old_inputs, step.inputs) if step.old_inputs and step.inputs else []
        for compute, _, loss in list_losses(step):
            # The other losses are guarded just before their write. The engine deletes dependants before `delete`.
            if loss.loss in (Loss.ACCESS, Loss.REPLACEMENT) or loss.is_renamed:
                check_loss(call, compute, loss, principals=principals if loss.loss is Loss.ACCESS else ())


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
    # An error that AMLCOMPUTE_PREFLIGHT cannot turn off comes first.
    errors = [each.diagnostic for each in sorted(refusals, key=lambda each: each.is_preflight)]
    if any(each.is_preflight for each in refusals):
        outcome = f"The old {call.spec.noun} was not deleted. " if step.deletes_first else ""
        advice = f"{outcome}If a preflight check is wrong, run with AMLCOMPUTE_PREFLIGHT=warn."
        errors.append(Diagnostic("error", "", advice))
    return AmlComputeError.from_diagnostics(errors)
