"""Names what is being done to a resource. The provider, the report and the doctor each describe their work so."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

from ..azure.computes import FAILED, LiveCompute
from ..azure.roles import PlannedRole
from ..diagnostics import CannotCheck, Severity
from ..schema.arguments import Change
from ..schema.compute import ComputeSpec
from ..schema.kinds import COMPUTE_SPECS
from ..settings import Settings
from ..values import Json, is_known
from .machines import Machines
from .plan import Difference, plan, with_change
from .planned_workspace import DeclaredWorkspace
from .state import Inputs, State
from .updates import keeps_old_compute


class Operation(Enum):
    NOT_IN_PROGRAM = auto()
    """The engine has not shown the resource in the program. It removes or refreshes it, or has not got to it yet."""
    CREATE = auto()
    UPDATE = auto()
    """The resource is in state and in the program, and nothing replaces it so far. It may be unchanged."""
    REPLACE = auto()
    """`diff` has asked for a replacement, and has chosen its order."""
    FORCED_REPLACE = auto()
    """The user forces a replacement, as with `--replace`, a taint or `replacement_trigger`. `diff` is not asked."""
    REPLACE_WITH_DEPENDENCY = auto()
    """The engine deletes the resource before its `check`, because it replaces a dependency by deleting first."""
    CREATED = auto()
    """`create` has been called, so a later `delete` is about an old resource."""
    DELETE = auto()
    ADOPT = auto()
    """Pulumi shows a create, but a compute with the name exists already."""
    STAYS = auto()
    """The report looks at a compute that stays. The run does not cause what is found, so that is only a notice."""
    EXISTS = auto()
    """The doctor looks at a compute as it is."""


_REPLACEMENTS = (Operation.REPLACE, Operation.FORCED_REPLACE, Operation.REPLACE_WITH_DEPENDENCY)


@dataclass(frozen=True, eq=False)
class Step:
    """One resource's operation. Each of the engine's calls shows the provider only a part of it."""

    operation: Operation = Operation.NOT_IN_PROGRAM
    old_state: State | None = None
    old_inputs: Inputs | None = None
    """What the program last asked for. The engine does not give these to a replacement that the user forces."""
    inputs: Inputs | None = None
    """What the program asks for now, with the defaults filled in."""
    changes: Sequence[Difference] = ()
    """What an update writes."""
    grants: Json | None = field(default_factory=dict)
    """What the components say about their role assignments. None in the report, because a preview omits some of it."""
    user_roles: Sequence[PlannedRole] = ()
    """The roles that the program may grant to an instance's user."""

    is_preview: bool = False
    settings: Settings = field(default_factory=Settings)
    has_pending_dependencies: bool = False
    """Whether this preview creates something that the resource depends on, so that what is missing may yet appear."""
    types_to_be_written: Collection[str] | None = ()
    """The types of the resources that the run has yet to write. None in the provider's preview, which is not told."""
    declared_workspace: DeclaredWorkspace | None = None
    stack_mark: str = ""
    """What tells this stack from another of the same name, if that is known. A new owner tag holds it."""
    is_pending_delete: bool = False
    """Whether this deletes an old compute that an earlier run replaced."""
    is_deleted_with_another: bool = False
    """Whether the option `deleted_with` makes the engine skip the provider's `delete`, and so the guard."""
    must_be_running: bool = False
    """Whether the doctor was asked about this very compute, so that someone wants to use it now."""
    datastores: Collection[str] = ()
    """The lower-case names of the datastores that the doctor was asked about."""

    live: LiveCompute | None = None
    """The compute that has the old state's id now."""
    name_holder: LiveCompute | None = None
    """For a create or a replacement, the compute that has the new id now."""
    unread: CannotCheck | None = None
    """Why `live` and `name_holder` could not be read."""

    old: Machines | None = None
    """The old state's machines. `review.observe` fills in this field and the next two."""
    predecessor: Machines | None = None
    """The machines that the new ones take the place of, so that their cores and addresses become free."""
    new: Machines | None = None

    carried_over: Json = field(default_factory=dict)
    """The old compute's settings that no input holds and that `create` must send, as a part of its request's body."""
    found_creating: str | None = None
    """The creation time of a compute with this name that `check` found still `Creating`."""
    refusal_file: str = ""
    """In a preview, the file by which the provider tells the program to fail once every resource has been checked."""

    @property
    def resource(self) -> Inputs | State:
        """The inputs or, for a delete, the old state."""
        resource = self.inputs or self.old_state
        assert resource is not None
        return resource

    @property
    def spec(self) -> type[ComputeSpec]:
        return COMPUTE_SPECS[self.resource.meta.kind]

    @property
    def machines(self) -> Machines:
        """The cluster or the instance as it will be after the step."""
        assert self.new is not None
        return self.new

    @property
    def is_replacement(self) -> bool:
        return self.operation in _REPLACEMENTS

    @property
    def may_need_no_replacement(self) -> bool:
        """Whether only unknown values force the replacement. Each of them may turn out to be the old one."""
        if self.operation is not Operation.REPLACE or self.old_state is None or self.inputs is None:
            return False
        fixed = with_change(Change.FIXED, plan(self.spec, self.old_state, self.inputs))
        return bool(fixed) and not any(is_known(each.new) for each in fixed)

    @property
    def awaits_create(self) -> bool:
        return self.operation is Operation.CREATE or self.is_replacement

    @cached_property
    def effects(self) -> frozenset[Operation]:
        """The operations by which rules are chosen. A replacement is a delete, and a create or an adoption."""
        if not self.awaits_create:
            return frozenset({self.operation})
        new = Operation.ADOPT if self.adopted else Operation.CREATE
        return frozenset({new, Operation.DELETE} if self.is_replacement else {new})

    @property
    def creates(self) -> bool:
        return Operation.CREATE in self.effects

    @property
    def exists(self) -> bool:
        """Whether the compute is judged as it is, and nothing is written."""
        return self.operation in (Operation.STAYS, Operation.EXISTS)

    @cached_property
    def own_compute(self) -> LiveCompute | None:
        """The old compute, unless it is gone, is being deleted or is someone else's now."""
        live = self.live
        if live is None or live.provisioning_state == "Deleting" or self.old_state is None:
            return None
        return None if self.old_state.why_not_ours(live) else live

    @property
    def other_compute(self) -> LiveCompute | None:
        """The compute that has the new name, unless it is being deleted or is the one that this step replaces."""
        holder = self.name_holder
        if holder is None or holder.provisioning_state == "Deleting" or holder == self.own_compute:
            return None
        return holder

    @property
    def adopted(self) -> LiveCompute | None:
        """The other compute, if it would be kept. A failed one would be deleted and created again."""
        other = self.other_compute
        return other if other and other.provisioning_state not in FAILED else None

    @property
    def deletes_old_compute(self) -> bool:
        """Whether the old compute is deleted, before or after its replacement is created."""
        if self.old_state is None or Operation.DELETE not in self.effects or self.old_state.meta.retain:
            return False
        return bool(self.own_compute or self.unread)

    @property
    def deletes_first(self) -> bool:
        """Whether a compute is deleted before the new one is created, so that a refusal of the new one is a loss."""
        if not self.creates or self.inputs is None:
            return False
        if self.other_compute:
            return True
        if self.inputs.meta.create_first and not self.inputs.has_known_id:
            return False  # The real run knows whether the name changes, and judges the step again.
        return (
            self.old_state is not None
            and self.deletes_old_compute
            and not keeps_old_compute(self.old_state, self.inputs)
        )

    @property
    def advice_severity(self) -> Severity:
        """The severity of a finding that stops no job of a compute that exists."""
        return "info" if self.exists else "warning"

    @property
    def likely_refusal_severity(self) -> Severity:
        """The severity of a finding for which Azure is likely, but not certain, to refuse a new compute."""
        return "error" if self.deletes_first else self.advice_severity
