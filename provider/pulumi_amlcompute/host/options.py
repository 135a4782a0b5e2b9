"""Resource options that never reach a dynamic provider unless they are forwarded as inputs."""

import copy
import inspect
import re
from collections.abc import Iterable
from typing import Any

import pulumi

from ..model.diagnostics import Diagnostic, invalid_argument
from ..model.planning.state import DEFAULT_TIMEOUTS

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = rf"(\d+(?:\.\d*)?|\.\d+)({'|'.join(_UNITS)})"
# Neither can be, or be the parent of, a workspace or a subnet.
_ACCESS_TYPES = ("azure-native:authorization:", "azure-native:managedidentity:")
_NETWORK_TYPES = ("azure-native:network:Subnet", "azure-native:network:VirtualNetwork")


def timeouts_of(opts: pulumi.ResourceOptions) -> tuple[dict[str, float], list[Diagnostic]]:
    """Return `custom_timeouts` in seconds by operation."""
    timeouts, problems = {}, []
    given: Any = opts.custom_timeouts
    for operation in DEFAULT_TIMEOUTS:
        text = given.get(operation) if isinstance(given, dict) else getattr(given, operation, None)
        if text and re.fullmatch(f"(?:{_PART})+", str(text)):
            timeouts[operation] = sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
        elif text:
            problems.append(
                invalid_argument(f"custom_timeouts.{operation}", f"{text!r} is no duration; use one like '1h30m'")
            )
    return {operation: seconds for operation, seconds in timeouts.items() if seconds}, problems


def engine_options(opts: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    opts = copy.copy(opts)
    # The name is fixed. Without this, `--replace` would create first and then delete what it had just created.
    opts.delete_before_replace = True
    # The host crashes on an import, so `create` does it.
    opts.import_ = None
    return opts


async def has_pending_dependencies(inputs: Iterable[Any], opts: pulumi.ResourceOptions) -> bool | None:
    """Return True if this preview creates, or may create, something that the resource depends on.

    An update of a network counts too: it can add a subnet, or lift a delegation.
    """
    sources: set[pulumi.Resource] = set()
    for value in inputs:
        sources |= await pulumi.Output.from_input(value).resources()
    explicit: Any = await pulumi.Output.from_input(opts.depends_on or []).future(with_unknowns=True)
    for source in [*sources, *(explicit if isinstance(explicit, list) else [explicit])]:
        if not isinstance(source, pulumi.CustomResource):
            return True
        kind = getattr(source, "pulumi_resource_type", "")
        witness = vars(source).get("provisioning_state", source.id) if kind in _NETWORK_TYPES else source.id
        if not kind.startswith(_ACCESS_TYPES) and not await witness.is_known():
            return True
    return None


def is_deferred(value: Any) -> bool:
    return isinstance(value, pulumi.Output) or inspect.isawaitable(value)
