"""The base class of the specs. A spec declares each argument of one kind of resource, and validates a program's values.

The mapping to ARM, the diff, the constructors' signatures and the reference tables are all derived from the specs.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any, ClassVar

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from ..diagnostics import Diagnostic, InvalidValue, invalid_argument, missing_argument
from ..spelling import closest_name
from ..values import UNKNOWN, Values, drop_none, is_known
from .arguments import Arg


class Spec(BaseModel):
    """The arguments of one kind of resource. Values are plain dicts, because in a preview some are unknown.

    The docstring of a spec that has a `kind` becomes the docstring of the public resource class.
    """

    model_config = ConfigDict(defer_build=True, extra="forbid", strict=True)

    kind: ClassVar[str]
    """The name of the resource's class, which is also stored in state."""
    noun: ClassVar[str]
    """What messages call the resource."""

    @classmethod
    @cache
    def arguments(cls) -> dict[str, Arg]:
        """Return the declaration of each argument, by name."""
        fields = cls.model_fields
        return {name: item for name in fields for item in fields[name].metadata if isinstance(item, Arg)}

    @classmethod
    @cache
    def defaults(cls) -> Values:
        """Return each argument's default. An argument that is required, or unset by default, has no key."""
        return drop_none({name: field.default for name, field in cls.model_fields.items() if not field.is_required()})

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> tuple[Values, list[Diagnostic]]:
        """Return the given values in normal form, and every problem. An invalid value is returned as UNKNOWN."""
        unknown_names = [name for name in given if name not in cls.model_fields]
        problems = [cls._describe_unknown_argument(name) for name in unknown_names]
        # A misspelt argument is reported once, and not a second time as missing.
        misspelt = {intended: UNKNOWN for intended in map(cls._guess_argument, unknown_names) if intended}
        values = {name: value for name, value in drop_none(given).items() if name in cls.model_fields}
        for name, field in cls.model_fields.items():
            if field.is_required() and name not in values:
                values[name] = UNKNOWN
                if name not in misspelt:
                    remedy = f"Add {cls._describe_argument(name)}."
                    problems.append(missing_argument([name], "This argument is required.", remedy))
        parsed = cls.model_validate(values, context=problems)
        values = drop_none({name: getattr(parsed, name) for name in values})
        return values, [*problems, *cls.conflicts({**cls.defaults(), **misspelt, **values})]

    @classmethod
    def conflicts(cls, values: Values) -> Iterator[Diagnostic]:
        """Yield the problems that involve several arguments. An unknown value never causes one."""
        return iter(())

    @classmethod
    def complete(cls, values: Values) -> Values:
        """Return valid values with the defaults, and the values derived from other arguments, filled in."""
        return {**cls.defaults(), **values}

    @classmethod
    def with_id_segments(cls, names: Collection[str]) -> set[str]:
        """Return these argument names, and those that share text with them: an id and all of its segments."""
        id_names = {name: arg.part_of or name for name, arg in cls.arguments().items()}
        wanted = {id_names.get(name) for name in names}
        return {name for name, id_name in id_names.items() if id_name in wanted}

    @classmethod
    def _guess_argument(cls, name: str) -> str | None:
        """Return the argument that an unknown name probably stands for."""
        our_names = {alias: ours for ours, arg in cls.arguments().items() for alias in (ours, *arg.other_names)}
        return our_names.get(closest_name(name, our_names, typos_only=True) or "")

    @classmethod
    def _describe_argument(cls, name: str) -> str:
        """Return the name, with the first sentence of its meaning in brackets."""
        meaning = cls.arguments()[name].doc.partition(". ")[0].rstrip(".")
        return f"{name} ({meaning[0].lower()}{meaning[1:]})"

    @classmethod
    def _describe_unknown_argument(cls, name: str) -> Diagnostic:
        remedy = f"Remove it. The arguments are {', '.join(cls.model_fields)}."
        if intended := cls._guess_argument(name):
            remedy = f"Use {cls._describe_argument(intended)} instead."
        return Diagnostic("error", "unknown-argument", "There is no argument of this name.", remedy, (name,))

    @field_validator("*", mode="wrap")
    @classmethod
    def _collect_problems(cls, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        """Skip an unknown value. Add an invalid value's problems to the context, so that all are reported at once."""
        if not is_known(value):
            return value
        try:
            return validate(value)
        except ValidationError as error:
            assert info.field_name is not None
            assert info.context is not None
            secret = cls.arguments()[info.field_name].secret
            info.context.extend(_to_diagnostic(info.field_name, item, secret) for item in error.errors())
            return UNKNOWN


def _to_diagnostic(name: str, error: Mapping[str, Any], secret: bool) -> Diagnostic:
    """Reword one of pydantic's errors about the argument `name`."""
    raised = error.get("ctx", {}).get("error")
    if isinstance(raised, InvalidValue):
        problem = invalid_argument(name, raised.cause, raised.remedy)
    elif error["type"] == "missing":
        problem = invalid_argument(name, "A required key is missing.", "Add it.")
    elif error["type"] == "extra_forbidden":
        problem = invalid_argument(name, "This key is not known.", "Correct its spelling, or remove it.")
    else:
        subject = "The value" if secret else f"The value {error['input']!r}"
        needs_quotes = error["type"] == "string_type" and isinstance(error["input"], int | float)
        remedy = "Put it in quotes." if needs_quotes else "Correct the value."
        problem = invalid_argument(name, f"{subject} {error['msg'].removeprefix('Input ')}.", remedy)
    if location := "".join(f"[{step!r}]" for step in error["loc"] if step != "[key]"):
        return replace(problem, cause=f"At {location}, {problem.cause[0].lower()}{problem.cause[1:]}")
    return problem
