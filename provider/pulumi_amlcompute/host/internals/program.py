"""The private parts that a user's program needs."""

import asyncio
import inspect
import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar
from weakref import WeakKeyDictionary, WeakSet

import pulumi
from pulumi import Output, Resource

from ...model.diagnostics import Diagnostic, not_checked
from ..keys import STABLE_OUTPUTS
from .fleet import OPTIONAL_FOR_FLEET
from .parts import (
    DYNAMIC_PACKAGE,
    KEEP_SECRETS,
    REACH_ENGINE,
    START_PROVIDER_FUNCTION,
    describe_optional,
    find_optional_part,
    find_part,
    required,
)

T = TypeVar("T")
# With a file backend, a read of the state fails with "EOF" if the engine is saving it at that moment.
_ENGINE_ATTEMPTS = 20
_SECONDS_BETWEEN_ATTEMPTS = 0.1
_FOLLOW_OUTPUTS = "find a compute's secrets, dependencies and role assignments"
_RUN_LAST = "see what transformations and transforms add to a resource"
_SEE_OTHERS = "guard subnets, and to see the options of a compute's parents"
_RESTORE = "give a resource the outputs that state leaves out"
_FAIL_LAST = "fail a preview after it has shown every change and every refusal"

_PREPARE = "pulumi.runtime.resource:prepare_resource"
_INVOKE_REQUEST = "pulumi.runtime.proto.resource_pb2:ResourceInvokeRequest"

REQUIRED_BY_PROGRAM = {
    _PREPARE: _SEE_OTHERS,
    "pulumi.runtime.rpc:is_rpc_secret": KEEP_SECRETS,
    "pulumi.runtime.rpc:UNKNOWN": _FOLLOW_OUTPUTS,
    "pulumi.runtime.rpc:deserialize_properties": _RESTORE,
    "pulumi.runtime.rpc:resolve_outputs": _RESTORE,
    "pulumi.runtime.rpc:unwrap_rpc_secret": _RESTORE,
    "pulumi.runtime.rpc:wrap_rpc_secret": KEEP_SECRETS,
    "pulumi:Output.future": _FOLLOW_OUTPUTS,
    "pulumi:Output.is_known": _FOLLOW_OUTPUTS,
    "pulumi:Output.is_secret": _FOLLOW_OUTPUTS,
    "pulumi:Output.resources": _FOLLOW_OUTPUTS,
    "pulumi.resource:DependencyResource": REACH_ENGINE,
    "pulumi.runtime.mocks:MockMonitor": _RUN_LAST,
    "pulumi.runtime.settings:get_monitor": _RUN_LAST,
    "pulumi.runtime.settings:_get_callbacks": _RUN_LAST,
    "pulumi.runtime.stack:_wait_for_shutdown": _FAIL_LAST,
    "pulumi.runtime._callbacks:_CallbackServicer._servicers": _RUN_LAST,
    "pulumi.runtime._callbacks:_CallbackServicer.register_stack_transform": _RUN_LAST,
}
OPTIONAL_FOR_PROGRAM = {
    **OPTIONAL_FOR_FLEET,
    _INVOKE_REQUEST: "The provider starts later.",
    "pulumi.runtime.resource:all_aliases": "A preview checks less about a replacement that has an alias.",
}

_warnings_by_stack: WeakKeyDictionary[Resource, set[Diagnostic]] = WeakKeyDictionary()
_checked_stacks: WeakSet[Resource] = WeakSet()
_stacks_with_last_transform: WeakSet[Resource] = WeakSet()
_stacks_of_plugin: WeakSet[Resource | None] = WeakSet()
_inputs: WeakKeyDictionary[Resource, Mapping[str, Any]] = WeakKeyDictionary()
_options: WeakKeyDictionary[Resource, pulumi.ResourceOptions | None] = WeakKeyDictionary()

OPTION_ADJUSTERS: dict[str, Callable[[Resource, Mapping[str, Any], pulumi.ResourceOptions], Awaitable[None]]] = {}
"""By type, a function that may change a resource's options once its inputs have resolved, just before it is sent."""


def check_program() -> None:
    """Check the parts that a program uses, once for each run. Raise RunError if one that safety rests on is missing."""
    stack = pulumi.runtime.get_root_resource()
    if stack is None or stack in _checked_stacks:
        return
    for name, purpose in REQUIRED_BY_PROGRAM.items():
        with required(name, purpose, pulumi.RunError):
            find_part(name)
    with required(_PREPARE, _SEE_OTHERS, pulumi.RunError):
        if _find_preparation() is None:
            raise LookupError
    for name, consequence in OPTIONAL_FOR_PROGRAM.items():
        if find_optional_part(name) is None:
            _warn_once(describe_optional(name, consequence))
    _checked_stacks.add(stack)


def _warn_once(warning: Diagnostic) -> None:
    stack = pulumi.runtime.get_root_resource()
    shown = _warnings_by_stack.setdefault(stack, set()) if stack else set()
    if warning not in shown:
        shown.add(warning)
        pulumi.log.warn(warning.as_warning())


def is_marked_secret(value: Any) -> bool:
    return bool(find_part("pulumi.runtime.rpc:is_rpc_secret")(value))


def without_dependencies(value: Output[T]) -> Output[T]:
    """Return an Output that has the same value, and is known or secret if this one is, but depends on no resource."""
    with required("the constructor of pulumi.Output", _FOLLOW_OUTPUTS, pulumi.RunError):
        future: Any = value.future(with_unknowns=True)
        return Output(resources=set(), future=future, is_known=value.is_known(), is_secret=value.is_secret())


def append_transformation(args: pulumi.ResourceTransformationArgs, last: pulumi.ResourceTransformation) -> None:
    """From inside a transformation, make the SDK apply `last` after all the others. There is no public way."""
    with required("pulumi.Resource._transformations", _RUN_LAST, pulumi.RunError):
        # This is the list that the SDK is going through.
        args.resource._transformations.append(last)


def require_last_transformation(has_run: bool) -> None:
    """Raise if the SDK has constructed a resource without applying what `append_transformation` added."""
    with required("the order of transformations", _RUN_LAST, pulumi.RunError):
        if not has_run:
            raise LookupError


async def append_transform(opts: pulumi.ResourceOptions, last: pulumi.ResourceTransform) -> None:
    """If the program uses transforms, add `last` to the stack, once. Await this before the resource is registered.

    A transform of the stack's costs a call for every resource, so a program that has none does not get this one.
    """
    stack = pulumi.runtime.get_root_resource()
    monitor = _find_real_monitor()
    if stack is None or stack in _stacks_with_last_transform or monitor is None:
        return
    with required("the servers of transforms", _RUN_LAST, pulumi.RunError):
        servers = find_part("pulumi.runtime._callbacks:_CallbackServicer._servicers")
        has_own = opts.transforms or any(each._monitor is monitor and each._transforms for each in servers)
        # The plugin cannot see whether the real program has transforms.
        if not has_own and not is_plugin():
            return
        # The public `register_resource_transform` waits for every pending registration, including the caller's.
        callbacks = await find_part("pulumi.runtime.settings:_get_callbacks")()
        if stack not in _stacks_with_last_transform:
            _stacks_with_last_transform.add(stack)
            callbacks.register_stack_transform(last)


def mark_as_plugin() -> None:
    _stacks_of_plugin.add(pulumi.runtime.get_root_resource())


def is_plugin() -> bool:
    """Return whether this process acts for a program in another language, whose source it cannot see."""
    return pulumi.runtime.get_root_resource() in _stacks_of_plugin


def azure_native_invoke_options() -> pulumi.InvokeOptions:
    """Return the options with which azure-native's SDK calls its functions. They select the version of the plugin."""
    name = "pulumi_azure_native._utilities:get_invoke_opts_defaults"
    if get_defaults := find_optional_part(name):
        defaults: pulumi.InvokeOptions = get_defaults()
        return defaults
    _warn_once(describe_optional(name, "Pulumi may start a second azure-native plugin.", "pulumi-azure-native"))
    return pulumi.InvokeOptions()


def call_at_end(last: Callable[[], None]) -> None:
    """Call the function once the engine has planned every step, even the removals. What it raises fails the program.

    An error from an `apply` would end the program while resources are still being registered.
    """
    with required("the monitor's SignalAndWaitForShutdown", _FAIL_LAST, pulumi.RunError):
        monitor = get_monitor()
        wait_for_engine = monitor.SignalAndWaitForShutdown

    def wait_and_call(request: object) -> None:
        monitor.SignalAndWaitForShutdown = wait_for_engine
        try:
            wait_for_engine(request)
        finally:
            last()

    monitor.SignalAndWaitForShutdown = wait_and_call


def get_monitor() -> Any:
    """Return the program's connection to the engine, or the mock of it in a unit test."""
    return find_part("pulumi.runtime.settings:get_monitor")()


def _find_real_monitor() -> Any:
    """Return the program's connection to the engine, or None in a unit test."""
    monitor = get_monitor()
    return None if isinstance(monitor, find_part("pulumi.runtime.mocks:MockMonitor")) else monitor


async def _ask_engine(function: str, arguments: dict[str, str]) -> dict[str, Any] | None:
    """Call one of the engine's own functions, which no SDK wraps. Return None in a unit test or on failure."""
    if _find_real_monitor() is None:
        return None
    for _ in range(_ENGINE_ATTEMPTS):
        try:
            return dict(await pulumi.runtime.invoke_async(f"pulumi:pulumi:{function}", arguments))
        except Exception as error:  # The SDK raises a bare Exception for whatever the engine answers.
            reason = str(error)
        await asyncio.sleep(_SECONDS_BETWEEN_ATTEMPTS)
    _warn_of_unread_state(reason)
    return None


def _warn_of_unread_state(reason: str) -> None:
    what = "everything about forced replacements, adoptions, renames and changes to subnets"
    _warn_once(not_checked(what, f"the stack's state could not be read ({reason})", code="state-not-checked"))


async def read_stack_state() -> dict[str, Any]:
    """Return the `type` and the `outputs` of each resource in this stack's state, by URN. Secrets are plain text.

    The engine crashes if the stack was never saved. With --parallel 1, it hangs if a hook calls this.
    """
    if os.environ.get("PULUMI_SKIP_CHECKPOINTS"):
        _warn_of_unread_state("PULUMI_SKIP_CHECKPOINTS is set")
        return {}
    name = f"{pulumi.get_organization()}/{pulumi.get_project()}/{pulumi.get_stack()}"
    return dict((await _ask_engine("readStackResourceOutputs", {"stackName": name}) or {}).get("outputs", {}))


async def read_provider_id(provider: pulumi.ProviderResource) -> str:
    """Return an explicit provider's id, which is empty if a preview is yet to create the provider."""
    provider_id = await provider.id.future()
    # The SDK takes the engine's placeholder for a real id.
    return "" if provider_id in (None, find_part("pulumi.runtime.rpc:UNKNOWN")) else str(provider_id)


async def read_default_provider_id(package: str) -> str | None:
    """Return the id of a package's default provider, which is empty if a preview is yet to create the provider.

    Return None if it cannot be read.
    """
    stack = pulumi.runtime.get_root_resource()
    if stack is None or _find_real_monitor() is None:
        return None
    await stack.urn.future()
    if package == DYNAMIC_PACKAGE:
        # The provider has no id until it has started, and `start_default_provider` does not wait for that.
        with suppress(Exception):
            await pulumi.runtime.invoke_async(START_PROVIDER_FUNCTION, {})
    urn = f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::pulumi:providers:{package}::default"
    found = await _ask_engine("getResource", {"urn": urn})
    if found is None:
        return None
    return found["id"] if isinstance(found.get("id"), str) else ""


def start_default_provider() -> None:
    """Make the engine start the default dynamic provider now, and do not wait for it.

    The request goes from a thread, because the SDK's own calls wait until the program's code returns.
    """
    monitor = _find_real_monitor()
    make_request = find_optional_part(_INVOKE_REQUEST)
    if monitor is None or make_request is None:
        return

    def invoke() -> None:
        with suppress(Exception):
            monitor.Invoke(make_request(tok=START_PROVIDER_FUNCTION))

    asyncio.get_running_loop().run_in_executor(None, invoke)


def list_alias_urns(args: pulumi.ResourceTransformationArgs) -> list[pulumi.Input[str]]:
    """Return the URNs of a resource's aliases, including those that it has from its parent's."""
    list_all = find_optional_part("pulumi.runtime.resource:all_aliases")
    return list(list_all(args.opts.aliases, args.name, args.type_, args.opts.parent)) if list_all else []


async def find_options(resource: Resource) -> pulumi.ResourceOptions | None:
    """Return a resource's own options, or None if the SDK sent it before the program first imported this package."""
    await resource.urn.future()
    return _options.get(resource)


async def find_inputs(resource: Resource) -> Mapping[str, Any] | None:
    """Return the arguments of one of azure-native's resources or providers, in a preview.

    Return None if the SDK sent the resource to the engine before the program first imported this package.
    """
    await resource.urn.future()
    return _inputs.get(resource)


def remember_inputs(resource: Resource, inputs: Mapping[str, Any]) -> None:
    """Give `find_inputs` the arguments of a resource that another process has registered."""
    _inputs[resource] = inputs


def _find_preparation() -> Any:
    """Return the SDK's function that prepares each resource for the engine, if it still takes what is read here."""
    prepare = find_optional_part(_PREPARE)
    return prepare if prepare and {"props", "opts"} <= inspect.signature(prepare).parameters.keys() else None


def _watch_registrations() -> None:
    """Make the SDK show each resource's inputs and options to this module as it sends them, because it keeps none.

    A stack transformation would miss the resources that are declared before the import, and every resource of an inline
    Automation API program, whose stack starts after the import.
    """
    prepare = _find_preparation()
    if prepare is None:
        return
    signature = inspect.signature(prepare)

    @wraps(prepare)
    async def remember_and_prepare(resource: Any, *arguments: Any, **keywords: Any) -> Any:
        given = signature.bind(resource, *arguments, **keywords).arguments
        resource_type = getattr(resource, "pulumi_resource_type", "")
        _options[resource] = given["opts"]
        if pulumi.runtime.is_dry_run() and "azure-native" in resource_type:
            _inputs[resource] = given["props"]
        prepared = await prepare(resource, *arguments, **keywords)
        if given["opts"] and (adjust := OPTION_ADJUSTERS.get(resource_type)):
            await adjust(resource, given["props"], given["opts"])
        return prepared

    find_part("pulumi.runtime.resource:").prepare_resource = remember_and_prepare


_watch_registrations()


@cache
def complete_outputs(restore: Callable[[Mapping[str, Any]], Mapping[str, Any]]) -> None:
    """Give each of this package's resources the outputs that the engine lacks.

    `restore` gives the defaults that state omits. The preview of an update also gets the outputs that `check` found
    unchanged.
    """
    rpc = find_part("pulumi.runtime.rpc:")
    resolve = rpc.resolve_outputs

    def complete_and_resolve(resource: Resource, inputs: Any, outputs: Any, *others: Any, **keywords: Any) -> None:
        # This comes first, because the SDK would fill a missing output with the input, even an ignored one.
        if "__kind" in outputs:
            marked = rpc.deserialize_properties(outputs)
            given = {name: rpc.unwrap_rpc_secret(each) for name, each in marked.items()}
            added = {name: value for name, value in restore(given).items() if name not in given}
            secrets = set(getattr(_options.get(resource), "additional_secret_outputs", None) or ())
            stable = given.get(STABLE_OUTPUTS, {}) if pulumi.runtime.is_dry_run() else {}
            if is_marked_secret(marked.get(STABLE_OUTPUTS)):
                secrets.update(stable)
            for name, value in (added | stable).items():
                outputs[name] = rpc.wrap_rpc_secret(value) if name in secrets else value
        resolve(resource, inputs, outputs, *others, **keywords)

    rpc.resolve_outputs = complete_and_resolve


def resource_with_urn(urn: str) -> Resource:
    """Return an object with which a program can log a message about any resource."""
    resource: Resource = find_part("pulumi.resource:DependencyResource")(urn)
    return resource
