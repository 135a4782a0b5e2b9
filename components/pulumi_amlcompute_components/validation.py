"""Checking a component's arguments: plain ones at once and together, the others when they are known."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pulumi

from pulumi_amlcompute.host.options import is_deferred
from pulumi_amlcompute.model import ids
from pulumi_amlcompute.model.diagnostics import Diagnostic, bulleted, invalid_argument

T = TypeVar("T")


class Arguments:
    def __init__(self, component: str, name: str) -> None:
        self._subject = f"{component} {name!r}"
        self._problems: list[Diagnostic] = []

    def reject(self, argument: str, text: str) -> None:
        self._problems.append(invalid_argument(argument, text))

    def error(self, argument: str, text: str) -> pulumi.RunError:
        return pulumi.RunError(f"{self._subject}: {argument}: {text}")

    def raise_problems(self) -> None:
        if self._problems:
            raise pulumi.RunError(bulleted(f"{self._subject}: its arguments need correcting:", self._problems))

    def checked(self, argument: str, value: Any, convert: Callable[[Any], T]) -> pulumi.Output[T]:
        """Return the converted value. `convert` raises ValueError with the cause and the remedy."""
        output = pulumi.Output.from_input(value)
        if not is_deferred(value):
            try:
                return pulumi.Output.from_input(convert(value))
            except ValueError as error:
                self.reject(argument, str(error))
                return output

        async def convert_later(known: Any) -> T:
            try:
                return convert(known)
            except ValueError as error:
                text = str(error).replace(repr(known), "[secret]") if await output.is_secret() else str(error)
                raise self.error(argument, text) from None

        return output.apply(convert_later)

    def id(self, argument: str, value: Any, resource_type: str) -> pulumi.Output[str]:
        return self.checked(argument, value, lambda text: str(ids.parse(text, resource_type)))

    def switch(self, argument: str, value: object) -> bool:
        """For a choice of what to declare. An Output, or the text "false", would otherwise count as true."""
        if not isinstance(value, bool):
            self.reject(argument, "must be a plain True or False")
        return value is True

    def items(self, argument: str, value: object, example: str) -> Sequence[Any]:
        if value is None or (isinstance(value, Sequence) and not isinstance(value, str)):
            return value or ()
        self.reject(argument, f"must be a plain list, such as [{example}]")
        return ()


def group_of(resource_id: pulumi.Output[str]) -> pulumi.Output[str]:
    """In lower case, like `name_of`, so that another spelling of the id replaces nothing."""
    return resource_id.apply(lambda text: text.split("/")[4].lower())


def name_of(resource_id: pulumi.Output[str]) -> pulumi.Output[str]:
    return resource_id.apply(lambda text: text.rpartition("/")[2].lower())
