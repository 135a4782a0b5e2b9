"""The WorkspaceQuota resource."""

from collections.abc import Mapping

import pulumi
from pulumi import Input
from typing_extensions import Never

from ..model.schema.quota import QuotaSpec
from .base import SpecResource, arguments_from


class WorkspaceQuota(SpecResource, module="amlcompute", name="WorkspaceQuota"):
    """Limits the dedicated cores that a workspace may use, by VM family.

    Removing a family, or the resource, restores the subscription's limit. Raises `pulumi.RunError` for bad arguments.
    """

    _spec = QuotaSpec

    limits: pulumi.Output[dict[str, int]]

    def __init__(
        self,
        resource_name: str = "",
        *,
        workspace_id: Input[str] | None = None,
        resource_group_name: Input[str] | None = None,
        workspace_name: Input[str] | None = None,
        subscription_id: Input[str] | None = None,
        limits: Input[Mapping[str, Input[int]]] | None = None,
        opts: pulumi.ResourceOptions | None = None,
        **unknown: Never,
    ) -> None:
        self._register(resource_name, arguments_from(locals()), opts)
