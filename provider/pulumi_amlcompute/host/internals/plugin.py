"""The private parts that the plugin for other languages needs: Pulumi's protocol, and a program's start and end."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, TypeVar

import grpc
import pulumi
from google.protobuf.json_format import MessageToDict
from pulumi import Output, Resource

from ...model.values import Json
from .parts import KEEP_SECRETS, find_part, required
from .program import get_monitor, mark_as_plugin, remember_inputs

T = TypeVar("T")

_SERVE = "serve programs in other languages"
_WAIT = "wait for a resource's checks in other languages"
_PROTOCOL = "pulumi.runtime.proto"

REQUIRED_BY_PLUGIN = {
    f"{_PROTOCOL}.provider_pb2:ConstructResponse": _SERVE,
    f"{_PROTOCOL}.provider_pb2:ErrorResourceAwaitFailed": _SERVE,
    f"{_PROTOCOL}.provider_pb2_grpc:add_ResourceProviderServicer_to_server": _SERVE,
    f"{_PROTOCOL}.resource_pb2:ResourceInvokeRequest": _SERVE,
    f"{_PROTOCOL}.status_pb2:Status": _SERVE,
    "pulumi.provider.server:ProviderServicer._construct_options": _SERVE,
    "pulumi.runtime.rpc:serialize_properties": KEEP_SECRETS,
    "pulumi.runtime.rpc_manager:RPCManager": _WAIT,
    "pulumi.runtime.settings:SETTINGS.outputs": _WAIT,
    "pulumi.runtime.settings:SETTINGS.rpc_manager": _WAIT,
    "pulumi.runtime.settings:_load_monitor_feature_support": _SERVE,
    "pulumi.runtime.settings:set_root_resource": _SERVE,
    "pulumi.runtime.stack:wait_for_rpcs": _WAIT,
}


def check_plugin() -> None:
    """Raise RunError if a part that the plugin uses is missing."""
    for name, purpose in REQUIRED_BY_PLUGIN.items():
        with required(name, purpose, pulumi.RunError):
            find_part(name)


def make_message(type_name: str, /, **fields: Any) -> Any:
    """Return a message of the protocol between the engine and a provider."""
    module = "plugin_pb2" if type_name == "PluginInfo" else "provider_pb2"
    return find_part(f"{_PROTOCOL}.{module}:{type_name}")(**fields)


def add_provider_service(server: Any, methods: Mapping[str, Callable[[Any, Any], Awaitable[Any]]]) -> None:
    """Serve these methods of Pulumi's `ResourceProvider` service. The engine is told that any other does not exist."""
    service = find_part(f"{_PROTOCOL}.provider_pb2_grpc:")
    servicer = service.ResourceProviderServicer()

    async def not_implemented(_: Any, context: Any) -> None:
        await context.abort(grpc.StatusCode.UNIMPLEMENTED)

    for name in vars(service.ResourceProviderServicer):
        if name[0].isupper():
            setattr(servicer, name, methods.get(name, not_implemented))
    service.add_ResourceProviderServicer_to_server(servicer, server)


async def fail_create_at_end(context: Any, text: str) -> None:
    """Fail a create in the one way after which the engine goes on with the other steps, and fails only at its end."""
    code = grpc.StatusCode.UNKNOWN
    status = find_part(f"{_PROTOCOL}.status_pb2:Status")(code=code.value[0], message=text)
    status.details.add().Pack(make_message("ErrorResourceAwaitFailed"))
    await context.abort(code, text, (("grpc-status-details-bin", status.SerializeToString()),))


class _EngineLog:
    """Stands for the engine in the SDK, which sends it messages for the user and for debugging."""

    def __init__(self, engine: Any, rewrite: Callable[[str], str]) -> None:
        self._engine = engine
        self._rewrite = rewrite

    def Log(self, request: Any) -> None:
        request.message = self._rewrite(request.message)
        self._engine.Log(request)


async def start_program(request: Any, engine_address: str, rewrite: Callable[[str], str]) -> None:
    """Make this context act as the program of the stack that a `Construct` request names.

    `rewrite` changes each message that is logged.
    """
    settings = pulumi.runtime.Settings(
        project=request.project,
        stack=request.stack,
        organization=request.organization,
        monitor=request.monitorEndpoint,
        engine=engine_address,
        parallel=request.parallel,
        dry_run=request.dryRun,
    )
    settings.engine = _EngineLog(settings.engine, rewrite)
    pulumi.runtime.configure(settings)
    pulumi.runtime.set_all_config(dict(request.config), list(request.configSecretKeys))
    await find_part("pulumi.runtime.settings:_load_monitor_feature_support")()
    await find_part("pulumi.runtime.settings:_get_callbacks")()
    name = f"{request.project}-{request.stack}"
    stack = represent_resource(f"urn:pulumi:{request.stack}::{request.project}::pulumi:pulumi:Stack::{name}")
    find_part("pulumi.runtime.settings:set_root_resource")(stack)
    mark_as_plugin()


async def run_and_wait(work: Callable[[], Awaitable[T]]) -> T:
    """Run the work, then wait for each resource and Output that it made. Raise what any of them raises.

    The lists of pending work belong to the current context, so one call does not wait for another's resources.
    """
    settings = find_part("pulumi.runtime.settings:SETTINGS")
    settings.outputs = set()
    settings.rpc_manager = find_part("pulumi.runtime.rpc_manager:RPCManager")()
    result = await work()
    await find_part("pulumi.runtime.stack:wait_for_rpcs")()
    return result


def read_options(request: Any) -> pulumi.ResourceOptions:
    """Return the options of a `Construct` request as the SDK reads them, which is incomplete."""
    options: pulumi.ResourceOptions = find_part("pulumi.provider.server:ProviderServicer._construct_options")(request)
    return options


async def make_construct_response(urn: str, outputs: Mapping[str, Any]) -> Any:
    sources: dict[str, list[Resource]] = {}
    state = await find_part("pulumi.runtime.rpc:serialize_properties")(outputs, sources)
    dependencies = {}
    for name, resources in sources.items():
        dependencies[name] = {"urns": sorted({await each.urn.future() or "" for each in resources})}
    return make_message("ConstructResponse", urn=urn, state=state, stateDependencies=dependencies)


async def read_resource(urn: str) -> Json:
    """Return the `id`, the `provider` and the `state` of a resource of this run, in the protocol's form."""
    request = find_part(f"{_PROTOCOL}.resource_pb2:ResourceInvokeRequest")(tok="pulumi:pulumi:getResource")
    request.args.update({"urn": urn})
    monitor = get_monitor()
    response = await asyncio.to_thread(monitor.Invoke, request)
    return dict(MessageToDict(getattr(response, "return")))


def make_output(resources: set[Resource], is_secret: bool) -> Output[None]:
    """Return an Output that has no value of interest, and passes these marks on to what is derived from it."""

    async def give(value: T) -> T:
        return value

    with required("the constructor of pulumi.Output", KEEP_SECRETS, pulumi.RunError):
        return Output(resources=resources, future=give(None), is_known=give(True), is_secret=give(is_secret))


class _UnknownOutputs:
    def __getattr__(self, name: str) -> Output[Any]:
        """A preview leaves some unknown outputs out."""
        if name.startswith("_"):
            raise AttributeError(name)
        return Output.from_input(pulumi.UNKNOWN)


class _CustomResource(_UnknownOutputs, pulumi.CustomResource): ...


class _ProviderResource(_UnknownOutputs, pulumi.ProviderResource): ...


def represent_resource(
    urn: str,
    outputs: Mapping[str, Any] | None = None,
    inputs: Mapping[str, Any] | None = None,
    provider: pulumi.ProviderResource | None = None,
) -> Resource:
    """Return an object for a resource that another process has registered. Only a component has no `outputs`."""
    _, _, qualified_type, resource_name = urn.split("::", 3)
    resource_type = qualified_type.rpartition("$")[2]
    package = resource_type.removeprefix("pulumi:providers:")
    is_provider = package != resource_type
    resource = object.__new__(Resource if outputs is None else _ProviderResource if is_provider else _CustomResource)
    with required("the attributes of pulumi.Resource", _SERVE, pulumi.RunError):
        Resource.__init__(resource, resource_type, resource_name, custom=outputs is not None, dependency=True)
    own = make_output({resource}, is_secret=False)
    for name, value in {**(outputs or {}), "urn": urn}.items():
        vars(resource)[name] = Output.all(value, own)[0]
    vars(resource).update(_type=resource_type, _name=resource_name, _protect=None, _aliases=[], package=package)
    if provider:
        resource._providers = {provider.package: provider}
    remember_inputs(resource, inputs or {})
    return resource
