"""Messages for users, as data.

Every error, warning and notice is a `Diagnostic` with a stable code. Users see the code in square brackets. The report
and the tests match on the code, so the wording is free to change.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

Severity = Literal["error", "warning", "not checked", "info"]

NOT_CHECKED = "not-checked"
"""The code for a check that could not run. A more specific code for that ends with this one."""

ADOPTING = "adopting"
JOBS_RUNNING = "jobs-running"
"""The codes of two warnings in a preview that the report looks for."""

_WOULD_FAIL = "[would-fail] "
_PRINTED_WARNING = re.compile(rf"\[(?P<code>[a-z-]+)\] (?P<would_fail>{re.escape(_WOULD_FAIL)})?(?P<text>.*)", re.S)


@dataclass(frozen=True)
class Diagnostic:
    """One message for a user. `str()` gives it as it is printed, with the code first."""

    severity: Severity
    code: str
    cause: str
    """Complete sentences. With the severity "not checked" and subjects, a clause that can follow "because"."""
    remedy: str = ""
    subjects: tuple[str, ...] = ()
    """What the message is about: arguments, a resource, or the things that were not checked."""
    details: tuple[object, ...] = ()
    """A list that is printed below the cause, such as the differences found or further diagnostics."""
    command: str = ""
    """A command for a POSIX shell that carries out the remedy."""
    group: str = ""
    """Diagnostics in one group say the same thing about several computes, so only the first is printed."""
    blocks_replacement: bool = False
    """True for a warning about something missing that this run may still create.

    Such a warning becomes an error just before a replacement deletes the old compute.
    """

    @property
    def text(self) -> str:
        """The message without its code."""
        cause = self.cause
        if self.subjects and self.severity == "not checked":
            cause = f"Could not check {join_with_and(self.subjects)}, because {cause}."
        elif self.subjects:
            cause = f"{', '.join(self.subjects)}: {cause}"
        if self.details:
            return "\n".join([cause, *(f"  - {item}" for item in self.details), self.remedy]).strip()
        return f"{cause} {self.remedy}".strip()

    def __str__(self) -> str:
        return f"[{self.code}] {self.text}" if self.code else self.text

    def as_warning(self) -> str:
        """Return the text for a warning in Pulumi's output. An error printed this way is labelled `[would-fail]`."""
        label = _WOULD_FAIL if self.severity == "error" else ""
        return f"[{self.code}] {label}{self.text}"

    @staticmethod
    def from_warning(printed: str) -> "Diagnostic":
        """Recover the code and severity from `as_warning`. The rest becomes the cause. Other warnings get no code."""
        match = _PRINTED_WARNING.fullmatch(printed)
        if match is None:
            return Diagnostic("warning", "", printed)
        if match["code"].endswith(NOT_CHECKED):
            return Diagnostic("not checked", match["code"], match["text"])
        return Diagnostic("error" if match["would_fail"] else "warning", match["code"], match["text"])


class AmlComputeError(Exception):
    """A failure with a cause and a remedy, shown without a traceback. Any other exception is a bug.

    `code` is the stable name of this kind of failure, such as `name-taken`.
    """

    __module__ = "pulumi_amlcompute"
    default_code: ClassVar[str] = ""

    def __init__(self, cause: object = "", remedy: str = "", *, code: str = "", details: Iterable[object] = ()) -> None:
        super().__init__(cause)
        self.code = code or self.default_code
        self.diagnostic = Diagnostic("error", self.code, str(cause), remedy, details=tuple(details))

    def __str__(self) -> str:
        return str(self.diagnostic)

    def add_advice(self, advice: str) -> None:
        """Append a sentence that only a caller further up knows, such as what the failure left behind."""
        self.diagnostic = replace(self.diagnostic, remedy=f"{self.diagnostic.remedy} {advice}".strip())


class InvalidValue(ValueError):
    """Raised by a validator. The cause and the remedy are complete sentences."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause
        self.remedy = remedy


def invalid_argument(names: str | Iterable[str], cause: str, remedy: str = "") -> Diagnostic:
    """Return the error for a bad value of one or more arguments."""
    subjects = (names,) if isinstance(names, str) else tuple(names)
    return Diagnostic("error", "invalid-argument", cause, remedy, subjects)


def missing_argument(names: Iterable[str], cause: str, remedy: str) -> Diagnostic:
    """Return the error for an argument that is required, always or because another one is given."""
    return Diagnostic("error", "missing-argument", cause, remedy, tuple(names))


def conflicting_arguments(names: Iterable[str], cause: str, remedy: str) -> Diagnostic:
    """Return the error for arguments that are each valid but cannot be used together."""
    return Diagnostic("error", "conflicting-arguments", cause, remedy, tuple(names))


def not_checked(what: str | Iterable[str], because: str, code: str = NOT_CHECKED, group: str = "") -> Diagnostic:
    """Return the notice "Could not check <what>, because <because>."."""
    subjects = (what,) if isinstance(what, str) else tuple(what)
    return Diagnostic("not checked", code, because, subjects=subjects, group=group)


def join_with_and(items: Sequence[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
