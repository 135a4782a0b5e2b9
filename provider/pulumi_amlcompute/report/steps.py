"""The parts of `pulumi preview --json` that the report reads, as pydantic models that reject a damaged file."""

from collections.abc import Collection
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator

from ..model import ids
from ..model.planning.state import Inputs, State
from ..model.schema.arguments import id_of
from ..model.schema.compute import ComputeSpec, WorkspaceResourceSpec
from ..model.values import UNKNOWN, Json, drop_none, is_known, leaves, map_leaves

SECRET = "[secret]"
HIDDEN_VALUES = (SECRET, repr(UNKNOWN))
_PULUMI_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"
_Keyword = Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)]
_Count = Annotated[int, Field(gt=-(2**63), lt=2**63)]
_Item = TypeVar("_Item")
_List = Annotated[list[_Item], Field(fail_fast=True)]
"""Only the first error is shown, and a wrong file could have a million."""


class _PreviewModel(BaseModel):
    """Accepts keys in any letter case. A null or an empty string counts as a missing key."""

    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", ""), defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _normalize_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key.lower(): value for key, value in given.items() if value not in (None, "")}


class StepState(_PreviewModel):
    """A resource before or after a step. The names of its inputs and outputs are in lower case."""

    type: str
    id: str = ""
    parent: str = ""
    custom: bool = False
    delete: bool = False
    """Whether the resource has been replaced, and waits to be deleted."""
    external: bool = False
    retain_on_delete: bool = False
    deleted_with: str = ""
    inputs: Json = {}
    spelled_inputs: Json = Field(default={}, validation_alias="inputs")
    """The inputs as the preview has them, for the spelling of their names."""
    outputs: Json = {}
    dependencies: _List[str] = []
    property_dependencies: dict[str, _List[str] | None] = {}

    @field_validator("inputs", "outputs")
    @classmethod
    def _normalize_properties(cls, properties: Json) -> Json:
        lower_case = {name.lower(): value for name, value in drop_none(properties).items()}
        return dict(map_leaves(lambda value: UNKNOWN if value == _PULUMI_UNKNOWN else value, lower_case))


class Step(_PreviewModel):
    op: _Keyword
    urn: str
    old_state: StepState | None = None
    new_state: StepState | None = None
    replace_reasons: _List[str] = []
    is_pending_delete: bool = False
    """Not from Pulumi: `choose_main_steps` sets this."""
    undoes_drift: bool = False
    """Not from Pulumi either: whether the step is needed only because of what the refresh found."""


class EngineMessage(_PreviewModel):
    urn: str = ""
    message: str = ""
    severity: _Keyword

    @property
    def text(self) -> str:
        return self.message.removeprefix(f"{self.severity}: ").strip()


class PreviewFile(_PreviewModel):
    config: Json = {}
    steps: _List[Step] = []
    diagnostics: _List[EngineMessage] = []
    change_summary: dict[str, int] = {}
    maybe_corrupt: bool = False


class _MaybeUnknown(BaseModel):
    """Accepts a value that is not known yet in place of any field."""

    @field_validator("*", mode="wrap")
    @classmethod
    def _allow_unknown(cls, value: Any, validate: Any) -> Any:
        return validate(value) if is_known(value) else value


class _Grant(_MaybeUnknown):
    principal: str
    role: str
    scope: str


class Metadata(BaseModel):
    """The keys that this provider stores beside a resource's arguments, as far as the report depends on them."""

    kind: str = Field(alias="__kind")
    version: int = Field(1, alias="__version")
    urn: str = Field("", alias="__urn")
    secrets: _List[str] = Field([], alias="__secrets")
    replace_on: _List[str] = Field([], alias="__replace_on")
    defaulted: str = Field("", alias="__defaulted")
    timeouts: dict[str, float] = Field({}, alias="__timeouts")
    added_arguments: str = Field("", alias="__added_arguments")
    grants: dict[str, _Grant | Literal["[secret]"]] | Literal["[secret]"] = Field({}, alias="__grants")
    server_overrides: dict[str, list[Any] | Literal["[secret]"]] | str = Field({}, alias="__overruled")
    """Pulumi prints `[secret]` in place of a secret entry, and for state in format 1 in place of the whole mapping."""


class Arguments(_MaybeUnknown):
    """The arguments that the report calculates with. The spec is too strict for this: state holds Azure's values."""

    workspace_id: Annotated[str, id_of(ids.WORKSPACE)]


class QuotaArguments(Arguments):
    limits: dict[str, _Count]


class ComputeArguments(Arguments):
    compute_name: str
    location: Annotated[str, StringConstraints(pattern=r"^[\w -]*$")] = ""
    vm_size: str = ""
    vm_priority: str = ""
    os_type: str = ""
    enable_node_public_ip: bool = True
    subnet_id: Annotated[str, id_of(ids.SUBNET)] = ""
    min_nodes: _Count = 0
    max_nodes: _Count = 0
    idle_seconds_before_scaledown: _Count = 0
    idle_minutes_before_shutdown: _Count = 0
    tags: dict[str, str] = {}
    schedules: _List[Json] = []
    identity_ids: _List[str] = []


Side = TypeVar("Side", Inputs, State)


def find_secrets(spec: type[WorkspaceResourceSpec], sides: list[Json]) -> frozenset[str]:
    """Return the names of the secret arguments.

    Pulumi's own masking is not enough: a value can be secret on one side only, or be repeated as part of an id.
    """
    names = {name for name, argument in spec.arguments().items() if argument.secret}
    for side in sides:
        names.update(Metadata.model_validate(side).secrets)
        names.update(name for name, value in side.items() if SECRET in leaves(value))
    return frozenset(spec.with_id_segments(names))


def parse_side(side: type[Side], spec: type[WorkspaceResourceSpec], stored: Json, secrets: Collection[str]) -> Side:
    """Return a resource's inputs or state without its secret values. Raise ValidationError if they are damaged."""
    metadata = Metadata.model_validate(stored)
    overrides = metadata.server_overrides if isinstance(metadata.server_overrides, dict) else {}
    properties: Json = {name: UNKNOWN if name in secrets else value for name, value in stored.items()}
    shown = {name: value for name, value in overrides.items() if name not in secrets and value != SECRET}
    properties["__overruled"] = shown
    if "__grants" in secrets:
        properties["__grants"] = {}
    properties["__version"] = metadata.version
    properties["__kind"] = spec.kind
    parsed = side.from_properties(properties)
    model = ComputeArguments if issubclass(spec, ComputeSpec) else QuotaArguments
    arguments = model.model_validate(parsed.values)
    parsed.values.update((name, value) for name, value in arguments if name in parsed.values)
    return parsed
