"""Works out a resource's hidden inputs, whose names start with `__`. This runs in the user's program.

The engine tells a dynamic provider very little: not the resource's URN, its options, which inputs are secret, or
whether this is a preview. So the program sends those facts as inputs, after it has made every change to the resource.
"""

import asyncio
import copy
import json
import re
from collections.abc import Awaitable, Mapping
from typing import Any

import pulumi
from pulumi import Output, ResourceOptions

from ..model.owner_tag import IMPORTED, owner_hash
from ..model.planning.secrets import is_secret
from ..model.planning.state import STABLE_OUTPUT_NAMES, ResourceMetadata, arguments_in
from ..model.schema.spec import Spec
from ..model.values import Json, Values, drop_none, leaves
from .grants import find_grants
from .internals.parts import DYNAMIC_PACKAGE
from .internals.program import append_transform, is_marked_secret
from .keys import (
    DECLARED_WORKSPACE,
    HAS_PENDING_DEPENDENCIES,
    IGNORED_ARGUMENTS,
    OTHER_MANAGERS,
    PREVIEW,
    PROTECT,
    PROVIDER_SUBSCRIPTION,
    REFUSAL_FILE,
    RESPELLED_NAMES,
    SAVED_LIMITS,
    SAVED_OUTPUTS,
    STACK_MARK,
    USER_ROLES,
)
from .options import (
    apply_when_known,
    engine_options,
    has_pending_dependencies,
    is_deferred,
    is_set_or_inherited,
    parse_timeouts,
)
from .people_roles import find_user_roles
from .planned_workspace import describe_workspace
from .providers import find_provider_subscription
from .refusals import get_refusal_file
from .saved_state import (
    describe_saved_limits,
    find_other_managers,
    find_own_outputs,
    find_stack_mark,
    once_per_run,
    start_provider_early,
)

get_respelled_names = once_per_run(set[str])
"""The names that messages show in camel case. Only the plugin for other languages adds any."""


def wrap_in_outputs(spec: type[Spec], props: Values) -> dict[str, Output[Any]]:
    """Return the secret and deferred arguments as Outputs, which unlike awaitables can be awaited more than once."""
    outputs = {}
    for name, arg in spec.arguments().items():
        value = props.get(name)
        if value is None:
            continue
        if arg.secret:
            outputs[name] = Output.secret(value)
        elif any(map(is_deferred, leaves(value))):
            outputs[name] = Output.from_input(value)
    return outputs


def describe_managed(
    spec: type[Spec], urn: pulumi.Input[str], props: Values, args: pulumi.ResourceTransformationArgs
) -> Json:
    """Return the hidden inputs of a resource that the stack manages. `props` has been through `wrap_in_outputs`."""
    opts = args.opts

    async def list_secrets() -> list[str] | None:
        if opts.parent is not None:
            # The SDK sets up a parent's transforms while it registers the parent.
            await opts.parent.urn.future()
        # The SDK awaits every input before it registers the resource, so this is in time for the engine's transforms.
        await append_transform(opts, _describe_again)
        return await _list_secret_names(props, opts)

    deferred = {name: value for name, value in arguments_in(props).items() if isinstance(value, Output)}
    start_provider_early(opts)
    saved_outputs = asyncio.ensure_future(find_own_outputs(urn, args))
    hidden = {
        **ResourceMetadata(spec.kind).to_properties(),
        **drop_none(_describe_options(opts)),
        "__urn": urn,
        "__owner": apply_when_known(urn, lambda text: owner_hash(pulumi.get_organization(), text)),
        "__secrets": asyncio.ensure_future(list_secrets()),
        STACK_MARK: find_stack_mark(opts),
        SAVED_OUTPUTS: saved_outputs,
    }
    if names := get_respelled_names():
        hidden[RESPELLED_NAMES] = " ".join(names)
    if opts.parent is not None:
        hidden["__retain"] = is_set_or_inherited("retain_on_delete", opts)
        hidden[PROTECT] = is_set_or_inherited("protect", opts)
    if opts.import_ or props.get("adopt") is not None:
        hidden[OTHER_MANAGERS] = find_other_managers(opts)
    else:
        hidden[OTHER_MANAGERS] = _find_other_managers_if_imported(saved_outputs, opts)
    if "identity_ids" in deferred:
        hidden["__grants"] = find_grants(deferred["identity_ids"])
    if "assigned_user_object_id" in spec.arguments():
        hidden[USER_ROLES] = find_user_roles(props.get("assigned_user_object_id"))
    if "limits" in spec.arguments():
        hidden[SAVED_LIMITS] = describe_saved_limits(opts)
    if props.get("workspace_id") is None and props.get("subscription_id") is None:
        hidden |= drop_none({PROVIDER_SUBSCRIPTION: find_provider_subscription(opts)})
    return hidden | _describe_preview(spec, deferred, opts) if pulumi.runtime.is_dry_run() else hidden


def _describe_preview(spec: type[Spec], deferred: Mapping[str, Output[Any]], opts: ResourceOptions) -> Json:
    hidden: Json = {PREVIEW: True, REFUSAL_FILE: str(get_refusal_file())}
    if deferred or opts.depends_on is not None:
        hidden[HAS_PENDING_DEPENDENCIES] = has_pending_dependencies(deferred.values(), opts)
        if "vm_size" in spec.arguments():
            hidden[DECLARED_WORKSPACE] = describe_workspace(deferred, opts)
    return hidden


async def _find_other_managers_if_imported(saved_outputs: Awaitable[str | None], opts: ResourceOptions) -> Any:
    """The first update after `pulumi import` is an adoption too."""
    saved = await saved_outputs
    is_imported = saved is not None and json.loads(saved).get("__mark") == IMPORTED
    return await find_other_managers(opts) if is_imported else None


def describe_existing(spec: type[Spec], urn: pulumi.Input[str], given_id: Any, opts: ResourceOptions) -> Json:
    """Return the hidden inputs of a resource that is only read. The parts of a secret id are secret outputs."""

    async def if_secret(value: Any) -> Any:
        return value if await given_id.is_secret() else None

    meta = ResourceMetadata(spec.kind, timeouts=parse_timeouts(opts)[0], external=True)
    hidden = {**meta.to_properties(), "__urn": urn}
    if isinstance(given_id, Output):
        # With its own copy of the id, the provider can remove the id from messages.
        hidden["__id"] = if_secret(given_id)
        hidden["__secrets"] = if_secret(sorted({"__id", *spec.with_id_segments(["workspace_id", "compute_name"])}))
    return hidden


def _describe_options(opts: ResourceOptions) -> Json:
    """Return the hidden inputs that come from options, with None for each that is not set."""
    return {
        "__timeouts": parse_timeouts(opts)[0] or None,
        "__replace_on": list(opts.replace_on_changes or ()) or None,
        "__retain": True if opts.retain_on_delete else None,
        PROTECT: True if opts.protect else None,
        "__create_first": True if opts.delete_before_replace is False else None,
        "__import_id": opts.import_ or None,
        IGNORED_ARGUMENTS: [re.split(r"[.[]", path)[0] for path in opts.ignore_changes or ()] or None,
    }


async def _list_secret_names(props: Mapping[str, Any], opts: ResourceOptions) -> list[str] | None:
    inputs = drop_none({**arguments_in(props), "__import_id": opts.import_})
    marked = [name for name, value in inputs.items() if await _holds_secret(value)]
    secret_outputs = STABLE_OUTPUT_NAMES.intersection(opts.additional_secret_outputs or ())
    return sorted({name for name in inputs if is_secret(name, marked)} | secret_outputs) or None


async def _holds_secret(value: Any) -> bool:
    """The SDK gives a transform each secret either as an Output or in the form that it has on the wire."""
    outputs = [leaf for leaf in leaves(value) if isinstance(leaf, Output)]
    return is_marked_secret(value) or any([await output.is_secret() for output in outputs])


async def _describe_again(args: pulumi.ResourceTransformArgs) -> pulumi.ResourceTransformResult | None:
    """Bring the hidden inputs and the options up to date with what the engine's earlier transforms did."""
    props: Json = dict(args.props)
    if not args.type_.startswith(f"{DYNAMIC_PACKAGE}:") or not {"__kind", "__owner"} <= props.keys():
        return None
    # Undo what `engine_options` did, unless a transform has set the option since.
    opts: Any = copy.copy(args.opts)
    opts.import_ = opts.import_ or props.get("__import_id")
    if opts.delete_before_replace is None and props.get("__create_first"):
        opts.delete_before_replace = False
    from_options = _describe_options(opts)
    for key, option in {"__retain": opts.retain_on_delete, PROTECT: opts.protect}.items():
        if option is None:
            from_options[key] = props.get(key)  # The resource may have inherited it.
    # The earlier names are kept, because a secret that is not known yet arrives here without its mark.
    secrets = {*props.get("__secrets", ()), *(await _list_secret_names(props, opts) or ())}
    updated = drop_none({**props, **from_options, "__secrets": sorted(secrets) or None})
    for_engine = engine_options(opts)
    # The SDK loses some options, such as `hide_diffs`, on their way back, so unchanged options are not returned.
    changed_opts: Any = None if vars(for_engine) == vars(args.opts) else for_engine
    return pulumi.ResourceTransformResult(updated, changed_opts) if changed_opts or updated != props else None
