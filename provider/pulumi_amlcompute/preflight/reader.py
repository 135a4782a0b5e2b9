"""Gathers the facts for the checks: each once, side by side, and never failing."""

import threading
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from ..arm.capacity import RegionClient
from ..arm.computes import ComputeClient
from ..arm.deadline import Deadline
from ..arm.errors import ArmError
from ..model import ids
from ..model.azure.capacity import Quota, Usage, VmSize
from ..model.azure.computes import LiveCompute, LiveWorkspace
from ..model.diagnostics import AmlComputeError
from ..model.spelling import normalize_region
from ..model.values import Json, get_path
from .facts import ComputeDemand, Facts, Lock, Subnet, Unavailable

T = TypeVar("T")
NETWORK_API = "2024-05-01"
_LOCKS_API = "2016-09-01"
_PATIENCE = 15


class PreflightReader:
    """What cannot be read comes back as `Unavailable`. Make a new survey to read anew."""

    def __init__(self, computes: ComputeClient) -> None:
        self._computes, self._arm = computes, computes.arm
        self._lock = threading.Lock()
        self._results: dict[Hashable, Future[Any]] = {}
        self._whole: dict[Hashable, Facts] = {}

    def facts(self, compute: ComputeDemand) -> Facts:
        workspace, location, subnet = compute.workspace_id, compute.location, compute.subnet_id
        key = workspace, location, subnet, compute.public_ip
        if key not in self._whole:
            # With public addresses, scaling makes a load balancer in the virtual network's group.
            scaled_in = [workspace, *([subnet] if isinstance(subnet, str) and compute.public_ip is not False else [])]
            readers: dict[str, Callable[[], Any]] = {
                "workspace": lambda: self.workspace(workspace),
                "sizes": lambda: self.sizes(workspace, location),
                "usages": lambda: self.usages(workspace, location),
                "quotas": lambda: self.quotas(workspace, location),
                "neighbours": lambda: self.neighbours(workspace),
                "subnet": lambda: self.subnet(subnet),
                "locks": lambda: self.locks(*scaled_in),
            }
            with ThreadPoolExecutor(len(readers)) as pool:
                started = {name: pool.submit(read) for name, read in readers.items()}
            self._whole[key] = Facts(**{name: future.result() for name, future in started.items()})
        return self._whole[key]

    def remember_workspace(self, workspace_id: str, workspace: LiveWorkspace) -> None:
        """Save the request for a workspace that the caller has read."""
        self.read(_workspace_title(workspace_id), workspace_id.lower(), lambda _: workspace)

    def remember_computes(self, workspace_id: str, computes: Iterable[LiveCompute]) -> None:
        """Save the request for a list that the caller has read."""
        self._neighbours(workspace_id.lower(), lambda _: computes)

    def workspace(self, workspace_id: str | Unavailable) -> LiveWorkspace | Unavailable:
        if isinstance(workspace_id, Unavailable):
            return workspace_id
        return self.read(
            _workspace_title(workspace_id),
            workspace_id.lower(),
            lambda deadline: LiveWorkspace(self._arm.fetch(workspace_id, deadline).body),
        )

    def sizes(self, workspace_id: str | Unavailable, location: str | Unavailable) -> dict[str, VmSize] | Unavailable:
        def by_name(place: RegionClient, deadline: Deadline) -> dict[str, VmSize]:
            if sizes := place.sizes(deadline):
                return {size.name.lower(): size for size in sizes}
            raise AmlComputeError("Azure lists none")

        return self._regional("sizes", workspace_id, location, by_name)

    def usages(self, workspace_id: str | Unavailable, location: str | Unavailable) -> list[Usage] | Unavailable:
        return self._regional("usage", workspace_id, location, RegionClient.usages)

    def quotas(self, workspace_id: str | Unavailable, location: str | Unavailable) -> list[Quota] | Unavailable:
        return self._regional("workspace quotas", workspace_id, location, RegionClient.quotas)

    def neighbours(self, workspace_id: str | Unavailable) -> dict[str, ComputeDemand] | Unavailable:
        if isinstance(workspace_id, Unavailable):
            return workspace_id
        return self._neighbours(
            workspace_id, lambda within: self._computes.list_cached(ids.parse(workspace_id, ids.WORKSPACE), within)
        )

    def subnet(self, subnet_id: str | Unavailable | None) -> Subnet | Unavailable | None:
        """Return None if there is no such subnet."""
        if not isinstance(subnet_id, str):
            return subnet_id
        parsed = ids.parse(subnet_id, ids.SUBNET)

        def read(deadline: Deadline) -> Subnet | None:
            body = self._arm.find(subnet_id, deadline, NETWORK_API)
            if body is None:
                return None
            network = self._network_resource("virtual network", str(parsed.parent))
            location = network if isinstance(network, Unavailable) else normalize_region(network["location"])
            group_id = get_path(body, "properties.networkSecurityGroup.id")
            return Subnet.from_arm(body, location, group_id and self._network_resource("security group", group_id))

        return self.read(f"the subnet {parsed.name}", parsed.canonical, read)

    def locks(self, *resource_ids: str | Unavailable) -> list[Lock] | Unavailable:
        """Return the locks on the resource groups of these resources, and on their subscriptions."""
        found: dict[Lock, None] = {}
        for resource_id in resource_ids:
            locks = resource_id if isinstance(resource_id, Unavailable) else self._group_locks(resource_id)
            if isinstance(locks, Unavailable):
                return locks
            found |= dict.fromkeys(locks)
        return list(found)

    def read(self, title: str, key: Hashable, fetch: Callable[[Deadline], T]) -> T | Unavailable:
        """Fetch a fact once for this title and key. The title names it in a sentence."""
        with self._lock:
            first = (title.lower(), key) not in self._results
            result: Future[T | Unavailable] = self._results.setdefault((title.lower(), key), Future())
        if first:
            try:
                result.set_result(fetch(Deadline(self._arm.clock, _PATIENCE)))
            except ArmError as error:
                result.set_result(Unavailable(f"{title} could not be read ({error.status} {error.arm_code})"))
            except (AmlComputeError, AttributeError, KeyError, TypeError, ValueError) as error:
                result.set_result(
                    Unavailable(
                        f"{title} could not be read ({(error.diagnostic.text if isinstance(error, AmlComputeError) else str(error)).rstrip('.')})"
                    )
                )
            except BaseException as error:
                result.set_exception(error)
        return result.result()

    def _neighbours(
        self, workspace_id: str, computes: Callable[[Deadline], Iterable[LiveCompute]]
    ) -> dict[str, ComputeDemand] | Unavailable:
        def read(deadline: Deadline) -> dict[str, ComputeDemand]:
            found = (ComputeDemand.from_live(workspace_id, live) for live in computes(deadline))
            return {footprint.key: footprint for footprint in found if footprint}

        return self.read(f"the computes of {_workspace_title(workspace_id)}", workspace_id.lower(), read)

    def _regional(
        self,
        what: str,
        workspace_id: str | Unavailable,
        location: str | Unavailable,
        fetch: Callable[[RegionClient, Deadline], T],
    ) -> T | Unavailable:
        if isinstance(workspace_id, Unavailable):
            return workspace_id
        if isinstance(location, Unavailable):
            return location
        place = RegionClient(self._arm, ids.parse(workspace_id, ids.WORKSPACE).subscription, location)
        return self.read(
            f"the {what} of {normalize_region(location)}", place.path.lower(), lambda within: fetch(place, within)
        )

    def _network_resource(self, noun: str, resource_id: str) -> Json | Unavailable:
        return self.read(
            f"the {noun} {resource_id.rpartition('/')[2]}",
            resource_id.lower(),
            lambda deadline: dict(self._arm.fetch(resource_id, deadline, NETWORK_API).body),
        )

    def _group_locks(self, resource_id: str) -> list[Lock] | Unavailable:
        group = "/".join(resource_id.lower().split("/")[:5])

        def read(deadline: Deadline) -> list[Lock]:
            items = self._arm.items(f"{group}/providers/Microsoft.Authorization/locks", deadline, _LOCKS_API)
            locks = (Lock(item["id"], str(get_path(item, "properties.level"))) for item in items)
            # The list also holds the locks on single resources in the group.
            return [lock for lock in locks if f"{group}/".startswith(f"{lock.scope}/")]

        return self.read(f"the locks of resource group {group.rpartition('/')[2]}", group, read)


def _workspace_title(workspace_id: str) -> str:
    return f"the workspace {workspace_id.rpartition('/')[2]}"
