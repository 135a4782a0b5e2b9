"""The preflight rules, run over whole previews, and the provider's own warnings."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date

from ..arm.jobs import ActiveJobs
from ..model.diagnostics import ADOPTING, JOBS_RUNNING, Severity
from ..preflight.context import RuleContext, grows
from ..preflight.facts import ComputeDemand
from ..preflight.runner import PREFLIGHT_CODES, PlannedComputes, run_preflight_rules
from .model import Remark
from .reader import Sighting


def findings(
    sightings: Sequence[Sighting], planned: Mapping[str, ComputeDemand | None], today: date
) -> Iterator[Remark]:
    """`planned` is every compute after the change, so a shared limit is judged on the whole sum."""
    ledger = PlannedComputes()
    ledger.planned.update(planned)
    for sighting in sightings:
        resource = sighting.resource
        case = _case(ledger, sighting, today)
        found = run_preflight_rules(case) if case else []
        for each in ledger.take_unreported(case.new, found) if case else ():
            everywhere = each.severity == "not checked" and each.group
            stack, name = (None, None) if everywhere else (resource.stack, resource.name)
            # Only the preview knows which of the resources that come first could provide what is missing.
            refused = any(one.code == each.code and one.severity == "error" for one in resource.warnings)
            level: Severity = "error" if refused else each.severity
            yield Remark(level=level, rule=each.code, stack=stack, name=name, text=each.text)
        # The preview may have had a login, or a secret value, that the report lacks.
        complete = case is not None and all(each.severity != "not checked" for each in found)
        for level, text in _warnings(sighting, with_preflight=not complete):
            if text not in (each.text for each in found):
                yield Remark(level=level, rule="preview", stack=resource.stack, name=resource.name, text=text)


def _case(ledger: PlannedComputes, sighting: Sighting, today: date) -> RuleContext | None:
    """Return the question for the rules, if the compute is created, replaced or grown."""
    resource, after = sighting.resource, sighting.after
    if after is None or resource.op == "same":
        return None
    replaces = resource.op == "replace"
    old = sighting.before.footprint if sighting.before and not (replaces and resource.retained) else None
    adopts_unseen = old is None and any(each.code == ADOPTING for each in resource.warnings)
    if adopts_unseen or (old and not replaces and not grows(old, after.footprint)):
        return None
    return ledger.case(
        after.footprint, old, replaces or old is None, after.facts, today, resource.has_pending_dependencies
    )


def _warnings(sighting: Sighting, with_preflight: bool) -> Iterator[tuple[Severity, str]]:
    """Yield what the provider said in the preview, less what the report says better."""
    for warning in sighting.resource.warnings:
        about_jobs = warning.code == JOBS_RUNNING and isinstance(sighting.jobs, ActiveJobs)
        if warning.code == ADOPTING or about_jobs or (warning.code in PREFLIGHT_CODES and not with_preflight):
            continue
        yield warning.severity, warning.text
