"""The ComputeInstance resource."""

from collections.abc import Mapping, Sequence
from typing import Any

import pulumi
from pulumi import Input
from typing_extensions import Never

from ..model.schema.instance import InstanceSpec
from ..model.schema.schedules import Schedule
from ..model.schema.scripts import SetupScripts
from .base import VirtualMachineResource, arguments_from


class ComputeInstance(VirtualMachineResource, module="amlcompute", name="ComputeInstance"):
    """One person's machine in an Azure Machine Learning workspace.

    It holds their disk, so only a change of its size, network or name replaces it. Any other change is made in place
    or refused; docs/reference.md says which. Raises `pulumi.RunError` for bad arguments.
    """

    _spec = InstanceSpec

    idle_minutes_before_shutdown: pulumi.Output[int | None]
    schedules: pulumi.Output[list[dict[str, Any]] | None]
    setup_scripts: pulumi.Output[dict[str, Any] | None]
    assigned_user_object_id: pulumi.Output[str | None]
    assigned_user_tenant_id: pulumi.Output[str | None]
    remote_login_port_public_access: pulumi.Output[str]
    admin_user_ssh_key: pulumi.Output[str | None]

    def __init__(
        self,
        resource_name: str = "",
        *,
        workspace_id: Input[str] | None = None,
        resource_group_name: Input[str] | None = None,
        workspace_name: Input[str] | None = None,
        subscription_id: Input[str] | None = None,
        compute_name: Input[str] | None = None,
        vm_size: Input[str] | None = None,
        idle_minutes_before_shutdown: Input[int] | None = None,
        schedules: Input[Sequence[Input[Schedule]]] | None = None,
        setup_scripts: Input[SetupScripts] | None = None,
        assigned_user_object_id: Input[str] | None = None,
        assigned_user_tenant_id: Input[str] | None = None,
        remote_login_port_public_access: Input[str] | None = None,
        admin_user_ssh_key: Input[str] | None = None,
        identity_type: Input[str] | None = None,
        identity_ids: Input[Sequence[Input[str]]] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        description: Input[str] | None = None,
        subnet_id: Input[str] | None = None,
        vnet_name: Input[str] | None = None,
        subnet_name: Input[str] | None = None,
        vnet_resourcegroup_name: Input[str] | None = None,
        enable_node_public_ip: Input[bool] | None = None,
        adopt: Input[bool] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        **unknown: Never,
    ) -> None:
        self._register(resource_name, arguments_from(locals()), opts)
