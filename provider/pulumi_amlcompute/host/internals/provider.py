"""The private parts that the provider needs, inside Pulumi's dynamic host."""

import gc
import inspect
import re
import sys
import threading
import traceback
from collections.abc import Sequence
from contextvars import ContextVar
from functools import cache
from types import SimpleNamespace
from typing import Any

import grpc

from ...model.diagnostics import AmlComputeError
from .parts import (
    KEEP_SECRETS,
    REACH_ENGINE,
    SIGNS_OF_CHANGE,
    describe_optional,
    find_part,
    required,
)

_WORKERS = 1024
_LOG_TIMEOUT_SECONDS = 10
_KEEP_GRANTS = "remember a compute's role assignments during a refresh"
REQUIRED_BY_PROVIDER = {
    "pulumi.runtime.rpc:wrap_rpc_secret": KEEP_SECRETS,
    "pulumi.runtime.rpc:deserialize_properties": _KEEP_GRANTS,
    "pulumi.runtime.proto.engine_pb2:LogRequest": REACH_ENGINE,
    "pulumi.runtime.proto.engine_pb2_grpc:EngineStub": REACH_ENGINE,
}

_changed_inputs: ContextVar[Sequence[str]] = ContextVar("changed_inputs", default=())


def set_up_provider() -> None:
    """Check and adjust Pulumi's dynamic host, during its first call. Raise if a required part is missing."""
    # Pulumi reports every exception with traceback.format_exc(), and a traceback could show a secret.
    sys.tracebacklimit = 0
    for name, purpose in REQUIRED_BY_PROVIDER.items():
        with required(name, purpose, AmlComputeError):
            find_part(name)
    host_module = _find_serving_frame().f_globals
    _report_errors_plainly(host_module)
    _name_changed_inputs(host_module)
    engine_address()
    # Without this, garbage collection of the imported modules would keep the engine waiting when this process exits.
    gc.freeze()
    if not widen_pool():
        warning = describe_optional("the dynamic host's thread pool", "Only four computes change at a time.")
        send_to_engine("", "WARNING", warning.as_warning())


def _report_errors_plainly(host_module: dict[str, Any]) -> None:
    """Make the host report an error without the name of its class."""
    if "traceback" in host_module:
        host_module["traceback"] = SimpleNamespace(format_exc=_describe_exception)


def _name_changed_inputs(host_module: dict[str, Any]) -> None:
    """Make the host's answer to `diff` include the names that were given to `show_only`."""
    original: Any = getattr(host_module.get("proto"), "DiffResponse", None)
    if not hasattr(original, "DiffChanges"):
        return

    def respond(**fields: Any) -> Any:
        return original(**{"diffs": _changed_inputs.get(), **fields})

    # The host also reads constants such as `DiffResponse.DIFF_SOME`.
    vars(respond).update(original.DiffChanges.items())
    host_module["proto"] = SimpleNamespace(**vars(host_module["proto"]) | {"DiffResponse": respond})


def _describe_exception() -> str:
    error = sys.exc_info()[1]
    return str(error) if isinstance(error, AmlComputeError) else traceback.format_exc()


def show_only(names: Sequence[str]) -> None:
    """Make Pulumi's diff list only these inputs, for the `diff` call that this thread is serving."""
    _changed_inputs.set(names)


def mark_secret(value: Any) -> Any:
    """Return the form in which a provider tells the engine that a value is secret."""
    return find_part("pulumi.runtime.rpc:wrap_rpc_secret")(value)


def find_saved_inputs() -> dict[str, Any]:
    """Return the saved inputs of the resource that this thread is refreshing. Pulumi's host does not pass them on."""
    request = _find_serving_frame().f_locals["request"]
    with required("the request for a refresh", _KEEP_GRANTS, AmlComputeError):
        return dict(find_part("pulumi.runtime.rpc:deserialize_properties")(request.inputs))


def _find_serving_frame() -> Any:
    """Return the frame of Pulumi's host that has the request which this thread is serving."""
    with required("the dynamic host's variable for a request", _KEEP_GRANTS, AmlComputeError):
        # The search fails with an AttributeError once no frame is left.
        frame: Any = inspect.currentframe()
        while not hasattr(frame.f_locals.get("request"), "DESCRIPTOR"):
            frame = frame.f_back
        return frame


def engine_address() -> str:
    """Return the `host:port` of the engine that started this provider, which is among the process's arguments."""
    with required("the engine's address in the dynamic host's arguments", REACH_ENGINE, AmlComputeError):
        return [word for word in sys.argv[1:] if re.fullmatch(r"[\w.-]+:\d+", word)][-1]


@cache
def _engine() -> Any:
    return find_part("pulumi.runtime.proto.engine_pb2_grpc:EngineStub")(grpc.insecure_channel(engine_address()))


def send_to_engine(urn: str, severity: str, text: str, ephemeral: bool = False) -> None:
    """Show the text beside the resource, through the engine's own Log method. A dynamic provider has no logger.

    `severity` is INFO or WARNING. Raise grpc.RpcError if the engine cannot be reached.
    """
    make_request = find_part("pulumi.runtime.proto.engine_pb2:LogRequest")
    request = make_request(severity=severity, message=text, urn=urn, ephemeral=ephemeral)
    _engine().Log(request, timeout=_LOG_TIMEOUT_SECONDS)


def widen_pool() -> bool:
    """Raise the limit of the thread pool that runs the calling thread. Return whether that worked.

    Pulumi's host serves four calls at a time, whatever `--parallel` says.
    """
    try:
        pool = threading.current_thread()._args[0]()  # type: ignore[attr-defined]
        pool._max_workers = max(pool._max_workers, _WORKERS)
        # Calls that are queued already need a thread each. Submitting empty work would start threads too, but
        # before Python 3.12 each such item leaves the pool believing in one idle thread too many.
        with pool._shutdown_lock:
            for _ in range(pool._work_queue.qsize()):
                pool._adjust_thread_count()
    except SIGNS_OF_CHANGE:
        return False
    return True
