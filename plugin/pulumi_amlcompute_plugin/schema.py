"""Reads the package's schema, which `make docs` generates, and finds the Python class behind each of its tokens."""

import json
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pulumi_amlcompute.model.camel_case import to_snake_case
from pulumi_amlcompute.model.values import Json

PACKAGE = "amlcompute"
SCHEMA_FILE = Path(__file__).with_name("schema.json")
PYTHON_PACKAGES = {"index": "pulumi_amlcompute", "components": "pulumi_amlcompute_components"}
"""By the module in a token."""

ARM_ID = "armId"
"""The output that holds a resource's id. To other languages every resource here is a component, which has no `id`."""
EXTRA_OPTIONS = "extraOptions"


@cache
def load_schema() -> Json:
    return {**json.loads(SCHEMA_FILE.read_bytes()), "version": version("pulumi-amlcompute")}


def find_class(token: str) -> Any:
    """Return the public class that has the token's name, or None if there is none."""
    _, module, name = token.split(":")
    return getattr(import_module(PYTHON_PACKAGES[module]), name, None)


def find_object_token(value_type: Json) -> str | None:
    """Return the token of a type that has named properties, or None for any other type."""
    token = value_type.get("$ref", "").removeprefix("#/types/")
    return token if "properties" in load_schema()["types"].get(token, {}) else None


def find_properties(value_type: Json) -> Json | None:
    token = find_object_token(value_type)
    return load_schema()["types"][token]["properties"] if token else value_type.get("properties")


@cache
def list_python_names() -> frozenset[str]:
    """Return the name that each argument and each option has in Python."""
    schema = load_schema()
    declared = [schema["provider"], *schema["resources"].values(), *schema["types"].values()]
    names = {name for each in declared for name in each.get("inputProperties", each.get("properties", ()))}
    return frozenset({*map(to_snake_case, names), "depends_on", "import_"})
