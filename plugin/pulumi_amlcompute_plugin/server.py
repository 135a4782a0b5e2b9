"""The gRPC server through which the engine calls the plugin."""

import asyncio
import contextvars
import json
import logging
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import grpc
import pulumi
from google.protobuf import empty_pb2
from google.protobuf.json_format import MessageToDict

from pulumi_amlcompute.host.internals.plugin import (
    add_provider_service,
    check_plugin,
    fail_create_at_end,
    make_message,
    run_and_wait,
    start_program,
)
from pulumi_amlcompute.host.internals.provider import engine_address
from pulumi_amlcompute.model.camel_case import respell
from pulumi_amlcompute.model.diagnostics import REFUSAL_TYPE, AmlComputeError

from .environment import check_environment
from .java import refuse_mixed_providers_in_java
from .provider import ProviderSettings, hide_unknowns, is_default_provider
from .schema import list_python_names, load_schema

if TYPE_CHECKING:
    from .program import Program

# Each registration holds a thread until the engine has finished with the resource.
_THREADS = 1024


class Plugin:
    """The calls of Pulumi's `ResourceProvider` service that the engine makes to a provider of components."""

    def __init__(self) -> None:
        self._settings = ProviderSettings("", {})
        self._started: asyncio.Future[tuple[Program, contextvars.Context]] | None = None

    async def Handshake(self, request: Any, context: Any) -> Any:
        return make_message(
            "ProviderHandshakeResponse", accept_secrets=True, accept_resources=True, accept_outputs=True
        )

    async def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return make_message("PluginInfo", version=load_schema()["version"])

    async def GetSchema(self, request: Any, context: Any) -> Any:
        return make_message("GetSchemaResponse", schema=json.dumps(load_schema()))

    async def CheckConfig(self, request: Any, context: Any) -> Any:
        try:
            refuse_mixed_providers_in_java(Path.cwd(), is_default_provider(request.urn))
        except AmlComputeError as error:
            return make_message("CheckResponse", failures=[{"reason": str(error)}])
        response = make_message("CheckResponse")
        response.inputs.update(hide_unknowns(MessageToDict(request.news)))
        return response

    async def Configure(self, request: Any, context: Any) -> Any:
        self._settings = ProviderSettings(request.urn, MessageToDict(request.args))
        accepted = dict.fromkeys(("acceptSecrets", "acceptResources", "acceptOutputs", "supportsPreview"), True)
        return make_message("ConfigureResponse", **accepted)

    async def Construct(self, request: Any, context: Any) -> Any:
        self._started = self._started or asyncio.ensure_future(self._start(request))
        try:
            program, shared = await self._started
            # The task gets its own copy of the context, in which the SDK keeps its settings.
            return await shared.run(asyncio.ensure_future, program.construct(request))
        except (pulumi.RunError, AmlComputeError) as error:
            text = respell(str(error), list_python_names())
        except Exception:
            text = traceback.format_exc()
        return await context.abort(grpc.StatusCode.UNKNOWN, text)

    async def _start(self, request: Any) -> tuple["Program", contextvars.Context]:
        # The engine also starts the plugin only to read its schema, which needs none of these slow imports.
        from .program import Program

        check_environment()
        await start_program(request, engine_address(), partial(respell, names=list_python_names()))
        program = Program(self._settings)
        await run_and_wait(program.declare_provider)
        return program, contextvars.copy_context()

    async def Check(self, request: Any, context: Any) -> Any:
        if request.type != REFUSAL_TYPE:
            await context.abort(grpc.StatusCode.UNKNOWN, f"{request.type} must be declared as a remote component.")
        return make_message("CheckResponse", inputs=request.news)

    async def Create(self, request: Any, context: Any) -> Any:
        self._settings.engine_reached_refusal = True
        await fail_create_at_end(context, "The preview has refused a change.")

    async def Cancel(self, request: Any, context: Any) -> Any:
        return empty_pb2.Empty()


async def _serve() -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(_THREADS))
    server = grpc.aio.server(options=[("grpc.max_receive_message_length", -1)])
    plugin = Plugin()
    add_provider_service(server, {name: getattr(plugin, name) for name in vars(Plugin) if name[0].isupper()})
    port = server.add_insecure_port("127.0.0.1:0")
    await server.start()
    print(port, flush=True)
    await server.wait_for_termination()


def main() -> None:
    """Serve the engine whose address is among the process's arguments, until it ends this process."""
    try:
        check_plugin()
    except pulumi.RunError as error:
        sys.exit(str(error))
    # After a failure, asyncio would also log each task that the failure left unfinished.
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve())
