"""Failures that are meant for a user's eyes."""

from collections.abc import Iterable
from dataclasses import dataclass


class AmlComputeError(Exception):
    """A failure with a cause and a remedy, shown without a traceback. Anything else is a bug."""

    __module__ = "pulumi_amlcompute"


@dataclass(frozen=True)
class Problem:
    """One fault in a resource's arguments. The text gives the cause, then the remedy."""

    arguments: tuple[str, ...]
    text: str

    def __str__(self) -> str:
        return f"{', '.join(self.arguments)}: {self.text}"


def bulleted(heading: str, items: Iterable[object]) -> str:
    return "\n".join([heading, *(f"  - {item}" for item in items)])


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
