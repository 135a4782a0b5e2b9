"""What a rule finds, and how a rule says that it could not look."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Literal, TypeVar

from ..model.azure.record import Record
from .facts import Unavailable

T = TypeVar("T")
C = TypeVar("C")
Level = Literal["error", "warning", "not checked"]


class Finding(Record):
    level: Level
    rule: str
    evidence: str
    fix: str = ""
    topic: str = ""
    """Findings with one topic say the same of several computes, so the first is enough."""
    blocks_replacement: bool = False
    """A warning only because the same run may yet provide what is missing."""

    def __str__(self) -> str:
        return f"{self.evidence} {self.fix}".strip()


class CannotCheck(Exception):
    def __init__(self, fact: Unavailable) -> None:
        super().__init__(fact.reason)
        self.fact = fact


def require(fact: T | Unavailable) -> T:
    """Return a fact, or end the calling rule as "not checked"."""
    if isinstance(fact, Unavailable):
        raise CannotCheck(fact)
    return fact


def run_rules(rules: Mapping[str, Callable[[C], Iterable[Finding]]], case: C) -> list[Finding]:
    """Run rules, each named by what it checks. Every fact that was lacking gives one "not checked"."""
    findings: list[Finding] = []
    skipped: dict[Unavailable, list[str]] = {}
    for subject, rule in rules.items():
        try:
            for finding in rule(case):
                findings.append(finding)
        except CannotCheck as gap:
            skipped.setdefault(gap.fact, []).append(subject)
    return [*findings, *_not_checked(skipped)]


def _not_checked(skipped: Mapping[Unavailable, list[str]]) -> Iterator[Finding]:
    for fact, subjects in skipped.items():
        yield Finding(
            level="not checked",
            rule="not-checked",
            evidence=f"Not checked: {', '.join(subjects)}, because {fact.reason}.",
            topic=fact.reason if fact.shared else "",
        )
