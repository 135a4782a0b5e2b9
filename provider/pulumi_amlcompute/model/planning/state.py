"""What Pulumi stores for a resource. These shapes are a promise: see docs/state.md."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from .. import ids
from ..azure.computes import Observed, instant
from ..diagnostics import AmlComputeError
from ..values import Json, Values, known, present

STATE_VERSION = 1
OUTPUTS = ("principal_id", "provisioning_state", "created_on")
MAY_LAST = frozenset({*OUTPUTS, "subnet_id"})
"""What Azure fills in, and `check` can show to outlast an update."""
DEFAULT_TIMEOUTS = {"create": 45 * 60, "update": 45 * 60, "delete": 45 * 60, "read": 2 * 60}


@dataclass(frozen=True)
class Bookkeeping:
    """What the provider must know besides the arguments. Each field is stored as `__<field>`."""

    kind: str
    urn: str = ""
    owner: str = ""
    timeouts: dict[str, float] = field(default_factory=dict)
    """Seconds by operation, from `custom_timeouts`."""
    replace_on: list[str] = field(default_factory=list)
    retain: bool = False
    import_id: str = ""
    secrets: list[str] = field(default_factory=list)
    """The arguments that are secret."""
    defaulted: str = ""
    """The arguments that the program left out and that hold a default, with spaces between.

    Not a list: the engine saves all state after every step, at a cost for each value.
    """
    external: bool = False
    """Read with `.get`, and not managed."""

    def timeout(self, operation: str) -> float:
        return self.timeouts.get(operation, DEFAULT_TIMEOUTS[operation])

    def needs_saving(self, new: "Bookkeeping") -> bool:
        """Whether state must be rewritten, because `diff`, `read` and `delete` see nothing else."""

        def needed(book: Bookkeeping) -> tuple[object, ...]:
            return book.urn, book.owner, book.secrets, book.retain, book.timeout("delete"), book.timeout("read")

        return needed(self) != needed(new)

    def to_properties(self) -> Json:
        kept = {f"__{each.name}": getattr(self, each.name) for each in fields(self) if getattr(self, each.name)}
        return {"__version": STATE_VERSION, **kept}

    @staticmethod
    def from_properties(properties: Mapping[str, Any]) -> "Bookkeeping":
        version = properties.get("__version", STATE_VERSION)
        if version > STATE_VERSION:
            raise AmlComputeError(
                f"this resource's state has format {version}, and this release of pulumi-amlcompute reads formats up "
                f"to {STATE_VERSION}. Nothing was changed. Upgrade pulumi-amlcompute."
            )
        names = (each.name for each in fields(Bookkeeping))
        return Bookkeeping(**{name: properties[f"__{name}"] for name in names if f"__{name}" in properties})


def arguments_in(properties: Mapping[str, Any]) -> Values:
    return {name: value for name, value in properties.items() if not name.startswith("__") and name not in OUTPUTS}


@dataclass(frozen=True)
class _Resource:
    values: Values
    book: Bookkeeping

    @property
    def workspace_id(self) -> ids.ArmId:
        return ids.parse(self.values["workspace_id"], ids.WORKSPACE)

    @property
    def compute_id(self) -> ids.ArmId:
        return self.workspace_id.child("computes", self.values["compute_name"])


@dataclass(frozen=True)
class Declared(_Resource):
    """A resource as a program asks for it: Pulumi's inputs."""

    @property
    def identified(self) -> bool:
        """Whether the id is known, which in a preview it may not be."""
        return known(self.values["workspace_id"], self.values.get("compute_name"))

    def spells_out(self, name: str) -> bool:
        return name in self.values and name not in self.book.defaulted.split()

    def to_properties(self) -> Json:
        return {**self.values, **self.book.to_properties()}

    @staticmethod
    def from_properties(properties: Mapping[str, Any]) -> "Declared":
        return Declared(arguments_in(properties), Bookkeeping.from_properties(properties))


@dataclass(frozen=True)
class Stored(_Resource):
    """A resource as it was last seen: Pulumi's outputs. The values are the live ones, in the program's spelling."""

    outputs: Json = field(default_factory=dict)
    mark: str = ""
    overruled: Values = field(default_factory=dict)
    """What the program asked for, where Azure holds something else and that is accepted. None: not set."""

    @property
    def asked(self) -> Values:
        return present({**self.values, **self.overruled})

    def disowned(self, live: Observed) -> str | None:
        """Say why the live compute is not this resource's, or return None if it is."""
        created_on = self.outputs.get("created_on")
        if instant(live.created_on) != instant(created_on):
            return f"it was deleted and made again outside this stack (created {live.created_on}, not {created_on})"
        if live.stamp and live.stamp.mark != self.mark:
            return "another resource or stack has taken it over"
        return None

    def to_properties(self) -> Json:
        # Pulumi drops None from a mapping, so an overruled value is a list of one value or of none.
        overruled = {name: [] if value is None else [value] for name, value in self.overruled.items()}
        hidden = {"__mark": self.mark or None, "__overruled": overruled or None}
        return present({**self.values, **self.outputs, **self.book.to_properties(), **hidden})

    @staticmethod
    def from_properties(properties: Mapping[str, Any]) -> "Stored":
        return Stored(
            arguments_in(properties),
            Bookkeeping.from_properties(properties),
            {name: properties[name] for name in OUTPUTS if name in properties},
            properties.get("__mark", ""),
            {name: next(iter(held), None) for name, held in properties.get("__overruled", {}).items()},
        )
