"""Validates a component's arguments. Plain values are checked at once, and Outputs as soon as they are known."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pulumi

from pulumi_amlcompute._component_support import (
    Diagnostic,
    InvalidValue,
    argument_error,
    ids,
    invalid_argument,
    is_deferred,
    redact_secrets,
)

T = TypeVar("T")


async def hide_secrets(text: str, *values: Any) -> str:
    """Mask in the text each of these values that is secret, and every name in a secret ARM id."""
    outputs = [pulumi.Output.from_input(value) for value in values]
    return redact_secrets(text, [await output.future() for output in outputs if await output.is_secret()])


class Validator:
    """Collects the problems in one component's arguments, so that one error can list them all."""

    def __init__(self, class_name: str, name: str) -> None:
        self._class_name = class_name
        self._name = name
        self._problems: list[Diagnostic] = []

    def add(self, problem: Diagnostic) -> None:
        self._problems.append(problem)

    def raise_problems(self) -> None:
        """Raise `pulumi.RunError` if any problem has been added."""
        if self._problems:
            raise argument_error(self._class_name, self._name, self._problems)

    def to_error(self, problem: Diagnostic) -> pulumi.RunError:
        """Return the error for a problem that is found inside an `apply`, after the constructor has returned."""
        return pulumi.RunError(f"[{problem.code}] {self._class_name} {self._name!r}: {problem.text}")

    def check(self, argument: str, value: Any, convert: Callable[[Any], T]) -> pulumi.Output[T]:
        """Return the converted value as an Output. `convert` raises InvalidValue for a value that it rejects."""
        output = pulumi.Output.from_input(value)
        if not is_deferred(value):
            try:
                return pulumi.Output.from_input(convert(value))
            except InvalidValue as error:
                self.add(invalid_argument(argument, error.cause, error.remedy))
                return output

        async def convert_when_known(known: Any) -> T:
            try:
                return convert(known)
            except InvalidValue as error:
                cause = await hide_secrets(error.cause, output)
                raise self.to_error(invalid_argument(argument, cause, error.remedy)) from None

        return output.apply(convert_when_known)

    def check_id(self, argument: str, value: Any, resource_type: str) -> pulumi.Output[str]:
        """Return an ARM id of this type, in its usual spelling."""
        return self.check(argument, value, lambda text: str(ids.parse(text, resource_type)))

    def check_choice(self, argument: str, value: object, choices: Sequence[str]) -> None:
        if value not in choices:
            remedy = f"Use {' or '.join(map(repr, choices))}."
            self.add(invalid_argument(argument, f"The value {value!r} is not allowed.", remedy))

    def check_bool(self, argument: str, value: object) -> bool:
        """Return a plain bool. An Output, or the text "false", would otherwise count as true."""
        if not isinstance(value, bool):
            cause = "The value must be a plain bool, because it decides which resources are declared."
            self.add(invalid_argument(argument, cause, "Pass True or False, not text or an Output."))
        return value is True

    def check_list(self, argument: str, value: object, example_item: str) -> Sequence[Any]:
        """Return a plain list, which is empty for None."""
        if value is None:
            return ()
        if isinstance(value, Sequence) and not isinstance(value, str):
            return value
        self.add(invalid_argument(argument, "The value is not a plain list.", f"Pass one such as [{example_item}]."))
        return ()
