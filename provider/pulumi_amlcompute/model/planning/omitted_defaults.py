"""Leaves some defaults out of what Pulumi stores, because the engine saves every value again after every step.

An argument is left out only if `__defaulted` names it and its value can be restored exactly. Defaults that affect
security, such as a public IP address, are always stored.
"""

from collections.abc import Mapping
from typing import Any

from ..values import Json

_CONSTANTS = {
    "adopt": False,
    "idle_seconds_before_scaledown": 120,
    "min_nodes": 0,
    "os_type": "Linux",
    "wait_for_min_nodes": False,
}
"""These values are part of the stored format. They must stay as they are, even if an argument's default changes."""
_POSITIONS_IN_WORKSPACE_ID = {"subscription_id": 2, "resource_group_name": 4, "workspace_name": 8}


def omit_defaults(properties: Json) -> Json:
    """Return a resource's inputs or outputs without the values that `restore_defaults` adds. A secret is kept."""
    secrets = properties.get("__secrets", ())
    implied = {name: value for name, value in _list_implied(properties).items() if name not in secrets}
    return {name: value for name, value in properties.items() if name not in implied or implied[name] != value}


def restore_defaults(properties: Mapping[str, Any]) -> Json:
    """Return stored inputs or outputs with every value."""
    return {**_list_implied(properties), **properties}


def _list_implied(properties: Mapping[str, Any]) -> Json:
    values: Json = dict(_CONSTANTS)
    segments = str(properties.get("workspace_id")).split("/")
    if len(segments) > max(_POSITIONS_IN_WORKSPACE_ID.values()):
        values |= {name: segments[position] for name, position in _POSITIONS_IN_WORKSPACE_ID.items()}
    return {name: values[name] for name in str(properties.get("__defaulted")).split() if name in values}
