"""What Pulumi stores for a resource: its inputs, and its outputs, which are called its state here.

Every later release must be able to read these keys. A change to them needs a step in `upgrades.py`.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from .. import ids
from ..azure.computes import LiveCompute, parse_timestamp
from ..ids import ArmId
from ..owner_tag import IMPORTED, OwnerTag
from ..spelling import family_key
from ..values import Json, Values, drop_none, is_known
from .omitted_defaults import omit_defaults, restore_defaults
from .secrets import SECRET_FROM_AZURE
from .upgrades import FIRST_RELEASE_ARGUMENTS, MAY_SHOW_SECRET, current_format, upgrade

OUTPUT_NAMES = ("principal_id", "provisioning_state", "created_on")
STABLE_OUTPUT_NAMES = frozenset({*OUTPUT_NAMES, "subnet_id"})
"""The outputs that Azure fills in, and that the preview of an update can show as unchanged."""
DEFAULT_TIMEOUTS = {"create": 45 * 60, "update": 45 * 60, "delete": 45 * 60, "read": 2 * 60}


@dataclass(frozen=True)
class ResourceMetadata:
    """What the provider must know besides the arguments. Each field is stored under the key `__<field>`.

    Two lists of names are stored as text with spaces between, because the engine saves all state after every step, at
    a cost for each value.
    """

    kind: str
    urn: str = ""
    owner: str = ""
    """The first half of the owner tag."""
    timeouts: dict[str, float] = field(default_factory=dict)
    """Seconds by operation, from `custom_timeouts`."""
    replace_on: list[str] = field(default_factory=list)
    retain: bool = False
    create_first: bool = False
    """Whether the program sets `delete_before_replace=False`."""
    import_id: str = ""
    secrets: list[str] = field(default_factory=list)
    """The arguments and outputs that are secret."""
    defaulted: str = ""
    """The arguments that the program left out and that hold their default."""
    added_arguments: str = ""
    """The arguments added since the first release that this state already records."""
    grants: Json = field(default_factory=dict)
    """The role assignments that the components declare for the compute's identities. See `host/grants.py`."""
    owning_stack: str = ""
    """What a role assignment's description says about the stack that owns it."""
    claims: str = ""
    """The role assignments that state holds although they lack this stack's mark. See `assignments.py`."""
    external: bool = False
    """Whether the resource is read with `.get`, and not managed."""

    def timeout(self, operation: str) -> float:
        return self.timeouts.get(operation, DEFAULT_TIMEOUTS[operation])

    def knows(self, argument: str) -> bool:
        """Whether the argument existed when this was written. If not, its absence does not mean "not set"."""
        return argument in FIRST_RELEASE_ARGUMENTS.get(self.kind, ()) or argument in self.added_arguments.split()

    def is_new_and_defaulted(self, argument: str) -> bool:
        """Whether the argument is newer than the first release, and the program leaves it to its default."""
        return argument in self.added_arguments.split() and argument in self.defaulted.split()

    def with_known_arguments(self, arguments: Iterable[str]) -> "ResourceMetadata":
        added = set(arguments).difference(FIRST_RELEASE_ARGUMENTS.get(self.kind, ()))
        return replace(self, added_arguments=" ".join(sorted(added)))

    def keeping_secrets(self, old: "ResourceMetadata", overridden: Iterable[str]) -> "ResourceMetadata":
        """Keep each overridden argument secret if it was before, because Azure may still hold the secret value."""
        kept = set(old.secrets).intersection(overridden)
        return replace(self, secrets=sorted(kept.union(self.secrets)))

    def needs_saving(self, new: "ResourceMetadata") -> bool:
        """Whether `new` differs in something that `read` or `delete` uses. They see only the saved outputs."""

        def used_later(meta: ResourceMetadata) -> tuple[object, ...]:
            return meta.urn, meta.owner, meta.secrets, meta.retain, meta.timeout("delete"), meta.timeout("read")

        return used_later(self) != used_later(new)

    def to_properties(self) -> Json:
        not_empty = {f"__{name}": value for name, value in vars(self).items() if value}
        return {"__version": current_format(), **not_empty}

    @staticmethod
    def from_properties(properties: Mapping[str, Any]) -> "ResourceMetadata":
        properties = upgrade(properties)
        names = (each.name for each in fields(ResourceMetadata))
        return ResourceMetadata(**{name: properties[f"__{name}"] for name in names if f"__{name}" in properties})


def arguments_in(properties: Mapping[str, Any]) -> Values:
    # For a role assignment, `principal_id` is an argument.
    outputs = () if "role" in properties else OUTPUT_NAMES
    return {name: value for name, value in properties.items() if not name.startswith("__") and name not in outputs}


def type_in_urn(urn: str) -> str:
    """Return the resource's own type, without those of its ancestors."""
    return "".join(urn.split("::")[2:3]).rpartition("$")[2]


def name_in_urn(urn: str) -> str:
    return urn.split("::", 3)[-1]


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

    def is_same_compute(self, other: "_Resource") -> bool:
        return self.compute_id.canonical == other.compute_id.canonical


@dataclass(frozen=True)
class Inputs(_Resource):
    """A resource as the program declares it, with defaults filled in."""

    @property
    def has_known_id(self) -> bool:
        """False in a preview that does not know the workspace or the name yet."""
        return is_known(self.values["workspace_id"], self.values.get("compute_name"))

    def is_explicit(self, name: str) -> bool:
        """Whether the program sets this argument, rather than leaving it to its default."""
        return name in self.values and name not in self.meta.defaulted.split()

    def to_properties(self) -> Json:
        return omit_defaults({**self.values, **self.meta.to_properties()})

    @staticmethod
    def from_properties(properties: Mapping[str, Any]) -> "Inputs":
        properties = restore_defaults(upgrade(properties))
        return Inputs(arguments_in(properties), ResourceMetadata.from_properties(properties))


@dataclass(frozen=True)
class State(_Resource):
    """A resource as it was last read from Azure. `values` are the live ones, in the program's spelling."""

    outputs: Json = field(default_factory=dict)
    creation_id: str = ""
    """The second half of the owner tag."""
    server_overrides: Values = field(default_factory=dict)
    """Where Azure holds another value and that is accepted: what the program asked for, or None for "not set"."""
    adopted_with_old_tag: bool = False
    """Whether an adoption had to keep the owner tag of the compute's creation, so that the tag does not show it."""
    may_show_secret: bool = False
    """Whether an earlier release may have stored one of the server overrides in plain text. This is never stored."""
    earlier_limits: dict[str, int] = field(default_factory=dict)
    """For a WorkspaceQuota, the limits that someone else had set, by `family_key`. A removal restores them."""

    @property
    def is_adopted(self) -> bool:
        """Whether the compute existed before this resource did."""
        return self.adopted_with_old_tag or OwnerTag(self.meta.owner, self.creation_id).adopted

    @property
    def awaits_adoption(self) -> bool:
        """Whether this comes from an import file, and no program has been compared with the compute yet."""
        return self.creation_id == IMPORTED

    @property
    def secret_outputs(self) -> set[str]:
        from_azure = self.values if self.meta.external else self.server_overrides
        earlier_limits = ["__earlier_limits"] if "limits" in self.meta.secrets else []
        return {*self.meta.secrets, *earlier_limits, *SECRET_FROM_AZURE.intersection(from_azure)}

    def needs_saving(self, inputs: Inputs) -> bool:
        """Whether Pulumi must store the outputs again, although Azure needs no change."""
        return self.may_show_secret or self.meta.needs_saving(
            inputs.meta.keeping_secrets(self.meta, self.server_overrides)
        )

    @property
    def requested_values(self) -> Values:
        return drop_none({**self.values, **self.server_overrides})

    def why_not_ours(self, live: LiveCompute) -> str | None:
        """Return why the live compute is not this resource's, as a clause, or None if it is."""
        created_on = self.outputs.get("created_on")
        if parse_timestamp(live.created_on) != parse_timestamp(created_on):
            return f"it was deleted and recreated outside this stack (created {live.created_on}, not {created_on})"
        if live.owner_tag and live.owner_tag.creation_id != self.creation_id:
            return "another resource or stack has taken it over"
        return None

    def to_properties(self) -> Json:
        # Pulumi drops None from a mapping, so each override is stored as a list of one value or of none.
        overrides = {name: [] if value is None else [value] for name, value in self.server_overrides.items()}
        # Only the inputs hold the grants. Copied here by a refresh, a secret scope would be stored in plain text.
        hidden: Json = {"__mark": self.creation_id or None, "__overruled": overrides or None, "__grants": None}
        hidden["__adopted"] = self.adopted_with_old_tag or None
        hidden["__earlier_limits"] = self.earlier_limits or None
        return omit_defaults(drop_none({**self.values, **self.outputs, **self.meta.to_properties(), **hidden}))

    @staticmethod
    def from_properties(properties: Mapping[str, Any]) -> "State":
        properties = restore_defaults(upgrade(properties))
        overrides = properties.get("__overruled", {})
        return State(
            values=arguments_in(properties),
            meta=ResourceMetadata.from_properties(properties),
            outputs={name: properties[name] for name in OUTPUT_NAMES if name in properties},
            creation_id=properties.get("__mark", ""),
            server_overrides={name: next(iter(listed), None) for name, listed in overrides.items()},
            adopted_with_old_tag="__adopted" in properties,
            may_show_secret=MAY_SHOW_SECRET in properties,
            earlier_limits=properties.get("__earlier_limits", {}),
        )


@dataclass(frozen=True)
class SavedLimit:
    cores: int
    earlier: int | None = None
    """The limit that someone else had set before the stack declared this one."""


def limit_id(workspace: ArmId, family: str) -> str:
    return f"{workspace.canonical}/quotas/{family_key(family)}"


def list_saved_limits(state: State) -> dict[str, SavedLimit]:
    """Return the limits in a WorkspaceQuota's state, by `limit_id`."""
    return {
        limit_id(state.workspace_id, family): SavedLimit(cores, state.earlier_limits.get(family_key(family)))
        for family, cores in state.values["limits"].items()
    }
