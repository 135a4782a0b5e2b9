"""Registers a resource with the engine."""

from collections.abc import Mapping
from typing import Any

import pulumi
from pulumi import dynamic

from ..model import ids
from ..model.diagnostics import Diagnostic, bulleted, invalid_argument
from ..model.owner_tag import owner_hash
from ..model.planning.state import STABLE_OUTPUT_NAMES, ResourceMetadata
from ..model.schema.compute import WorkspaceResourceSpec
from ..model.values import drop_none, leaves
from .keys import HAS_PENDING_DEPENDENCIES, PREVIEW, STABLE_OUTPUTS
from .options import engine_options, has_pending_dependencies, is_deferred, timeouts_of
from .outputs import untrack


def register(
    resource: dynamic.Resource,
    provider: dynamic.ResourceProvider,
    spec: type[WorkspaceResourceSpec],
    name: str,
    arguments: Mapping[str, Any],
    always_secret: list[str],
    timeouts: dict[str, float],
    props: dict[str, Any],
    opts: pulumi.ResourceOptions,
) -> None:
    # An awaitable can be awaited only once, and each value is needed more than once.
    deferred = {
        key: pulumi.Output.secret(value) if key in always_secret else pulumi.Output.from_input(value)
        for key, value in arguments.items()
        if key in always_secret or any(map(is_deferred, leaves(value)))
    }
    urn = _urn(resource, name, opts)
    meta = ResourceMetadata(
        spec.kind,
        timeouts=timeouts,
        replace_on=list(opts.replace_on_changes or ()),
        retain=bool(opts.retain_on_delete),
        import_id=opts.import_ or "",
    )
    props |= {**drop_none(arguments), **deferred, **meta.to_properties(), "__urn": urn}
    props["__owner"] = _mapped(urn, lambda text: owner_hash(pulumi.get_organization(), text))
    secret_outputs = [key for key in opts.additional_secret_outputs or () if key in STABLE_OUTPUT_NAMES]
    if deferred or secret_outputs:
        props["__secrets"] = _secret_names(deferred, secret_outputs)
    if pulumi.runtime.is_dry_run():
        props[PREVIEW] = True
        if deferred or opts.depends_on is not None:
            props[HAS_PENDING_DEPENDENCIES] = has_pending_dependencies(deferred.values(), opts)
    dynamic.Resource.__init__(resource, provider, name, props, engine_options(opts))
    outputs = vars(resource)
    # A transformation may have dropped some.
    untrack(outputs[key] for key in props if key in outputs)
    if pulumi.runtime.is_dry_run() and STABLE_OUTPUTS in outputs:
        lasting = outputs.keys() & STABLE_OUTPUT_NAMES
        outputs |= {key: _or_lasting(outputs[key], outputs[STABLE_OUTPUTS], key) for key in lasting}
        untrack(outputs[key] for key in lasting)


def register_existing(
    resource: dynamic.Resource,
    provider: dynamic.ResourceProvider,
    spec: type[WorkspaceResourceSpec],
    name: str,
    props: dict[str, Any],
    opts: pulumi.ResourceOptions,
) -> None:
    def canonical(text: str) -> str:
        try:
            return ids.parse(text, ids.COMPUTE).canonical
        except ValueError as error:
            raise pulumi.RunError(_refusal(spec, name, [invalid_argument("id", str(error))])) from None

    opts = engine_options(opts)
    if opts.id is not None:
        # The engine deletes a managed resource that is read again under another spelling of its id.
        opts.id = _mapped(opts.id, canonical)
    meta = ResourceMetadata(spec.kind, timeouts=timeouts_of(opts)[0], external=True)
    props |= {**meta.to_properties(), "__urn": _urn(resource, name, opts)}
    dynamic.Resource.__init__(resource, provider, name, props, opts)


def _urn(resource: dynamic.Resource, name: str, opts: pulumi.ResourceOptions) -> pulumi.Input[str]:
    token = f"pulumi-python:{resource._resource_type_name}"
    if opts.parent is None or opts.parent is pulumi.runtime.get_root_resource():
        return f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::{token}::{name}"
    # The bare value: as an Output it would make the resource depend on its parent, and so on its siblings.
    return pulumi.Output.from_input(pulumi.create_urn(name, token, opts.parent).future())  # type: ignore[arg-type]


def _refusal(spec: type[WorkspaceResourceSpec], name: str, problems: list[Diagnostic]) -> str:
    return bulleted(f"{spec.noun} {name!r}: its arguments need correcting:", problems)


def _mapped(value: Any, convert: Any) -> Any:
    return pulumi.Output.from_input(value).apply(convert) if is_deferred(value) else convert(value)


async def _secret_names(inputs: Mapping[str, pulumi.Output[Any]], others: list[str]) -> list[str] | None:
    return sorted({*others, *[name for name, value in inputs.items() if await value.is_secret()]}) or None


def _or_lasting(output: pulumi.Output[Any], lasting: pulumi.Output[Any], key: str) -> pulumi.Output[Any]:
    """Return the value that `check` says will outlast a previewed update, or else the output."""
    return lasting.apply(
        lambda values: values.get(key, output) if isinstance(values, dict) else output, run_with_unknowns=True
    )
