"""Messages for users, as data.

Every error, warning and notice is a `Diagnostic` with a stable code. Users see the code in square brackets. The report
and the tests match on the code, so the wording is free to change.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, TypeVar

T = TypeVar("T")

Severity = Literal["error", "warning", "not checked", "info"]

NOT_CHECKED = "not-checked"
"""The code for a check that could not run. A more specific code for that ends with this one."""

ADOPTING = "adopting"
JOBS_RUNNING = "jobs-running"
PREFLIGHT_FAILED = "preflight-failed"
"""The codes of three messages in a preview that the report looks for."""

REFUSAL_TYPE = "amlcompute:index:Refusal"
"""A resource with which the plugin for other languages fails a preview at its end. It is never created."""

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
    limit: str = ""
    """The name of the quota or the subnet, if the message is about a limit that several computes share."""

    @property
    def text(self) -> str:
        """The message without its code."""
        cause = self.cause
        if self.subjects and self.severity == "not checked":
            cause = f"Could not check {join_with_and(self.subjects)}, because {cause}."
        elif self.subjects:
            cause = f"{', '.join(self.subjects)}: {cause}"
        remedy = f"{self.remedy}\n{self.command}".strip()
        if self.details:
            return f"{list_below(cause, self.details)}\n{remedy}".strip()
        return f"{cause} {remedy}".strip()

    def __str__(self) -> str:
        return f"[{self.code}] {self.text}" if self.code else self.text

    def as_warning(self) -> str:
        """Return the text for a warning in Pulumi's output. An error printed this way is labelled `[would-fail]`."""
        label = _WOULD_FAIL if self.severity == "error" else ""
        return f"[{self.code}] {label}{self.text}"

    @staticmethod
    def from_printed(printed: str, severity: Severity = "warning") -> "Diagnostic":
        """Recover the code and severity of a printed message. The rest becomes the cause. Others' get no code."""
        match = _PRINTED_WARNING.fullmatch(printed)
        if match is None:
            return Diagnostic(severity, "", printed)
        if match["code"].endswith(NOT_CHECKED):
            return Diagnostic("not checked", match["code"], match["text"])
        return Diagnostic("error" if match["would_fail"] else severity, match["code"], match["text"])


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

    @staticmethod
    def from_diagnostics(errors: Sequence[Diagnostic]) -> "AmlComputeError":
        """Return one error with the first one's code. Further errors follow it, each with its own code."""
        first, *others = errors
        cause = replace(first, remedy="", command="", details=()).text
        remedy = "\n".join(filter(None, [first.remedy, first.command, *map(str, others)]))
        return AmlComputeError(cause, remedy, code=first.code, details=first.details)

    def add_advice(self, advice: str) -> None:
        """Append a sentence that only a caller further up knows, such as what the failure left behind."""
        self.diagnostic = replace(self.diagnostic, remedy=f"{self.diagnostic.remedy} {advice}".strip())


@dataclass(unsafe_hash=True)
class CannotCheck(Exception):
    """Ends a check that lacks a fact. The check is then reported as "not checked"."""

    reason: str
    """A clause that can follow "because"."""
    is_shared: bool = True
    """Whether the reason is the same for every compute, so that it is reported only once."""
    is_pending: bool = False
    """Whether the fact will be known during `pulumi up`."""
    is_not_found: bool = False
    arm_code: str = ""
    """Azure's code for the error, if it refused the read."""

    def describe(self, topics: Iterable[str], code: str = NOT_CHECKED) -> Diagnostic:
        """Return the notice "Could not check <topics>, because <reason>."."""
        remedy = "This will be checked during `pulumi up`." if self.is_pending else ""
        group = self.reason if self.is_shared else ""
        return Diagnostic("not checked", code, self.reason, remedy, tuple(topics), group=group)


def if_known(read: Callable[[], T]) -> T | None:
    """Return a fact that a check can do without, or None if it is missing."""
    try:
        return read()
    except CannotCheck:
        return None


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


def warn_of_possible_refusal(refusal: Diagnostic) -> Diagnostic:
    """Return the refusal of a replacement as a warning, for a preview that cannot tell whether one is needed."""
    condition = "A value is not known yet. If it changes, `pulumi up` will refuse the replacement."
    return replace(refusal, severity="warning", cause=f"{condition} {refusal.cause}")


def join_with_and(items: Sequence[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def list_below(introduction: str, items: Iterable[object]) -> str:
    """Return the introduction, and each item on a line of its own."""
    return "\n".join([introduction, *(f"  - {item}" for item in items)])


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
