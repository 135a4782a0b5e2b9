"""What a spec says about each argument, besides its type."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum
from functools import cache
from typing import Any

from annotated_types import GroupedMetadata
from pydantic import AfterValidator, BeforeValidator, TypeAdapter

from .. import ids
from ..values import is_known


class Change(Enum):
    """What a change of an argument does. The value is the wording in the docs."""

    FIXED = "replaces"
    IN_PLACE = "in place"
    REFUSED = "refused"
    NEVER = "never a change"


def as_is(value: Any) -> Any:
    return value


def ignore_case(value: Any) -> Any:
    return str(value).lower().rstrip("/")


@dataclass(frozen=True)
class Arg:
    change: Change
    doc: str
    path: str | None = None
    """Where the value stands in ARM's body."""
    fallback_path: str | None = None
    """Where to read it when `path` is empty."""
    normalize: Callable[[Any], Any] = as_is
    """Two values are the same if their meanings are equal."""
    encode: Callable[[Any], Any] = as_is
    decode: Callable[[Any], Any] = as_is
    may_be_omitted: bool = False
    """Azure may leave it out of an answer even though it is set."""
    overridable: bool = False
    """Azure or a policy may keep another value; that is a warning, not an error."""
    secret: bool = False
    part_of: str | None = None
    """The id argument of which this is one segment."""
    action: str | None = None
    """The POST that changes it, where a second PUT does not."""
    cleared: Any = None
    """What that POST sends to remove the value."""
    default_doc: str | None = None
    other_names: tuple[str, ...] = ()
    """Its names in Microsoft's SDKs and Terraform."""

    def same(self, one: Any, other: Any) -> bool:
        if one is None or other is None:
            return one is other
        return is_known(one, other) and bool(self.normalize(one) == self.normalize(other))


class Bundle(GroupedMetadata):
    """Several annotations of one field, for a declaration that kinds share with a difference."""

    def __init__(self, *annotations: object) -> None:
        self._annotations = annotations

    def __iter__(self) -> Iterator[object]:
        return iter(self._annotations)


def _squeezed(text: object) -> str:
    return re.sub(r"[\s_-]", "", str(text)).lower()


def spelled_as(*words: str) -> Callable[[Any], Any]:
    """Map any case or separators of these words to the word, and leave other values alone."""
    by_squeezed = {_squeezed(word): word for word in words}
    return lambda value: by_squeezed.get(_squeezed(value), value)


def one_of(*words: str) -> BeforeValidator:
    respell = spelled_as(*words)

    def choose(value: Any) -> Any:
        if respell(value) not in words:
            raise ValueError(f"{value!r} is not allowed; use {' or '.join(map(repr, words))}")
        return respell(value)

    return BeforeValidator(choose)


def whole_number(least: int, most: int = 2**31 - 1) -> BeforeValidator:
    """Accept 4, 4.0 (Pulumi has one number type) and "4" (stack config is text)."""

    def convert(value: Any) -> int:
        number = value
        if (isinstance(value, float) and value.is_integer()) or (
            isinstance(value, str) and re.fullmatch(r"-?\d{1,12}", value)
        ):
            number = int(value)
        if type(number) is not int:
            raise ValueError(f"{value!r} is not a whole number; use one such as {max(least, 2)}")
        if not least <= number <= most:
            bound = f"at least {least}" if number < least else f"at most {most}"
            raise ValueError(f"{number} is out of range; use {bound}")
        return number

    return BeforeValidator(convert)


def matching(pattern: str, remedy: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} is not valid; {remedy}")
        return text

    return AfterValidator(check)


def id_of(resource_type: str) -> AfterValidator:
    return AfterValidator(lambda text: str(ids.parse(text, resource_type)))


SEGMENT = matching(ids.SEGMENT, "give the bare name, not an id")
NONE_IF_EMPTY = AfterValidator(lambda value: value or None)


@cache
def _durations() -> TypeAdapter[timedelta]:
    return TypeAdapter(timedelta)


def seconds_in(duration: str) -> int:
    """Read an ISO 8601 duration such as PT1M40S."""
    return round(_durations().validate_python(duration).total_seconds())
