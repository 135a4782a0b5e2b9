"""Makes each of this package's resources cheaper to register and to store, which matters in a stack of hundreds.

Nothing here affects safety. If the SDK lacks one of the parts, resources are registered in its usual way.
"""

import asyncio
import sys
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from types import FrameType
from typing import Any

from pulumi import Output, Resource

from .parts import OUR_TYPES, find_optional_part, find_part

OPTIONAL_FOR_FLEET = dict.fromkeys(
    (
        "pulumi:Output._from_data",  # This is not called. It shows that an Output consists only of its `_data`.
        "pulumi:Output._untrack",
        "pulumi._types:resource_types",
        "pulumi.output:_OutputData",
        "pulumi.runtime.proto.source_pb2:StackTrace",
        "pulumi.runtime.resource:_get_stack_trace",
        "pulumi.runtime.rpc:transfer_properties",
    ),
    "Programs with many computes are slower.",
)


@cache
def speed_up_registration() -> None:
    """Give this package's resources a one-line stack trace and cheaper outputs. Cache every class's output types."""
    if not all(map(find_optional_part, OPTIONAL_FOR_FLEET)):
        return
    registration, rpc, types = map(find_part, ("pulumi.runtime.resource:", "pulumi.runtime.rpc:", "pulumi._types:"))
    output_data = find_part("pulumi.output:_OutputData")
    stack_trace = find_part("pulumi.runtime.proto.source_pb2:StackTrace")
    trace_everything = registration._get_stack_trace
    transfer_properties = rpc.transfer_properties

    def trace() -> Any:
        caller = sys._getframe(1)
        if _is_ours(caller.f_locals.get("res")):
            # The engine saves every frame again after every step.
            return stack_trace(frames=[{"pc": _find_line_in_program(caller)}])
        return trace_everything()

    def transfer(resource: Resource, names: Iterable[str], *others: Any) -> Any:
        if _is_ours(resource):
            # The SDK need not track the id: it tracks the URN, and both resolve together.
            untrack([vars(resource)["id"]])
            return _make_outputs(resource, names, output_data)
        return transfer_properties(resource, names, *others)

    registration._get_stack_trace = trace
    rpc.transfer_properties = transfer
    types.resource_types = cache(types.resource_types)


def _is_ours(resource: Any) -> bool:
    return getattr(resource, "pulumi_resource_type", "").startswith(OUR_TYPES)


def _find_line_in_program(frame: FrameType) -> dict[str, Any]:
    """Return the position of the innermost caller that is outside this project and Pulumi's SDK."""
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("pulumi"):
        frame = frame.f_back
    return {"uri": Path(frame.f_code.co_filename).absolute().as_uri(), "line": frame.f_lineno}


def _make_outputs(resource: Resource, names: Iterable[str], output_data: Any) -> dict[str, Callable[..., None]]:
    """Give the resource its outputs, and return the function that resolves each one.

    The SDK would spend a task and four futures on each, and scan them all whenever one resolves. It need not wait for
    these, because they resolve together with the resource's URN.
    """

    def resolve(future: asyncio.Future[Any], value: Any, is_known: bool, is_secret: bool, _: Any, error: Any) -> None:
        if error is None:
            future.set_result(output_data({resource}, value, is_known, is_secret))
        else:
            future.set_exception(error)

    resolvers: dict[str, Callable[..., None]] = {}
    for name in names:
        output = vars(resource)[name] = object.__new__(Output)
        output._data = asyncio.Future()
        resolvers[name] = partial(resolve, output._data)
    return resolvers


def untrack(outputs: Iterable[Any]) -> None:
    """Exclude outputs from the SDK's scan of all pending outputs, which takes quadratic time."""
    if stop_tracking := find_optional_part("pulumi:Output._untrack"):
        for output in outputs:
            stop_tracking(output)
