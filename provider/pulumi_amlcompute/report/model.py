"""The content of a report. The field names are the keys of `--output json`, so they must not change."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import PlainSerializer

from ..arm.jobs import ActiveJobs
from ..model.azure.capacity import Cost
from ..model.azure.responses import Record
from ..model.diagnostics import Diagnostic

Action = Literal["delete", "replace", "detach", "forget", "adopt", "update", "create"]
"""In the order in which changes are listed."""
DESTRUCTIVE = ("delete", "replace", "detach")
PREVIEW_FAILED = "preview-failed"
DELETED_BY_OTHER_PROVIDER = "deleted-by-other-provider"
_NEAR_SHARE = 0.2
"""A limit is near if no more than this share of it is left."""


class Field(Record):
    """A changed argument. None means not set. `[secret]` and `[unknown]` stand for values that cannot be shown."""

    name: str
    old: Any
    new: Any
    replaces: bool
    drift: bool
    """Whether the old value was set outside the stack."""
    risky: bool
    """Whether the new value opens the resource to the internet, to keys or to local logins, and the old one did not."""


class MonthlyCost(Record):
    at_min: Cost
    """While no one uses the computes: clusters have their minimum nodes, and instances stop if they are set to."""
    at_max: Cost
    estimated: bool
    """Whether the amounts include low-priority nodes, which are billed at a Spot price that moves."""


class Costs(Record):
    """The cost before and after the change. None means that the compute does not exist then, or a price is missing."""

    before: MonthlyCost | None = None
    after: MonthlyCost | None = None
    ceiling: Cost | None = None
    """A month at maximum nodes after the change, with every node at the dedicated price, which Spot can reach."""

    @property
    def is_estimated(self) -> bool:
        return any(each.estimated for each in (self.before, self.after) if each)


class ComputeCost(Record):
    """What a cluster or an instance costs, whether or not it changes."""

    stack: str
    kind: str
    name: str
    cost: Costs


class TagCost(Record):
    """What the computes with one value of a tag cost."""

    value: str | None
    """None for the computes without the tag. `[secret]` and `[unknown]` stand for values that cannot be shown."""
    computes: list[dict[str, str]]
    """The stack and the name of each compute that has the value before or after the change."""
    cost: Costs


class CostSplit(Record):
    tag: str
    values: list[TagCost]


class NamedBy(Record):
    """A schedule, deployment, endpoint or setting that names a compute."""

    kind: str
    name: str
    blocks_deletion: bool


class Change(Record):
    """A change to one of this provider's resources."""

    stack: str
    kind: str
    name: str
    action: Action
    fields: list[Field]
    drift: bool
    """Whether the change undoes something that was done outside the stack."""
    notes: list[str]
    jobs: Annotated[ActiveJobs, PlainSerializer(lambda it: {"names": it.names, "busy_nodes": it.busy_nodes})] | None
    """None if this kind of change cannot end a job, or if the jobs could not be read."""
    risk: str
    """What `pulumi up` will do about the jobs, or an empty string."""
    uses: list[NamedBy] | None
    """None unless a compute's name goes away, or if the compute could not be read."""
    cost: Costs
    loses_data: bool
    """Whether an instance's disk is erased."""


class OtherChange(Record):
    """A change to a resource of another provider."""

    stack: str
    type: str
    name: str
    action: str
    fields: list[Field]
    """The changed values by their paths. A new resource has only its risky ones."""
    drift: bool
    loses_data: bool


class Access(Record):
    """A role that a principal gains or loses."""

    stack: str
    action: Literal["gain", "lose"]
    principal: str
    object_id: str = ""
    """The id of a user or a group that `principal` names by its key in the program. A key can stay while it changes."""
    assignment: str
    """The role assignment's name in the program."""
    role: str
    scope: str
    scope_from: list[str]
    """If the scope is not known yet, the names of the resources that it comes from."""
    for_workspace: bool
    """Whether `workspace_storage` or `workspace_files` grants this."""
    account_wide_write: bool
    privileged: bool
    """Whether this is a role such as Owner, on a resource group or more."""
    drift: bool


class Headroom(Record):
    """How much of a quota or a subnet remains after the change."""

    name: str
    region: str | None
    unit: Literal["cores", "addresses"]
    limit: int
    used: int
    promised: int
    """What the known computes would use at their maximum nodes, after the change."""
    left: int
    """The limit, minus `promised`, minus what other resources use now. It can be negative."""

    @staticmethod
    def of(
        name: str, region: str | None, unit: Any, limit: int, used: int, known_use: int, promised: int
    ) -> "Headroom":
        """`known_use` is the part of `used` that the known computes hold now."""
        left = limit - promised - max(0, used - known_use)
        return Headroom(name=name, region=region, unit=unit, limit=limit, used=used, promised=promised, left=left)

    @property
    def is_near_or_passed(self) -> bool:
        return self.promised > 0 and self.left <= self.limit * _NEAR_SHARE


@dataclass(frozen=True)
class Finding:
    """A diagnostic, with the stack and the resource that it is about. Both are None if it applies to all."""

    diagnostic: Diagnostic
    stack: str | None = None
    name: str | None = None

    @staticmethod
    def about(diagnostic: Diagnostic, stack: str, name: str) -> "Finding":
        """Name the resource only if the finding is particular to it, so that a shared one is listed once."""
        if diagnostic.limit:
            return Finding(diagnostic, name=diagnostic.limit)
        if diagnostic.group and diagnostic.severity in ("not checked", "info"):
            return Finding(diagnostic)
        return Finding(diagnostic, stack, name)

    def to_json(self) -> dict[str, str | None]:
        return {
            "level": self.diagnostic.severity,
            "code": self.diagnostic.code,
            "stack": self.stack,
            "name": self.name,
            "text": self.diagnostic.text,
        }


class Report(Record):
    verdict: str = ""
    failures: tuple[Annotated[Diagnostic, PlainSerializer(str)], ...] = ()
    """The reasons for exit status 1."""
    stacks: list[str]
    looked_at: datetime | None
    """When Azure was read, or None if it was not."""
    changes: list[Change]
    other_changes: list[OtherChange]
    access: list[Access]
    cost: Costs
    computes: list[ComputeCost]
    cost_by: CostSplit | None
    """None without `--cost-by`, or if the previews do not list every compute."""
    headroom: list[Headroom]
    findings: list[Annotated[Finding, PlainSerializer(Finding.to_json)]]
