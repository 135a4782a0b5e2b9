"""A spec declares each argument of a resource once; everything else is derived from it."""

import difflib
from collections.abc import Collection, Iterator, Mapping
from functools import cache
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, ValidatorFunctionWrapHandler
from pydantic import field_validator as validator

from ..diagnostics import Diagnostic, invalid_argument
from ..values import UNKNOWN, Values, drop_none, is_known
from .arguments import Arg, Bundle


class Spec(BaseModel):
    """The arguments of one kind of resource. Values travel as plain dicts, since some may be unknown."""

    model_config = ConfigDict(defer_build=True, extra="forbid", strict=True)

    kind: ClassVar[str]
    noun: ClassVar[str]

    @classmethod
    @cache
    def arguments(cls) -> dict[str, Arg]:
        return {
            name: item
            for name, field in cls.model_fields.items()
            for annotation in field.metadata
            for item in (annotation if isinstance(annotation, Bundle) else [annotation])
            if isinstance(item, Arg)
        }

    @classmethod
    @cache
    def defaults(cls) -> Values:
        return drop_none({name: field.default for name, field in cls.model_fields.items() if not field.is_required()})

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> tuple[Values, list[Diagnostic]]:
        """Return the given values in normal form, and every problem. A bad value comes back unknown."""
        problems = [invalid_argument(name, cls._suggestion(name)) for name in given if name not in cls.model_fields]
        meant = {cls._meant(problem.subjects[0]) for problem in problems}
        values = {name: value for name, value in drop_none(given).items() if name in cls.model_fields}
        for name, field in cls.model_fields.items():
            if field.is_required() and name not in values:
                values[name] = UNKNOWN
                if name not in meant:
                    problems.append(invalid_argument(name, f"is required. {cls.arguments()[name].doc}"))
        parsed = cls.model_validate(values, context=problems)
        values = drop_none({name: getattr(parsed, name) for name in values})
        stand_ins = {name: UNKNOWN for name in meant if name and name not in values}
        conflicts = cls.conflicts({**cls.defaults(), **stand_ins, **values})
        return values, [*problems, *conflicts]

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        """Yield the problems that involve several arguments. Unknown values raise none."""
        return iter(())

    @classmethod
    def complete(cls, values: Values) -> Values:
        """Return valid values with the defaults and all that follows from them filled in."""
        return {**cls.defaults(), **values}

    @classmethod
    def with_id_segments(cls, names: Collection[str]) -> set[str]:
        """Return these arguments and all that hold the same text: an id and its segments."""
        whole = {name: arg.part_of or name for name, arg in cls.arguments().items()}
        return {name for name in whole if whole[name] in {whole.get(other) for other in names}}

    @classmethod
    def _meant(cls, name: str) -> str | None:
        by_name = {other: own for own, arg in cls.arguments().items() for other in (own, *arg.other_names)}
        closest = difflib.get_close_matches(name.lower(), by_name, n=1, cutoff=0.7)
        return by_name[closest[0]] if closest else None

    @classmethod
    def _suggestion(cls, name: str) -> str:
        if meant := cls._meant(name):
            return f"is not an argument of {cls.kind}; use {meant}. {cls.arguments()[meant].doc}"
        return f"is not an argument of {cls.kind}; remove it. The arguments are {', '.join(cls.model_fields)}"

    @validator("*", mode="wrap")
    @classmethod
    def _collect(cls, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        if not is_known(value):
            return value
        try:
            return validate(value)
        except ValidationError as error:
            assert info.field_name is not None
            assert info.context is not None
            secret = cls.arguments()[info.field_name].secret
            info.context.extend(invalid_argument(info.field_name, _explained(item, secret)) for item in error.errors())
            return UNKNOWN


def _explained(error: Mapping[str, Any], secret: bool) -> str:
    where = "".join(f"[{step!r}]" for step in error["loc"])
    if error["type"] == "value_error":
        text = str(error["ctx"]["error"])
    elif error["type"] == "missing":
        text = "is required"
    elif error["type"] == "extra_forbidden":
        text = "is not a known key; remove it"
    else:
        text = f"{'the value' if secret else repr(error['input'])} {error['msg'].removeprefix('Input ')}"
    return f"{where} {text}".strip()
