"""The report. These fields are the keys of `--output json`, and a promise: see docs/report.md."""

from datetime import datetime
from typing import Any, Literal

from ..model.azure.record import Record
from ..model.diagnostics import Severity
from ..preflight.rules.cost import Cost

Action = Literal["delete", "replace", "detach", "forget", "adopt", "update", "create"]
DESTRUCTIVE = ("delete", "replace", "detach")


class Field(Record):
    name: str
    old: Any
    new: Any
    """None where it is not set. `[secret]` and `[unknown]` stand for values that cannot be shown."""
    replaces: bool = False
    drift: bool = False
    """The old value was set outside the stack."""


class Monthly(Record):
    at_min: Cost
    at_max: Cost


class Costs(Record):
    before: Monthly | None
    after: Monthly | None
    """None for one compute that does not exist then, or has no price; for a total, if any price is lacking."""


class AtRisk(Record):
    names: tuple[str, ...]
    busy_nodes: int


class Change(Record):
    stack: str
    kind: str
    name: str
    action: Action
    fields: list[Field]
    notes: list[str]
    jobs: AtRisk | None
    """None if the change endangers no job, or if the jobs were not checked."""
    cost: Costs


class OtherChange(Record):
    stack: str
    type: str
    name: str
    action: str


class Access(Record):
    stack: str
    action: Literal["gain", "lose"]
    principal: str
    role: str
    scope: str
    account_wide_write: bool


class Headroom(Record):
    name: str
    unit: Literal["cores", "addresses"]
    limit: int
    used: int
    promised: int
    """By the known computes at their maximum, after the change."""
    left: int
    """The limit, less that promise and what others use now. It can be negative."""


class Remark(Record):
    level: Severity
    rule: str
    stack: str | None = None
    name: str | None = None
    text: str


class Report(Record):
    verdict: str
    failures: list[str]
    """Why the exit status is 1."""
    stacks: list[str]
    looked_at: datetime | None
    """None if Azure was not read."""
    changes: list[Change]
    other_changes: list[OtherChange]
    access: list[Access]
    cost: Costs
    headroom: list[Headroom]
    findings: list[Remark]


def not_checked(what: str, why: str, stack: str | None = None, name: str | None = None) -> Remark:
    return Remark(
        level="not checked", rule="not-checked", stack=stack, name=name, text=f"Could not check {what}, because {why}."
    )
