"""Reads the teams and the storage accounts from the stack's config.

A misspelt key is an error. If it were ignored, Pulumi would delete what the key was meant to declare.
"""

from typing import Any, Literal, TypeVar

import pulumi
from pydantic import BaseModel, Field, TypeAdapter, ValidationError


class Team(BaseModel, extra="forbid"):
    group: str
    former_names: list[str] = Field([], alias="formerNames")
    data: dict[str, Literal["read", "write"]] = {}
    secrets: list[str] = []
    clusters: dict[str, dict[str, Any]] = {}
    people: dict[str, dict[str, Any]] = {}


class Account(BaseModel, extra="forbid"):
    containers: list[str]
    is_data_lake: bool = Field(False, alias="dataLake")


T = TypeVar("T")


def read_entries(key: str, model: type[T]) -> dict[str, T]:
    try:
        return TypeAdapter(dict[str, model]).validate_python(pulumi.Config().require_object(key))
    except ValidationError as error:
        problems = [f"{'.'.join(map(str, [key, *each['loc']]))}: {each['msg']}" for each in error.errors()]
        raise pulumi.RunError("\n".join(["Correct these keys of the stack's config.", *problems])) from None


def look_up(noun: str, declared: dict[str, T], name: Any) -> T:
    if name not in declared:
        raise pulumi.RunError(f"The stack's config has no {noun} {name!r}. Use one of {', '.join(declared)}.")
    return declared[name]
