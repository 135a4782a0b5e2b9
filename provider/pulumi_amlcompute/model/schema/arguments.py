"""`argument` declares one argument of a spec. The other functions compare values, check ids and parse Azure's JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field, WrapValidator

from .. import ids
from ..azure.responses import parse_as
from ..spelling import spelled_as
from ..values import is_known

T = TypeVar("T")


class Change(Enum):
    """What happens when the program changes an argument. The value is the wording in the reference tables."""

    FIXED = "replaces"
    IN_PLACE = "in place"
    RESIZE = "resizes"
    """In place too. But a resize restarts the machine, so only a change of the program causes one, and drift never."""
    REFUSED = "refused"
    NEVER = "never a change"


def as_is(value: Any) -> Any:
    return value


def ignore_case(value: Any) -> Any:
    """Normalize a name or an ARM id, in which letter case and a trailing slash mean nothing."""
    return str(value).lower().rstrip("/")


@dataclass(frozen=True)
class Arg:
    """Everything about an argument except its type and default: its meaning, its place in ARM, and how it changes."""

    change: Change
    doc: str
    """The meaning, in complete sentences. `make docs` adds the choices, the default and the effect of a change."""
    path: str | None = None
    """The dotted path of the value in ARM's request and response bodies."""
    fallback_path: str | None = None
    """The path to read when a response has nothing at `path`."""
    normalize: Callable[[Any], Any] = as_is
    """Two values are the same if this function gives equal results for them."""
    encode: Callable[[Any], Any] = as_is
    """Converts the program's value to ARM's form."""
    decode: Callable[[Any], Any] = as_is
    """Converts ARM's value to the program's form. For a malformed value it raises ValueError, and nothing else."""
    may_be_omitted: bool = False
    """True if Azure may leave the value out of a response even though it is set."""
    overridable: bool = False
    """True if Azure or a policy may keep another value than the one sent. That gives a warning, not an error."""
    left_alone: bool = False
    """True if a program that omits the argument accepts any live value, in an adoption and in a refresh."""
    kept_by_replacement: bool = False
    """True if a replacement gets the old compute's value when the program omits the argument."""
    azure_default: Any = None
    """What Azure gives a new compute if no value is sent."""
    api_version: str | None = None
    """The API version with which to write and read the value, if the provider's usual version does not have it."""
    secret: bool = False
    """True if the value is a secret even when the program passes plain text."""
    secret_from_azure: bool = False
    """True if a value that the program did not give may hold a credential, and so is treated as a secret."""
    part_of: str | None = None
    """The name of the id argument of which this argument is one segment."""
    action: str | None = None
    """The POST action that changes the value, where a second PUT does not."""
    action_key: str | None = None
    """The value's key in the body of the POST action, if that is not the last part of `path`."""
    cleared: Any = None
    """The value that the POST action sends to remove the setting. In a program it means "none, whoever set it"."""
    default_doc: str | None = None
    """Describes a default that is worked out at run time, as a phrase that can follow "Default:"."""
    filled_in: bool = False
    """True if the provider always works out a value that the program omits, so that the output is never None."""
    other_names: tuple[str, ...] = ()
    """The argument's names in Microsoft's SDKs and Terraform. A program that uses one is told our name."""

    @property
    def stays_if_omitted(self) -> bool:
        """Whether the live value stays when the program stops giving the argument, because it cannot be removed."""
        return self.left_alone and self.cleared is None

    def same(self, one: Any, other: Any) -> bool:
        """Return whether two values mean the same. An unknown value never equals anything."""
        one, other = (self.cleared if value is None else value for value in (one, other))
        if one is None or other is None:
            return one is other
        return is_known(one, other) and bool(self.normalize(one) == self.normalize(other))


def argument(change: Change, doc: str, *validators: object, default: Any = None, **details: Any) -> Any:
    """Declare a field of a spec. `default=...` makes it required, and `details` are the other fields of `Arg`."""
    field = Field(default)
    field.metadata += [*validators, Arg(change, doc, **details)]
    return field


def id_of(resource_type: str) -> AfterValidator:
    """Accept the ARM id of a resource of this type, and return it in its usual spelling."""
    return AfterValidator(lambda text: str(ids.parse(text, resource_type)))


def _keep_placeholder(value: Any, validate: Callable[[Any], Any]) -> Any:
    return validate(value) if isinstance(value, str | int | float | list | dict | None) else value


OrPlaceholder = Annotated[T, WrapValidator(_keep_placeholder)]
"""A JSON value of type T, or the object that `amlcompute convert` puts in place of a value that a template computes."""


def decode_text(value: object) -> Any:
    """Parse text from Azure. Empty text means that the value is not set."""
    return parse_as(str | None, value) or None


def decode_word(*words: str, not_set: str = "") -> Callable[[object], Any]:
    """Return a function that parses one of these words from Azure, in any letter case. `not_set` gives None."""
    respell = spelled_as(*words, not_set)

    def decode(value: object) -> Any:
        word = respell(decode_text(value) or not_set)
        return None if word == not_set else word

    return decode


def seconds_in(duration: str) -> int:
    """Return the seconds in an ISO 8601 duration such as PT1M40S. Raise ValueError for anything else."""
    parsed: timedelta = parse_as(timedelta, duration)
    return round(parsed.total_seconds())
