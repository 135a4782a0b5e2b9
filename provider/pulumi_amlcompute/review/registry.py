"""The registry of rules, and `review`, which runs them. A finding's severity is final when it leaves this module."""

import importlib
import pkgutil
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

from ..model.azure.responses import UnexpectedResponse
from ..model.diagnostics import NOT_CHECKED, CannotCheck, Diagnostic
from ..model.planning.step import Operation, Step
from . import rules
from .facts import Facts

Findings = Iterator[Diagnostic]
Outcomes = Iterator[Diagnostic | CannotCheck]
Check = TypeVar("Check", bound=Callable[[Step, Facts], Iterable[Diagnostic | CannotCheck]])

CREATE = frozenset({Operation.CREATE})
"""A create, and the create of a replacement."""
CREATE_OR_EXISTS = CREATE | {Operation.EXISTS}
WRITE = CREATE | {Operation.UPDATE, Operation.ADOPT}
WRITE_OR_EXISTS = WRITE | {Operation.EXISTS}

MACHINES = ("AmlCompute", "ComputeInstance")
COMPUTES = (*MACHINES, "AttachedCompute")

_PARALLEL_RULES = 32
_WORKSPACE_PENDING = CannotCheck("those checks must wait until `pulumi up` has created the workspace", is_pending=True)


@dataclass(frozen=True)
class Rule:
    check: Callable[[Step, Facts], Iterable[Diagnostic | CannotCheck]]
    """Yields what it finds. If it lacks a fact, `Facts` raises CannotCheck, and what it has yielded so far is kept."""
    topic: str
    """Completes the sentence "Could not check ..."."""
    codes: Collection[str]
    operations: Collection[Operation]
    kinds: Collection[str] | None = MACHINES
    """The names of the resource classes that the rule judges. None is for anything that the doctor finds."""
    only_if: Callable[[Step], object] = lambda step: True
    is_preflight: bool = True
    """Whether the `preflight` setting applies. False for a rule that prevents a loss, so that it always runs."""
    needs_region: bool = False
    """Whether a finding may be wrong if a new workspace turns out to be in another region or subscription."""

    def applies_to(self, step: Step) -> bool:
        if step.effects.isdisjoint(self.operations) or (self.is_preflight and step.settings.preflight == "off"):
            return False
        return (self.kinds is None or step.resource.meta.kind in self.kinds) and bool(self.only_if(step))


@dataclass(frozen=True)
class Finding:
    diagnostic: Diagnostic
    is_preflight: bool = True


_registered: list[Rule] = []


def rule(topic: str, *codes: str, on: Collection[Operation], **options: Any) -> Callable[[Check], Check]:
    """Register the decorated function as a rule. `options` are the other fields of `Rule`."""

    def register(check: Check) -> Check:
        _registered.append(Rule(check, topic, codes, on, **options))
        return check

    return register


@cache
def all_rules() -> list[Rule]:
    """Return every rule. They are imported only now, so that a run with no changes does not pay for that."""
    for module in pkgutil.iter_modules(rules.__path__):
        importlib.import_module(f"{rules.__name__}.{module.name}")
    return sorted(_registered, key=lambda each: each.check.__module__)


def codes_about(topic: str) -> set[str]:
    return {code for each in all_rules() if each.topic == topic for code in each.codes}


def review(steps: Sequence[Step], facts: Facts) -> dict[Step, list[Finding]]:
    """Return the findings about each step, which `observe` has completed. `facts` remembers the earlier steps."""
    for step in steps:
        facts.run.add(step)
    # Rules read their facts on demand. Running them side by side is what makes those requests parallel.
    with ThreadPoolExecutor(_PARALLEL_RULES) as pool:
        started = [
            [(each, pool.submit(_run, each, step, facts)) for each in all_rules() if each.applies_to(step)]
            for step in steps
        ]
    findings = {}
    for step, futures in zip(steps, started, strict=True):
        found = _conclude(step, [(each, future.result()) for each, future in futures])
        findings[step] = list({str(each.diagnostic): each for each in found}.values())
    return findings


def each_of(checks: Iterable[Iterable[Diagnostic | CannotCheck]]) -> Outcomes:
    """Run one generator for each of several things, so that one which cannot be checked does not hide the others."""
    for check in checks:
        try:
            yield from check
        except CannotCheck as error:
            yield error
        except UnexpectedResponse as error:
            yield CannotCheck(f"of this error: {error.diagnostic.cause.rstrip('.')}", is_shared=False)


def grade_missing(step: Step, provided_by: str, warning: Diagnostic) -> Diagnostic:
    """Grade a warning that Azure would refuse the compute for lack of something.

    The run may still provide it, through a resource whose type has the text `provided_by`. If the run cannot, and
    a compute would be deleted first, the warning is an error.
    """
    if not step.deletes_first:
        return warning
    if step.types_to_be_written is None or any(provided_by in each for each in step.types_to_be_written):
        advice = f" While this is so, `pulumi up` refuses to replace the {step.spec.noun}."
        return replace(warning, remedy=warning.remedy + advice) if step.settings.preflight == "error" else warning
    return replace(warning, severity="error")


def _run(rule: Rule, step: Step, facts: Facts) -> list[Diagnostic | CannotCheck]:
    def outcomes() -> Outcomes:
        yield from rule.check(step, facts)

    return list(each_of([outcomes()]))


def _conclude(step: Step, results: list[tuple[Rule, list[Diagnostic | CannotCheck]]]) -> Iterator[Finding]:
    """Yield the rules' findings, followed by one "not checked" for each fact that was missing."""
    skipped: dict[CannotCheck, list[str]] = {}
    for each, outcomes in results:
        for outcome in outcomes:
            if isinstance(outcome, CannotCheck):
                skipped.setdefault(_find_root_cause(step, outcome), []).append(each.topic)
            else:
                assert outcome.code in each.codes or outcome.code == NOT_CHECKED, f"{outcome.code} is not declared"
                yield Finding(_grade(step, each, outcome), each.is_preflight)
    if step.operation is Operation.STAYS:
        return
    for error, topics in skipped.items():
        yield Finding(error.describe(dict.fromkeys(topics)))
    if step.new and step.new.assumption:
        cause = f"The checks of VM sizes, quota and cost assume {step.new.assumption}."
        yield Finding(Diagnostic("info", "workspace-assumed", cause, group=cause))


def _find_root_cause(step: Step, error: CannotCheck) -> CannotCheck:
    awaits_workspace = step.new is not None and step.new.awaits_workspace and step.has_pending_dependencies
    return _WORKSPACE_PENDING if awaits_workspace and (error.is_pending or error.is_not_found) else error


def _grade(step: Step, rule: Rule, diagnostic: Diagnostic) -> Diagnostic:
    if step.operation is Operation.STAYS:
        return replace(diagnostic, severity="info", group="")
    if rule.needs_region and (assumption := step.machines.assumption):
        return replace(diagnostic, severity="warning", cause=f"{diagnostic.cause} This assumes {assumption}.")
    return diagnostic
