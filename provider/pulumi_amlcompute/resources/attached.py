"""The AttachedCompute resource."""

from collections.abc import Mapping, Sequence

import pulumi
from pulumi import Input
from typing_extensions import Never

from ..model.schema.attached import AttachedSpec
from .base import ComputeResource, arguments_from


class AttachedCompute(ComputeResource, module="amlcompute", name="AttachedCompute"):
    """Makes an existing Kubernetes cluster, virtual machine, Spark pool or the like a workspace's compute.

    Any change detaches it and attaches it anew. What `resource_id` names is never deleted.
    Raises `pulumi.RunError` for bad arguments.
    """

    _spec = AttachedSpec

    resource_id: pulumi.Output[str]
    namespace: pulumi.Output[str | None]
    admin_username: pulumi.Output[str | None]
    admin_user_password: pulumi.Output[str | None]
    admin_user_private_key: pulumi.Output[str | None]
    ssh_port: pulumi.Output[int | None]
    databricks_access_token: pulumi.Output[str | None]
    databricks_workspace_url: pulumi.Output[str | None]
    data_lake_store_account_name: pulumi.Output[str | None]

    def __init__(
        self,
        resource_name: str = "",
        *,
        workspace_id: Input[str] | None = None,
        resource_group_name: Input[str] | None = None,
        workspace_name: Input[str] | None = None,
        subscription_id: Input[str] | None = None,
        compute_name: Input[str] | None = None,
        resource_id: Input[str] | None = None,
        namespace: Input[str] | None = None,
        admin_username: Input[str] | None = None,
        admin_user_password: Input[str] | None = None,
        admin_user_private_key: Input[str] | None = None,
        ssh_port: Input[int] | None = None,
        databricks_access_token: Input[str] | None = None,
        databricks_workspace_url: Input[str] | None = None,
        data_lake_store_account_name: Input[str] | None = None,
        identity_type: Input[str] | None = None,
        identity_ids: Input[Sequence[Input[str]]] | None = None,
        tags: Input[Mapping[str, Input[str]]] | None = None,
        description: Input[str] | None = None,
        adopt: Input[bool] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        **unknown: Never,
    ) -> None:
        self._register(resource_name, arguments_from(locals()), opts)
