"""Parses Azure's JSON with pydantic, so that a response in an unexpected form is told apart from a bug of ours."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Annotated, Any, TypeVar

import pydantic
from pydantic import AfterValidator
from pydantic.alias_generators import to_camel

from ..diagnostics import AmlComputeError
from ..spelling import spelled_as
from ..values import drop_none

Model = TypeVar("Model", bound=pydantic.BaseModel)
_FROM_AZURE = "from Azure"
_PROVISIONING_STATES = ("Unknown", "Creating", "Updating", "Deleting", "Succeeded", "Failed", "Canceled")
_INSTANCE_STATES = (
    *("Creating", "CreateFailed", "Deleting", "Running", "Restarting", "Resizing", "JobRunning", "SettingUp"),
    *("SetupFailed", "Starting", "Stopped", "Stopping", "UserSettingUp", "UserSetupFailed", "Unknown", "Unusable"),
)


class UnexpectedResponse(AmlComputeError):
    """Azure answered with something that this package cannot use."""

    default_code = "unexpected-response"


class Record(pydantic.BaseModel):
    """Immutable data. `model_dump_json` saves it, and `model_validate_json` loads it again."""

    model_config = pydantic.ConfigDict(frozen=True, defer_build=True)


class AzureModel(Record):
    """The part of a response that we use. A field reads the camelCase key of its name, or the path given to `at`.

    A null counts as a missing key, so that the field's default applies.
    """

    model_config = pydantic.ConfigDict(
        populate_by_name=True, alias_generator=pydantic.AliasGenerator(validation_alias=to_camel)
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, body: Any) -> Any:
        if not isinstance(body, dict):
            return body
        return {key: cls._drop_nulls(value) for key, value in body.items() if value is not None}  # type: ignore[operator]


class NullableModel(AzureModel):
    """For a public result in which None has a meaning: inside a dict, or in a field that Azure must always return."""

    @pydantic.model_validator(mode="before")
    @classmethod
    def _drop_nulls(cls, body: Any, info: pydantic.ValidationInfo) -> Any:
        return drop_none(body) if info.context == _FROM_AZURE and isinstance(body, dict) else body


def at(path: str, default: Any = ...) -> Any:
    """Declare a field that is read from a dotted path, such as `properties.subnet.id`. No default: required."""
    return pydantic.Field(default, validation_alias=pydantic.AliasPath(*path.split(".")))


def from_azure(convert: Callable[[Any], Any]) -> pydantic.BeforeValidator:
    """Annotate a field with a conversion of Azure's value. The conversion is skipped when a saved result is loaded."""
    return pydantic.BeforeValidator(lambda value, info: convert(value) if info.context == _FROM_AZURE else value)


def parse_response(model: type[Model], body: object, what: str) -> Model:
    """Return the parsed body, or raise UnexpectedResponse. `what` names it in a sentence, as in "a VM size"."""
    with parsing(what):
        return model.model_validate(body, context=_FROM_AZURE)


_type_adapter: Callable[[Any], pydantic.TypeAdapter[Any]] = cache(pydantic.TypeAdapter)


def parse_as(shape: Any, value: object) -> Any:
    """Parse a value from Azure as this type. Raise pydantic's ValidationError, a ValueError, if it does not fit."""
    return _type_adapter(shape).validate_python(value)


@contextmanager
def parsing(what: str) -> Iterator[None]:
    """Turn pydantic's error into UnexpectedResponse."""
    try:
        yield
    except pydantic.ValidationError as error:
        cause = f"Azure returned {what} in an unexpected form ({describe_validation_error(error)})."
        raise UnexpectedResponse(cause, "Please report this to pulumi-amlcompute.") from None


def describe_validation_error(error: pydantic.ValidationError) -> str:
    """Name the first problem. pydantic's own text would quote the input, which may hold a secret."""
    first = error.errors()[0]
    path = ".".join(map(str, first["loc"])) or "top level"
    return f"{path}: {first['msg']}"


def known_words(*words: str) -> AfterValidator:
    """Annotate a field of text, so that these words get this spelling. Any other word is kept as Azure wrote it."""
    return AfterValidator(spelled_as(*words))


def _respell_cancelled(state: str) -> str:
    """ARM's contract says Canceled, but some of Azure's services write Cancelled."""
    return "Canceled" if state.lower() == "cancelled" else state


ProvisioningState = Annotated[str, AfterValidator(_respell_cancelled), known_words(*_PROVISIONING_STATES)]
"""The provisioning state of a compute, or the status of an operation."""
InstanceState = Annotated[str, known_words(*_INSTANCE_STATES)]
EnabledOrDisabled = Annotated[str, known_words("Enabled", "Disabled")]
