"""The benchmark's floor: a dynamic provider that only sleeps for the provisioning time, given in FLOOR_SECONDS.

Like the real provider, it widens the pool of Pulumi's dynamic host, and avoids the SDK's quadratic scan of outputs. It
registers its resources in the SDK's usual way.
"""

import os
import time
from typing import Any

from pulumi import ResourceOptions, dynamic

from pulumi_amlcompute.host.internals.fleet import untrack
from pulumi_amlcompute.host.internals.provider import widen_pool


def _sleep_while_provisioning(props: dict[str, Any]) -> None:
    # Azure writes a role assignment at once.
    if "compute_name" in props:
        time.sleep(float(os.environ["FLOOR_SECONDS"]))


class SleepingProvider(dynamic.ResourceProvider):
    """Takes as long as Azure would for every write, and sends no request."""

    serialize_as_secret_always = False

    def configure(self, req: dynamic.ConfigureRequest) -> None:
        widen_pool()

    def diff(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.DiffResult:
        return dynamic.DiffResult(changes=_olds != _news)

    def create(self, props: dict[str, Any]) -> dynamic.CreateResult:
        _sleep_while_provisioning(props)
        return dynamic.CreateResult(props.get("compute_name", "assignment"), props)

    def update(self, _id: str, _olds: dict[str, Any], _news: dict[str, Any]) -> dynamic.UpdateResult:
        _sleep_while_provisioning(_news)
        return dynamic.UpdateResult(_news)

    def delete(self, _id: str, _props: dict[str, Any]) -> None:
        _sleep_while_provisioning(_props)


class Cluster(dynamic.Resource):
    """Replaces `AmlCompute` in the benchmark's program."""

    def __init__(self, name: str, opts: ResourceOptions | None = None, **arguments: Any) -> None:
        super().__init__(SleepingProvider(), name, {"compute_name": name, **arguments}, opts)
        untrack(vars(self)[key] for key in ("compute_name", "__provider", *arguments))


class RoleAssignment(dynamic.Resource):
    """Replaces the provider's `RoleAssignment` in the benchmark's program."""

    def __init__(self, name: str, opts: ResourceOptions, **arguments: Any) -> None:
        super().__init__(SleepingProvider(), name, arguments, opts)
        untrack(vars(self)[key] for key in ("__provider", *arguments))
