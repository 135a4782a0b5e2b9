"""What all the resources do in their constructors."""

from collections.abc import Mapping
from typing import Any, ClassVar

import pulumi
from pulumi import dynamic
from typing_extensions import Self

from .._provider import Provider
from ..host.keys import HAS_PENDING_DEPENDENCIES, PREVIEW, STABLE_OUTPUTS
from ..host.options import engine_options, has_pending_dependencies, is_deferred, timeouts_of
from ..host.outputs import untrack
from ..host.properties import redact_secrets
from ..model import ids
from ..model.diagnostics import Diagnostic, bulleted, invalid_argument
from ..model.owner_tag import owner_hash
from ..model.planning.state import OUTPUT_NAMES, STABLE_OUTPUT_NAMES, ResourceMetadata
from ..model.schema.compute import WorkspaceResourceSpec
from ..model.values import UNKNOWN, drop_none, leaves, map_leaves


def arguments_from(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Return the arguments among a constructor's `locals()`, with those that it does not know."""
    own = ("self", "resource_name", "opts", "unknown", "__class__")
    return {**{name: value for name, value in parameters.items() if name not in own}, **parameters["unknown"]}


class SpecResource(dynamic.Resource):
    _spec: ClassVar[type[WorkspaceResourceSpec]]
    _extra_outputs: ClassVar[tuple[str, ...]] = ()

    workspace_id: pulumi.Output[str]
    resource_group_name: pulumi.Output[str]
    workspace_name: pulumi.Output[str]
    subscription_id: pulumi.Output[str]

    def _register(self, name: str, arguments: Mapping[str, Any], opts: pulumi.ResourceOptions | None) -> None:
        """Validate the plain values, and register the resource with the engine."""
        spec, opts = self._spec, opts or pulumi.ResourceOptions()
        props: dict[str, Any] = dict.fromkeys([*spec.arguments(), *self._extra_outputs, STABLE_OUTPUTS])
        if opts.id is not None or opts.urn is not None:
            self._register_existing(name, props, opts)
            return
        timeouts, problems = timeouts_of(opts)
        if not name:
            problems.append(
                invalid_argument("resource_name", f"is required; give it first, as in {spec.kind}('gpu', ...)")
            )
        problems += spec.parse(map_leaves(lambda value: UNKNOWN if is_deferred(value) else value, arguments))[1]
        always_secret = [key for key, arg in spec.arguments().items() if arg.secret and arguments.get(key) is not None]
        if problems:
            plain = [leaf for key in always_secret for leaf in leaves(arguments[key]) if not is_deferred(leaf)]
            raise pulumi.RunError(redact_secrets(self._refusal(name, problems), plain))

        # An awaitable can be awaited only once, and each value is needed more than once.
        deferred = {
            key: pulumi.Output.secret(value) if key in always_secret else pulumi.Output.from_input(value)
            for key, value in arguments.items()
            if key in always_secret or any(map(is_deferred, leaves(value)))
        }
        urn = self._urn(name, opts)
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
        dynamic.Resource.__init__(self, Provider(), name, props, engine_options(opts))
        outputs = vars(self)
        # A transformation may have dropped some.
        untrack(outputs[key] for key in props if key in outputs)
        if pulumi.runtime.is_dry_run() and STABLE_OUTPUTS in outputs:
            lasting = outputs.keys() & STABLE_OUTPUT_NAMES
            outputs |= {key: _or_lasting(outputs[key], outputs[STABLE_OUTPUTS], key) for key in lasting}
            untrack(outputs[key] for key in lasting)

    def _register_existing(self, name: str, props: dict[str, Any], opts: pulumi.ResourceOptions) -> None:
        def canonical(text: str) -> str:
            try:
                return ids.parse(text, ids.COMPUTE).canonical
            except ValueError as error:
                raise pulumi.RunError(self._refusal(name, [invalid_argument("id", str(error))])) from None

        opts = engine_options(opts)
        if opts.id is not None:
            # The engine deletes a managed resource that is read again under another spelling of its id.
            opts.id = _mapped(opts.id, canonical)
        meta = ResourceMetadata(self._spec.kind, timeouts=timeouts_of(opts)[0], external=True)
        props |= {**meta.to_properties(), "__urn": self._urn(name, opts)}
        dynamic.Resource.__init__(self, Provider(), name, props, opts)

    def _urn(self, name: str, opts: pulumi.ResourceOptions) -> pulumi.Input[str]:
        token = f"pulumi-python:{self._resource_type_name}"
        if opts.parent is None or opts.parent is pulumi.runtime.get_root_resource():
            return f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::{token}::{name}"
        # The bare value: as an Output it would make the resource depend on its parent, and so on its siblings.
        return pulumi.Output.from_input(pulumi.create_urn(name, token, opts.parent).future())  # type: ignore[arg-type]

    def _refusal(self, name: str, problems: list[Diagnostic]) -> str:
        return bulleted(f"{self._spec.noun} {name!r}: its arguments need correcting:", problems)


class ComputeResource(SpecResource):
    _extra_outputs = OUTPUT_NAMES

    compute_name: pulumi.Output[str]
    identity_type: pulumi.Output[str | None]
    identity_ids: pulumi.Output[list[str] | None]
    tags: pulumi.Output[dict[str, str] | None]
    description: pulumi.Output[str | None]
    adopt: pulumi.Output[bool]
    principal_id: pulumi.Output[str | None]
    """The system-assigned identity's principal."""
    provisioning_state: pulumi.Output[str]
    created_on: pulumi.Output[str]

    def _register(self, name: str, arguments: Mapping[str, Any], opts: pulumi.ResourceOptions | None) -> None:
        given = arguments.get("compute_name")
        compute_name = name if given is None else _mapped(given, lambda text: name if text is None else text)
        super()._register(name, {**arguments, "compute_name": compute_name}, opts)

    @classmethod
    def get(cls, resource_name: str, id: pulumi.Input[str], opts: pulumi.ResourceOptions | None = None) -> Self:
        """Read the compute with this ARM id, without managing it."""
        resource = cls.__new__(cls)
        resource._register(resource_name, {}, pulumi.ResourceOptions.merge(opts, pulumi.ResourceOptions(id=id)))
        return resource


class VirtualMachineResource(ComputeResource):
    vm_size: pulumi.Output[str]
    subnet_id: pulumi.Output[str | None]
    vnet_name: pulumi.Output[str | None]
    subnet_name: pulumi.Output[str | None]
    vnet_resourcegroup_name: pulumi.Output[str | None]
    enable_node_public_ip: pulumi.Output[bool]


def _mapped(value: Any, convert: Any) -> Any:
    return pulumi.Output.from_input(value).apply(convert) if is_deferred(value) else convert(value)


async def _secret_names(inputs: Mapping[str, pulumi.Output[Any]], others: list[str]) -> list[str] | None:
    return sorted({*others, *[name for name, value in inputs.items() if await value.is_secret()]}) or None


def _or_lasting(output: pulumi.Output[Any], lasting: pulumi.Output[Any], key: str) -> pulumi.Output[Any]:
    """Return the value that `check` says will outlast a previewed update, or else the output."""
    return lasting.apply(
        lambda values: values.get(key, output) if isinstance(values, dict) else output, run_with_unknowns=True
    )
