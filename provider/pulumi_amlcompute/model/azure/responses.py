"""Parses Azure's JSON with pydantic, so that a response in an unexpected form is told apart from a bug of ours."""

from typing import Any, TypeVar

from pydantic import AliasGenerator, AliasPath, BaseModel, ConfigDict, Field, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from ..diagnostics import AmlComputeError

Model = TypeVar("Model", bound=BaseModel)


class UnexpectedResponse(AmlComputeError):
    default_code = "unexpected-response"


class AzureModel(BaseModel):
    """The part of a response that we use. A field reads the camelCase key of its name, or the path given to `at`.

    A null counts as a missing key, so that the field's default applies.
    """

    model_config = ConfigDict(
        frozen=True, defer_build=True, populate_by_name=True, alias_generator=AliasGenerator(validation_alias=to_camel)
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        return {key: cls._drop_nulls(value) for key, value in body.items() if value is not None}  # type: ignore[operator]


def at(path: str, default: Any = ...) -> Any:
    """Declare a field that is read from a dotted path, such as `properties.subnet.id`. No default: required."""
    return Field(default, validation_alias=AliasPath(*path.split(".")))


def parse_response(model: type[Model], body: object, what: str) -> Model:
    """Return the parsed body, or raise UnexpectedResponse. `what` names it in a sentence, as in "a VM size"."""
    try:
        return model.model_validate(body)
    except ValidationError as error:
        # The values are left out, because a response can hold a secret.
        first = error.errors()[0]
        path = ".".join(map(str, first["loc"])) or "the body"
        cause = f"Azure returned {what} in an unexpected form ({path}: {first['msg']})."
        raise UnexpectedResponse(cause, "Please report this to pulumi-amlcompute.") from None
