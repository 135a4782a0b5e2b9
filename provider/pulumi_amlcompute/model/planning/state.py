"""What Pulumi stores for a resource. These shapes are a promise: see docs/state.md."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from .. import ids
from ..azure.computes import LiveCompute, parse_timestamp
from ..diagnostics import AmlComputeError
from ..values import Json, Values, drop_none, is_known

STATE_VERSION = 1
OUTPUT_NAMES = ("principal_id", "provisioning_state", "created_on")
STABLE_OUTPUT_NAMES = frozenset({*OUTPUT_NAMES, "subnet_id"})
"""What Azure fills in, and `check` can show to outlast an update."""
DEFAULT_TIMEOUTS = {"create": 45 * 60, "update": 45 * 60, "delete": 45 * 60, "read": 2 * 60}


@dataclass(frozen=True)
class ResourceMetadata:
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

    def needs_saving(self, new: "ResourceMetadata") -> bool:
        """Whether state must be rewritten, because `diff`, `read` and `delete` see nothing else."""

        def needed(meta: ResourceMetadata) -> tuple[object, ...]:
            return meta.urn, meta.owner, meta.secrets, meta.retain, meta.timeout("delete"), meta.timeout("read")

        return needed(self) != needed(new)

    def to_properties(self) -> Json:
        kept = {f"__{each.name}": getattr(self, each.name) for each in fields(self) if getattr(self, each.name)}
        return {"__version": STATE_VERSION, **kept}

    @staticmethod
    def from_properties(properties: Mapping[str, Any]) -> "ResourceMetadata":
        version = properties.get("__version", STATE_VERSION)
        if version > STATE_VERSION:
            raise AmlComputeError(
                f"this resource's state has format {version}, and this release of pulumi-amlcompute reads formats up "
                f"to {STATE_VERSION}. Nothing was changed. Upgrade pulumi-amlcompute."
            )
        names = (each.name for each in fields(ResourceMetadata))
        return ResourceMetadata(**{name: properties[f"__{name}"] for name in names if f"__{name}" in properties})


def arguments_in(properties: Mapping[str, Any]) -> Values:
    return {name: value for name, value in properties.items() if not name.startswith("__") and name not in OUTPUT_NAMES}


@dataclass(frozen=True)
class _Resource:
    values: Values
    meta: ResourceMetadata

    @property
    def workspace_id(self) -> ids.ArmId:
        return ids.parse(self.values["workspace_id"], ids.WORKSPACE)

    @property
    def compute_id(self) -> ids.ArmId:
        return self.workspace_id.child("computes", self.values["compute_name"])


@dataclass(frozen=True)
class Inputs(_Resource):
    """A resource as a program asks for it: Pulumi's inputs."""

    @property
    def has_known_id(self) -> bool:
        """Whether the id is known, which in a preview it may not be."""
        return is_known(self.values["workspace_id"], self.values.get("compute_name"))

    def is_explicit(self, name: str) -> bool:
        return name in self.values and name not in self.meta.defaulted.split()

    def to_properties(self) -> Json:
        return {**self.values, **self.meta.to_properties()}

    @staticmethod
    def from_properties(properties: Mapping[str, Any]) -> "Inputs":
        return Inputs(arguments_in(properties), ResourceMetadata.from_properties(properties))


@dataclass(frozen=True)
class State(_Resource):
    """A resource as it was last seen: Pulumi's outputs. The values are the live ones, in the program's spelling."""

    outputs: Json = field(default_factory=dict)
    creation_id: str = ""
    server_overrides: Values = field(default_factory=dict)
    """What the program asked for, where Azure holds something else and that is accepted. None: not set."""

    @property
    def requested_values(self) -> Values:
        return drop_none({**self.values, **self.server_overrides})

    def why_not_ours(self, live: LiveCompute) -> str | None:
        """Say why the live compute is not this resource's, or return None if it is."""
        created_on = self.outputs.get("created_on")
        if parse_timestamp(live.created_on) != parse_timestamp(created_on):
            return f"it was deleted and made again outside this stack (created {live.created_on}, not {created_on})"
        if live.owner_tag and live.owner_tag.creation_id != self.creation_id:
            return "another resource or stack has taken it over"
        return None

    def to_properties(self) -> Json:
        # Pulumi drops None from a mapping, so an overruled value is a list of one value or of none.
        server_overrides = {name: [] if value is None else [value] for name, value in self.server_overrides.items()}
        hidden = {"__mark": self.creation_id or None, "__overruled": server_overrides or None}
        return drop_none({**self.values, **self.outputs, **self.meta.to_properties(), **hidden})

    @staticmethod
    def from_properties(properties: Mapping[str, Any]) -> "State":
        return State(
            arguments_in(properties),
            ResourceMetadata.from_properties(properties),
            {name: properties[name] for name in OUTPUT_NAMES if name in properties},
            properties.get("__mark", ""),
            {name: next(iter(held), None) for name, held in properties.get("__overruled", {}).items()},
        )
