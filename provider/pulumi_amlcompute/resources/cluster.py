"""The AmlCompute resource."""

from collections.abc import Mapping, Sequence

import pulumi
from pulumi import Input
from typing_extensions import Never

from ..model.schema.cluster import ClusterSpec
from .base import VirtualMachineResource, arguments_from


class AmlCompute(VirtualMachineResource, module="amlcompute", name="AmlCompute"):
    """An Azure Machine Learning cluster that scales between `min_nodes` and `max_nodes`.

    `vm_size` and the workspace are required. An argument left as None takes its default; docs/reference.md
    gives each default and says whether a change replaces the cluster. Raises `pulumi.RunError` for bad arguments.
    """

    _spec = ClusterSpec

    vm_priority: pulumi.Output[str]
    min_nodes: pulumi.Output[int]
    max_nodes: pulumi.Output[int]
    idle_seconds_before_scaledown: pulumi.Output[int]
    remote_login_port_public_access: pulumi.Output[str]
    admin_username: pulumi.Output[str | None]
    admin_user_password: pulumi.Output[str | None]
    admin_user_ssh_key: pulumi.Output[str | None]
    disable_local_auth: pulumi.Output[bool]
    location: pulumi.Output[str]
    os_type: pulumi.Output[str]
    wait_for_min_nodes: pulumi.Output[bool]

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
        vm_priority: Input[str] | None = None,
        min_nodes: Input[int] | None = None,
        max_nodes: Input[int] | None = None,
        idle_seconds_before_scaledown: Input[int] | None = None,
        identity_type: Input[str] | None = None,
        identity_ids: Input[Sequence[Input[str]]] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        description: Input[str] | None = None,
        subnet_id: Input[str] | None = None,
        vnet_name: Input[str] | None = None,
        subnet_name: Input[str] | None = None,
        vnet_resourcegroup_name: Input[str] | None = None,
        enable_node_public_ip: Input[bool] | None = None,
        remote_login_port_public_access: Input[str] | None = None,
        admin_username: Input[str] | None = None,
        admin_user_password: Input[str] | None = None,
        admin_user_ssh_key: Input[str] | None = None,
        disable_local_auth: Input[bool] | None = None,
        location: Input[str] | None = None,
        os_type: Input[str] | None = None,
        adopt: Input[bool] | None = None,
        wait_for_min_nodes: Input[bool] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        **unknown: Never,
    ) -> None:
        self._register(resource_name, arguments_from(locals()), opts)
