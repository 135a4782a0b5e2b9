"""What a rule finds, and how a rule says that it could not look."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

from ..model.diagnostics import Diagnostic, not_checked
from .facts import Unavailable

T = TypeVar("T")
C = TypeVar("C")


class CannotCheck(Exception):
    def __init__(self, fact: Unavailable) -> None:
        super().__init__(fact.reason)
        self.fact = fact


def require(fact: T | Unavailable) -> T:
    """Return a fact, or end the calling rule as "not checked"."""
    if isinstance(fact, Unavailable):
        raise CannotCheck(fact)
    return fact


def run_rules(rules: Mapping[str, Callable[[C], Iterable[Diagnostic]]], case: C) -> list[Diagnostic]:
    """Run rules, each named by what it checks. Every fact that was lacking gives one "not checked"."""
    findings: list[Diagnostic] = []
    skipped: dict[Unavailable, list[str]] = {}
    for subject, rule in rules.items():
        try:
            for finding in rule(case):
                findings.append(finding)
        except CannotCheck as gap:
            skipped.setdefault(gap.fact, []).append(subject)
    return [*findings, *_not_checked(skipped)]


def _not_checked(skipped: Mapping[Unavailable, list[str]]) -> Iterator[Diagnostic]:
    for fact, subjects in skipped.items():
        yield not_checked(subjects, fact.reason, group=fact.reason if fact.shared else "")
