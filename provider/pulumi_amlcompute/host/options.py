"""Reads the resource options, such as `custom_timeouts`, that the engine does not pass on to a dynamic provider."""

import copy
import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any

import pulumi

from ..model.diagnostics import Diagnostic, invalid_argument
from ..model.planning.planned_workspace import ACCESS_TYPES, NETWORK_TYPES
from ..model.planning.state import DEFAULT_TIMEOUTS
from .internals.program import find_options

_UNIT_SECONDS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = rf"(\d+(?:\.\d*)?|\.\d+)({'|'.join(_UNIT_SECONDS)})"


def parse_timeouts(opts: pulumi.ResourceOptions) -> tuple[dict[str, float], list[Diagnostic]]:
    """Return `custom_timeouts` in seconds by operation, and a problem for each one that is not a duration."""
    timeouts = {}
    problems = []
    given: Any = opts.custom_timeouts
    for operation in DEFAULT_TIMEOUTS:
        text = given.get(operation) if isinstance(given, dict) else getattr(given, operation, None)
        if text and re.fullmatch(f"(?:{_DURATION_PART})+", str(text)):
            parts = re.findall(_DURATION_PART, text)
            timeouts[operation] = sum(float(number) * _UNIT_SECONDS[unit] for number, unit in parts)
        elif text:
            cause = f"The value {text!r} is not a duration."
            problems.append(invalid_argument(f"custom_timeouts.{operation}", cause, "Use one such as '1h30m'."))
    return {operation: seconds for operation, seconds in timeouts.items() if seconds}, problems


def engine_options(opts: pulumi.ResourceOptions) -> pulumi.ResourceOptions:
    """Return a copy of the options that is safe to give to the engine."""
    opts = copy.copy(opts)
    # A replacement may keep the name. Without this, `--replace` would create first and then delete what it just
    # created. If the program asks to create first, the option is left unset, so that `diff` chooses the order.
    opts.delete_before_replace = None if opts.delete_before_replace is False else True
    # Pulumi's dynamic host crashes on an import, so the provider's `create` does the import instead.
    opts.import_ = None
    return opts


async def is_set_or_inherited(option: str, opts: pulumi.ResourceOptions | None) -> bool | None:
    """Return True if `protect` or `retain_on_delete` is on, here or on the nearest parent that sets it."""
    while opts and getattr(opts, option) is None and opts.parent:
        opts = await find_options(opts.parent)
    return True if opts and getattr(opts, option) else None


async def has_pending_dependencies(inputs: Iterable[pulumi.Output[Any]], opts: pulumi.ResourceOptions) -> bool | None:
    """Return True if this preview creates, or may create, something that the resource depends on.

    An update of a network counts too, because it can add a subnet or remove a delegation. The answer for "no" is
    None, which Pulumi leaves out of the inputs.
    """
    for dependency in [*await list_dependencies(inputs), *await list_depends_on(opts)]:
        if not isinstance(dependency, pulumi.CustomResource):
            return True
        resource_type = getattr(dependency, "pulumi_resource_type", "")
        # An id is unknown only if the resource is being created. Other outputs are unknown during an update too.
        output = dependency.id
        if resource_type in NETWORK_TYPES:
            output = getattr(dependency, "provisioning_state", output)
        if not resource_type.startswith(ACCESS_TYPES) and not await output.is_known():
            return True
    return None


async def list_dependencies(values: Iterable[Any]) -> list[pulumi.Resource]:
    """Return the resources that the Outputs among these values come from."""
    outputs = [value for value in values if isinstance(value, pulumi.Output)]
    return [resource for output in outputs for resource in await output.resources()]


async def list_depends_on(opts: pulumi.ResourceOptions) -> list[Any]:
    """Return the resources in `depends_on`. One that is not known yet is Pulumi's unknown value."""
    explicit: Any = await pulumi.Output.from_input(opts.depends_on or []).future(with_unknowns=True)
    return explicit if isinstance(explicit, list) else [explicit]


def is_deferred(value: Any) -> bool:
    """Return whether the value is an Output or an awaitable, and so is not available yet."""
    return isinstance(value, pulumi.Output) or inspect.isawaitable(value)


def apply_when_known(value: Any, convert: Callable[[Any], Any]) -> Any:
    """Convert a plain value now, or return an Output that converts a deferred value once it is known."""
    return pulumi.Output.from_input(value).apply(convert) if is_deferred(value) else convert(value)
