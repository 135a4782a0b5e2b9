"""The parts of `pulumi preview --json` that the report reads."""

from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from ..model.values import UNKNOWN, Json, map_leaves

SECRET = "[secret]"
_UNKNOWN = "04da6b54-80e4-46f7-96ec-b56ff0331ba9"


def name_in(urn: str) -> str:
    return urn.split("::", 3)[-1]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=lambda name: name.replace("_", ""), defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _in_any_case(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        return {key.lower(): value for key, value in given.items() if value not in (None, "")}


class StepState(_Part):
    type: str
    custom: bool = False
    external: bool = False
    retain_on_delete: bool = False
    inputs: Json = {}
    outputs: Json = {}
    dependencies: list[str] = []
    property_dependencies: dict[str, list[str] | None] = {}

    @field_validator("inputs", "outputs")
    @classmethod
    def _with_unknowns(cls, properties: Json) -> Json:
        """The names come back in lower case."""
        named = {name.lower(): value for name, value in properties.items() if value is not None}
        return dict(map_leaves(lambda value: UNKNOWN if value == _UNKNOWN else value, named))


class Step(_Part):
    op: str
    urn: str
    old_state: StepState | None = None
    new_state: StepState | None = None
    replace_reasons: list[str] = []

    @field_validator("op")
    @classmethod
    def _lower(cls, op: str) -> str:
        return op.strip().lower()


class EngineMessage(_Part):
    urn: str = ""
    message: str = ""
    severity: str

    @property
    def text(self) -> str:
        return self.message.removeprefix(f"{self.severity.lower()}: ").strip()


class Digest(_Part):
    steps: list[Step] = []
    diagnostics: list[EngineMessage] = []
    change_summary: dict[str, int] = {}
    maybe_corrupt: bool = False

    def said(self, severity: str) -> list[EngineMessage]:
        return [each for each in self.diagnostics if each.severity.lower() == severity]
