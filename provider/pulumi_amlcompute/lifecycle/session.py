"""What the engine's calls share during one `pulumi` command, and what each call has to itself."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from ..arm.client import ArmClient
from ..arm.clients import Clients
from ..arm.deadline import Deadline
from ..model.azure.computes import LiveCompute
from ..model.diagnostics import Diagnostic
from ..model.planning.state import Inputs, ResourceMetadata, State
from ..model.planning.step import Operation, Step
from ..model.schema.compute import WorkspaceResourceSpec
from ..model.settings import Settings
from ..model.values import Unknown
from ..review.facts import Facts

SpecType = TypeVar("SpecType", bound=WorkspaceResourceSpec, covariant=True)


class Reporter(Protocol):
    def progress(self, message: str) -> None: ...
    def report(self, diagnostic: Diagnostic) -> None: ...


class NameReservations:
    """Which resource of the program has each name, such as a compute's id. The first one to ask keeps it."""

    def __init__(self) -> None:
        self._urns: dict[str, str] = {}

    def reserve(self, name: str, urn: str) -> str | None:
        """Reserve the name for this URN. If another resource has it, return that one's URN."""
        self._urns.setdefault(name, urn)
        return self.other_owner(name, urn)

    def owner(self, name: str) -> str | None:
        return self._urns.get(name)

    def other_owner(self, name: str, urn: str) -> str | None:
        owner = self._urns.get(name, urn)
        return None if owner == urn else owner


class Session(Clients):
    """The clients, and the memory of one `pulumi` command. Making one sends no request."""

    def __init__(self, arm: ArmClient, settings: Settings) -> None:
        super().__init__(arm)
        self.settings = settings
        self.facts = Facts(self)
        self.declared_names = NameReservations()
        """Finds two resources with one name."""
        self.managed_ids = NameReservations()
        """The ids whose resources have passed `check`. Only a replacement deletes one of these."""
        self.steps: dict[str, Step] = {}
        """By URN."""
        self.deleted: dict[str, LiveCompute] = {}
        """By id, each compute that this run has deleted, as it was last read."""
        self.saved_limits: dict[str, dict[str, int]] = {}
        """The fields of each `SavedLimit` that the stack had when the run began, by `limit_id`."""
        self.reported: set[object] = set()

    def step_of(self, urn: str) -> Step:
        return self.steps.get(urn, Step())

    def find_deleted(self, state: State) -> LiveCompute | None:
        return self.deleted.get(state.compute_id.canonical)


@dataclass
class WriteNote:
    """What the writes of one call may have left in Azure. The host adds `text` to any error that ends the call."""

    text: str = ""


@dataclass(frozen=True)
class Call(Generic[SpecType]):
    """One call from the engine, about one resource."""

    session: Session
    spec: type[SpecType]
    meta: ResourceMetadata
    reporter: Reporter
    preview: bool = False
    """Whether this is a preview. Only `check` is told, so it is False until the run's first `check`."""
    ignored_arguments: Collection[str] = ()
    """The arguments that `ignore_changes` names, in whole or in part, or `*` for all. Only `check` is told."""
    provider_subscription: object = None
    """The subscription of the resource's explicit provider, which may be unknown. Only `check` is told."""
    is_protected: bool = False
    """Whether the program gives the resource the option `protect`. Only `check` is told."""
    other_managers: Mapping[str, str] | Unknown = field(default_factory=dict)
    """By a compute's id, the URN of another provider's resource in the stack that has it. Only `check` is told."""
    saved_inputs: Inputs | None = None
    """The inputs that are saved beside the state. Only `read` is told."""
    write_note: WriteNote = field(default_factory=WriteNote)

    @property
    def step(self) -> Step:
        return self.session.step_of(self.meta.urn)

    def advance(self, **learned: Any) -> None:
        """Replace the resource's step with one that has these fields."""
        self.session.steps[self.meta.urn] = replace(self.step, **learned)

    def deadline(self, operation: str) -> Deadline:
        return Deadline(self.session.arm.clock, self.meta.timeout(operation), self.reporter.progress)

    def report(self, *diagnostics: Diagnostic) -> None:
        """Show each diagnostic, unless this command has shown it, or its group with all of its subjects, already."""
        for each in diagnostics:
            keys = {(each.code, each.group or (self.meta.urn, each.text), subject) for subject in ("", *each.subjects)}
            if not keys <= self.session.reported:
                self.session.reported |= keys
                self.reporter.report(each)

    def refuse_later(self, *errors: Diagnostic) -> bool:
        """In a preview, show the errors and make the program fail at its end. Return False if that cannot be done.

        An error from `check` or `diff` would end the preview at once, and hide every other change and refusal.
        """
        if not self.step.refusal_file or self.step.inputs is None:
            return False
        try:
            Path(self.step.refusal_file).write_text("refused")
        except OSError:
            return False
        self.report(*errors)
        return True

    def warn(self, code: str, cause: str, remedy: str = "") -> None:
        self.report(Diagnostic("warning", code, cause, remedy))


def name_checked_step(call: Call[Any], old_inputs: Inputs | None, saved: State | None) -> None:
    """Record the operation. `saved` is the resource's state as the program read it, without its secrets.

    The engine gives no old inputs to a create, nor to any kind of replacement.
    """
    step = call.step
    if old_inputs:
        call.advance(operation=Operation.UPDATE, old_inputs=old_inputs)
    elif step.is_replacement:
        return
    elif old_state := step.old_state or _confirm(call, saved):
        is_deleted = "created_on" in old_state.outputs and call.session.find_deleted(old_state) is not None
        operation = Operation.REPLACE_WITH_DEPENDENCY if is_deleted else Operation.FORCED_REPLACE
        call.advance(operation=operation, old_state=old_state)
    else:
        call.advance(operation=Operation.CREATE)


def _confirm(call: Call[Any], saved: State | None) -> State | None:
    """Return the saved state, or None if the compute is gone or taken over, in which case this is a create."""
    if saved is None or "created_on" not in saved.outputs:
        return saved
    live = call.session.find_deleted(saved) or call.session.computes.get(saved.compute_id, call.deadline("read"))
    return saved if live and not saved.why_not_ours(live) else None
