"""What TrainingCluster and PersonalInstance share: a compute that is created after its identity and its subnet."""

from collections.abc import Mapping
from typing import Any, TypeVar

import pulumi
from pulumi import Output

from pulumi_amlcompute import AmlCompute, ComputeInstance
from pulumi_amlcompute._component_support import (
    InvalidValue,
    Spec,
    conflicting_arguments,
    ids,
    invalid_argument,
    list_argument_problems,
    with_azure_provider,
)

from .identity import ComputeIdentity
from .lookups import FoundResource, Lookups
from .subnet import ComputeSubnet
from .validation import Validator

Compute = TypeVar("Compute", AmlCompute, ComputeInstance)


class ComputeArguments:
    """The checked arguments of a component that declares one compute.

    `parameters` are the constructor's `locals()`. Raises `pulumi.RunError` with every problem, including those that the
    validator has already.
    """

    def __init__(self, validator: Validator, spec: type[Spec], parameters: Mapping[str, Any]) -> None:
        self.validator = validator
        self.name: str = parameters["name"]
        self.opts: pulumi.ResourceOptions | None = parameters["opts"]
        self.identity: ComputeIdentity | None = parameters["identity"]
        self.subnet: ComputeSubnet | None = parameters["subnet"]

        given = {key: parameters.get(key) for key in spec.arguments()} | parameters["unknown"]
        self.for_compute: dict[str, Any] = {key: value for key, value in given.items() if value is not None}
        self.for_compute.setdefault("compute_name", self.name)
        for problem in list_argument_problems(spec, self.for_compute):
            validator.add(problem)
        validator.raise_problems()
        self.workspace_id = validator.check_id("workspace_id", parameters["workspace_id"], ids.WORKSPACE)

        self.for_identity = {
            key: parameters[key] for key in ("storage", "roles", "registry_id") if parameters[key] is not None
        }
        for flag in ("workspace_storage", "workspace_files"):
            if parameters.get(flag) is not None and validator.check_bool(flag, parameters[flag]):
                self.for_identity[flag] = True
        self._check_identity()
        self._check_subnet()
        validator.raise_problems()

    def _check_identity(self) -> None:
        add = self.validator.add
        access = list(self.for_identity)
        if self.identity is not None and not isinstance(self.identity, ComputeIdentity):
            remedy = "For an existing identity, pass ComputeIdentity(..., identity_id=...)."
            add(invalid_argument("identity", "The value is not a ComputeIdentity.", remedy))
        if self.identity is not None and access:
            cause = "These arguments create a new identity, so they cannot be combined with a shared one."
            add(conflicting_arguments(access, cause, "Move them to the shared ComputeIdentity."))
        if (self.identity is not None or access) and self.for_compute.keys() & {"identity_type", "identity_ids"}:
            cause = f"The compute already gets its identity from {', '.join(access) or 'identity'}."
            add(conflicting_arguments(["identity_type", "identity_ids"], cause, "Remove these two arguments."))

    def _check_subnet(self) -> None:
        if self.subnet is None:
            return
        add = self.validator.add
        public_ip = "enable_node_public_ip"
        if not isinstance(self.subnet, ComputeSubnet):
            remedy = "For an existing subnet, use subnet_id."
            add(invalid_argument("subnet", "The value is not a ComputeSubnet.", remedy))
        elif not self.subnet._node_public_ip and public_ip in self.for_compute:
            given = self.for_compute[public_ip]
            self.for_compute[public_ip] = self.validator.check(public_ip, given, _reject_public_ip)
        if "subnet_id" in self.for_compute:
            add(conflicting_arguments(["subnet", "subnet_id"], "The subnet is given twice.", "Keep one of them."))


class ComputeComponent(pulumi.ComponentResource):
    """A component that has one compute. A subclass calls `_declare_compute` last."""

    identity: ComputeIdentity | None
    compute_id: Output[str]
    """The compute's ARM id."""
    compute_name: Output[str]
    """The name by which jobs refer to the compute."""
    principal_id: Output[str | None]
    """The principal id of `identity`, or else of the compute's system-assigned identity."""
    client_id: Output[str | None]
    """The client id of `identity`."""

    def __init__(self, type_name: str, arguments: ComputeArguments) -> None:
        opts = arguments.opts
        super().__init__(f"amlcompute:components:{type_name}", arguments.name, None, with_azure_provider(opts))
        self._lookups = Lookups(self, arguments.validator, opts)
        self.identity = arguments.identity
        if arguments.for_identity:
            self.identity = ComputeIdentity(
                f"{arguments.name}-identity",
                workspace_id=arguments.workspace_id,
                opts=pulumi.ResourceOptions(parent=self, depends_on=opts.depends_on if opts else None),
                **arguments.for_identity,
            )

    def _declare_compute(
        self,
        resource_class: type[Compute],
        name: str,
        arguments: ComputeArguments,
        compute_opts: pulumi.ResourceOptions | None,
    ) -> Compute:
        """Declare the compute, and register the component's outputs."""
        values = {**arguments.for_compute, "workspace_id": arguments.workspace_id}
        if self.identity:
            values["identity_ids"] = [self.identity.identity_id]
        if arguments.subnet:
            values["subnet_id"] = arguments.subnet.subnet_id
        if values.keys() & {"subnet_id", "subnet_name"}:
            values.setdefault("enable_node_public_ip", False)
        elif "enable_node_public_ip" not in values:
            workspace = self._lookups.get_workspace(arguments.workspace_id)
            values["enable_node_public_ip"] = workspace.apply(_has_no_managed_network)
        opts = pulumi.ResourceOptions.merge(_inherit_options(arguments.opts), compute_opts)
        own_opts = pulumi.ResourceOptions(parent=self)
        compute = resource_class(name, opts=pulumi.ResourceOptions.merge(opts, own_opts), **values)

        self.compute_id = compute.id
        self.compute_name = compute.compute_name
        self.principal_id = self.identity.principal_id if self.identity else compute.principal_id
        self.client_id = self.identity.client_id if self.identity else Output.from_input(None)
        outputs = ("compute_id", "compute_name", "principal_id", "client_id")
        self.register_outputs({key: getattr(self, key) for key in outputs})
        return compute


def _inherit_options(opts: pulumi.ResourceOptions | None) -> pulumi.ResourceOptions | None:
    # The engine applies `depends_on` to a child by itself, but the provider must be told of it as well.
    return opts and pulumi.ResourceOptions(
        depends_on=opts.depends_on,
        retain_on_delete=opts.retain_on_delete,
        delete_before_replace=opts.delete_before_replace,
    )


def _has_no_managed_network(workspace: FoundResource) -> bool:
    return workspace.isolation_mode in (None, "Disabled")


def _reject_public_ip(public_ip: Any) -> Any:
    if public_ip is True:
        cause = "Nodes with public IP addresses need an inbound rule that the subnet does not have."
        raise InvalidValue(cause, "Pass node_public_ip=True to the ComputeSubnet.")
    # An Output that resolves to None would get the compute's default, which is True.
    return False if public_ip is None else public_ip
