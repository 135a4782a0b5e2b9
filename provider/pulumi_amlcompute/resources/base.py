"""What all the resources do in their constructors."""

from collections.abc import Mapping
from typing import Any, ClassVar

import pulumi
from pulumi import dynamic
from typing_extensions import Self

from .._provider import Provider
from ..host.keys import STABLE_OUTPUTS
from ..host.options import is_deferred, timeouts_of
from ..host.properties import redact_secrets
from ..host.registration import _mapped, _refusal, register, register_existing
from ..model.diagnostics import invalid_argument
from ..model.planning.state import OUTPUT_NAMES
from ..model.schema.compute import WorkspaceResourceSpec
from ..model.values import UNKNOWN, leaves, map_leaves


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
            register_existing(self, Provider(), spec, name, props, opts)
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
            raise pulumi.RunError(redact_secrets(_refusal(spec, name, problems), plain))

        register(self, Provider(), spec, name, arguments, always_secret, timeouts, props, opts)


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
