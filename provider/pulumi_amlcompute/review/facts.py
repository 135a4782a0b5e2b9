"""What Azure says, read on demand and only once in a run, and what the run's other steps do."""

import json
from collections.abc import Callable, Hashable
from datetime import date
from functools import partial
from typing import TypeVar
from urllib.parse import quote

from ..arm.assignments import AUTHORIZATION_API
from ..arm.cache import Cache
from ..arm.capacity import RegionClient
from ..arm.client import ML_API
from ..arm.clients import Clients
from ..arm.deadline import Deadline, retry
from ..arm.errors import ArmError
from ..model import ids
from ..model.azure.capacity import Quota, Usage, VmSize
from ..model.azure.computes import LiveCompute, LiveWorkspace
from ..model.azure.network_resources import Lock, RouteTable, SecurityGroup, Subnet, VirtualNetwork
from ..model.azure.responses import AzureModel, parse_response
from ..model.azure.roles import Permission, Role, find_built_in_role, scope_contains
from ..model.azure.storage import (
    Datastore,
    ManagedIdentity,
    PrivateEndpoint,
    Registry,
    RoleAssignment,
    StorageAccount,
    WorkspaceStorage,
)
from ..model.diagnostics import AmlComputeError, CannotCheck
from ..model.ids import name_of
from ..model.planning.assignments import AUTHORIZATION
from ..model.planning.machines import Machines, Region
from ..model.values import Json
from .guard import GuardFacts
from .guard_reader import GuardReader
from .run import Run

T = TypeVar("T")
Model = TypeVar("Model", bound=AzureModel)

NETWORK_API = "2024-05-01"
IDENTITY_API = "2023-01-31"
_STORAGE_API = "2023-05-01"
_REGISTRY_API = "2025-11-01"
_LOCKS_API = "2016-09-01"
_POLICY_API = "2024-10-01"
_SUBSCRIPTIONS_API = "2022-12-01"
_TIMEOUT_SECONDS = 15
LONG_LIST_SECONDS = 60
"""The time for a list that can have many pages."""

POLICY_QUESTIONS = 40
"""How many computes a run asks Azure Policy about one by one. ARM may count each as one of a burst of 200 writes."""


class _Listed(AzureModel):
    id: str


class Facts:
    """Safe to share between threads. Nothing here writes to Azure.

    A method raises CannotCheck if Azure refuses or delays the fact, or returns it in an unexpected form.
    """

    def __init__(self, azure: Clients, login_failure: CannotCheck | None = None) -> None:
        """With a `login_failure`, every read raises that."""
        self.azure = azure
        self.run = Run()
        self._arm = azure.arm
        self._login_failure = login_failure
        self._cache = Cache()
        self._policy_questions: list[str] = []
        self._policy_answers: dict[str, Json] = {}

    def forget(self) -> None:
        """Read every fact afresh from now on."""
        self._cache = Cache()
        self.run.forget_additions()

    def today(self) -> date:
        return self._arm.clock.now().date()

    def login_subscription(self) -> str:
        find = self._arm.credentials.subscription_id
        return self.read("the login's subscription", "", lambda deadline: retry(find, deadline))

    def login_object_id(self) -> str:
        if object_id := self.read("the login's object id", "", self._arm.caller_id):
            return object_id
        raise CannotCheck("the login's object id is not known")

    def login_is_application(self) -> bool:
        return self.read("the kind of login", "", self._arm.caller_is_application)

    def permissions(self, scope: ids.ArmId) -> list[Permission]:
        """Return what the login's roles allow at this scope."""
        title = f"the login's permissions on {scope.name}"
        return self.get_all(Permission, title, f"{scope}/{AUTHORIZATION}/permissions", AUTHORIZATION_API)

    def subscriptions(self) -> list[str]:
        """Return the GUIDs of the subscriptions that the login can see."""
        listed = self.get_all(_Listed, "the login's subscriptions", "/subscriptions", _SUBSCRIPTIONS_API)
        return [name_of(each.id) for each in listed]

    def workspaces(self, subscription: str, group: str | None = None) -> list[ids.ArmId]:
        """Return the workspaces that the login can see in a subscription, or in one of its resource groups."""
        scope = f"/subscriptions/{subscription}" + (f"/resourceGroups/{group}" if group else "")
        title = f"the workspaces of resource group {group}" if group else "the subscription's workspaces"
        listed = self.get_all(_Listed, title, f"{scope}/providers/{ids.WORKSPACE}", seconds=LONG_LIST_SECONDS)
        workspaces = [ids.try_parse(each.id, ids.WORKSPACE) for each in listed]
        if not all(workspaces):
            raise CannotCheck(f"{title} could not be read (Azure returned an id in an unexpected form)")
        # Pages can shift while they are read, so that a workspace appears twice.
        return list({each.canonical: each for each in workspaces if each}.values())

    def workspace(self, workspace_id: str) -> LiveWorkspace:
        workspace = ids.parse(workspace_id, ids.WORKSPACE)
        title = f"the workspace {workspace.name}"
        if found := self.read(title, workspace.canonical, lambda limit: self.azure.workspaces.find(workspace, limit)):
            return found
        raise CannotCheck(f"{title} does not exist", is_not_found=True)

    def compute(self, compute: ids.ArmId, confirm: bool) -> LiveCompute | None:
        """Return None if the compute does not exist. With `confirm`, its absence from a list is not proof enough."""

        def fetch(deadline: Deadline) -> LiveCompute | None:
            computes = self.azure.computes
            live = computes.get_cached(compute, deadline) or (computes.get(compute, deadline) if confirm else None)
            if live:
                Machines.from_live(str(compute.parent), live)  # Raises if the compute is malformed.
            return live

        return self.read(_name_computes(compute.parent), (compute.canonical, confirm), fetch)

    def computes(self, workspace: ids.ArmId) -> list[LiveCompute]:
        fetch = partial(self.azure.computes.list_cached, workspace)
        return self.read(_name_computes(workspace), workspace.canonical, fetch)

    def remember_computes(self, workspace: ids.ArmId, computes: list[LiveCompute]) -> None:
        """Cache the computes that the caller has just listed, so that they are not listed again."""
        self.read(_name_computes(workspace), workspace.canonical, lambda _: computes)

    def live_machines(self, workspace_id: str) -> dict[str, Machines]:
        """Return the clusters and instances that the workspace has now, by key."""
        workspace = ids.parse(workspace_id, ids.WORKSPACE)

        def fetch(deadline: Deadline) -> dict[str, Machines]:
            computes = self.computes(workspace)
            return {each.key: each for live in computes if (each := Machines.from_live(workspace_id, live))}

        return self.read(_name_computes(workspace), (Machines, workspace.canonical), fetch)

    def guard(self, compute: ids.ArmId, live: LiveCompute, loss: GuardFacts, seconds: float) -> GuardFacts:
        """Return the loss with the compute's jobs and uses. What cannot be read in this time is among the facts."""
        reader = GuardReader(self.azure, compute, loss)
        return self.read("the jobs", (compute.canonical, loss), lambda deadline: reader.read(live, deadline), seconds)

    def sizes(self, region: Region) -> dict[str, VmSize]:
        """Return the region's VM sizes, by lower-case name."""

        def fetch(client: RegionClient, deadline: Deadline) -> dict[str, VmSize]:
            return {size.name.lower(): size for size in client.sizes(deadline)}

        if sizes := self._read_regional("sizes", region, fetch):
            return sizes
        raise CannotCheck(f"Azure lists no VM sizes in {region.location}")

    def size_of(self, machines: Machines) -> VmSize | None:
        """Return the VM size, or None if the region does not offer it for this kind of compute and priority."""
        size = self.sizes(machines.region).get(machines.vm_size)
        return size if size and size.serves(machines.compute_type, machines.priority) else None

    def usages(self, region: Region) -> list[Usage]:
        return self._read_regional("usage", region, RegionClient.usages)

    def quotas(self, region: Region) -> list[Quota]:
        return self._read_regional("workspace quotas", region, RegionClient.quotas)

    def subnet(self, subnet_id: str) -> Subnet | None:
        return self.find(Subnet, "subnet", subnet_id, NETWORK_API)

    def virtual_network(self, subnet_id: str) -> VirtualNetwork:
        return self.get(VirtualNetwork, "virtual network", str(ids.parse(subnet_id, ids.SUBNET).parent), NETWORK_API)

    def security_group(self, group_id: str) -> SecurityGroup:
        return self.get(SecurityGroup, "network security group", group_id, NETWORK_API)

    def route_table(self, table_id: str) -> RouteTable:
        return self.get(RouteTable, "route table", table_id, NETWORK_API)

    def private_endpoint(self, endpoint_id: str) -> PrivateEndpoint:
        return self.get(PrivateEndpoint, "private endpoint", endpoint_id, NETWORK_API)

    def locks(self, resource: ids.ArmId) -> list[Lock]:
        """Return the locks on the resource's whole group or subscription. Azure also lists those on its resources."""
        title = f"the locks of resource group {resource.group}"
        locks = self.get_all(Lock, title, f"{resource.group_id}/{AUTHORIZATION}/locks", _LOCKS_API)
        return [each for each in locks if scope_contains(each.scope, resource.group_id)]

    def identity(self, identity_id: str) -> ManagedIdentity | None:
        return self.find(ManagedIdentity, "user-assigned identity", identity_id, IDENTITY_API)

    def role_assignments(self, principal_id: str, scope: str) -> list[RoleAssignment]:
        """Return the role assignments on, above and inside the scope that apply to the principal."""
        # Unlike `principalId eq`, this filter includes the grants to groups that the identity belongs to.
        path = f"{scope}/{AUTHORIZATION}/roleAssignments?$filter=assignedTo('{quote(principal_id, safe='')}')"
        return self.get_all(RoleAssignment, f"the role assignments on {name_of(scope)}", path, AUTHORIZATION_API)

    def all_role_assignments(self, scope: str) -> list[RoleAssignment]:
        """Return every principal's role assignments on, above and inside the scope."""
        title = f"the role assignments on {name_of(scope)}"
        path = f"{scope}/{AUTHORIZATION}/roleAssignments"
        return self.get_all(RoleAssignment, title, path, AUTHORIZATION_API, LONG_LIST_SECONDS)

    def role(self, definition_id: str) -> Role:
        return find_built_in_role(definition_id) or self.get(Role, "role", definition_id, AUTHORIZATION_API)

    def datastores(self, workspace_id: str) -> list[Datastore]:
        return self.get_all(Datastore, "the workspace's datastores", f"{workspace_id}/datastores")

    def workspace_storage(self, workspace_id: str) -> WorkspaceStorage:
        body = self.workspace(workspace_id).body
        title = "the workspace's storage settings"
        return self.read(title, workspace_id.lower(), lambda _: parse_response(WorkspaceStorage, body, "them"))

    def storage_account(self, account_id: str) -> StorageAccount | None:
        return self.find(StorageAccount, "storage account", account_id, _STORAGE_API)

    def storage_accounts(self, subscription: str) -> list[StorageAccount]:
        path = f"/subscriptions/{subscription}/providers/{ids.STORAGE_ACCOUNT}"
        return self.get_all(StorageAccount, "the subscription's storage accounts", path, _STORAGE_API)

    def container_exists(self, container_id: str) -> bool:
        try:
            return self.find(AzureModel, "container", container_id, _STORAGE_API) is not None
        except CannotCheck as error:
            # Microsoft.Storage has a code of its own for this.
            if error.arm_code != "ContainerNotFound":
                raise
            return False

    def registry(self, registry_id: str) -> Registry | None:
        return self.find(Registry, "container registry", registry_id, _REGISTRY_API)

    def policy_restrictions(self, compute: ids.ArmId, body: Json, api: str | None, is_essential: bool) -> Json:
        """Return what Azure Policy says about a compute with this body, which must hold no secret.

        After `POLICY_QUESTIONS`, a compute shares the answer about one that differs only in its name. If there is no
        such answer, Azure is asked only if the question is essential.
        """
        body_key = json.dumps([compute.parent.canonical, body], sort_keys=True)
        path = f"{compute.group_id}/providers/Microsoft.PolicyInsights/checkPolicyRestrictions"
        content = {**body, "type": ids.COMPUTE, "name": compute.name}
        question = {
            "resourceDetails": {"resourceContent": content, "apiVersion": api or ML_API, "scope": str(compute.parent)}
        }

        def ask(deadline: Deadline) -> Json:
            self._policy_questions.append(compute.canonical)
            if len(self._policy_questions) > POLICY_QUESTIONS:
                if body_key in self._policy_answers:
                    return self._policy_answers[body_key]
                if not is_essential:
                    raise CannotCheck(f"a run asks about only {POLICY_QUESTIONS} computes, to spare ARM's rate limit")
            answer: Json = self._arm.fetch(path, deadline, _POLICY_API, "POST", question).body
            self._policy_answers[body_key] = answer
            return answer

        return self.read("the restrictions of Azure Policy", (compute.canonical, body_key), ask)

    def get(self, model: type[Model], noun: str, resource_id: str, api: str) -> Model:
        """Read and parse a resource that should exist. `noun`, such as "subnet", names its type in messages."""
        if (found := self.find(model, noun, resource_id, api)) is None:
            raise CannotCheck(f"the {noun} {name_of(resource_id)} does not exist", is_not_found=True)
        return found

    def find(self, model: type[Model], noun: str, resource_id: str, api: str) -> Model | None:
        """Like `get`, but return None if Azure says that the resource does not exist."""

        def fetch(deadline: Deadline) -> Model | None:
            body = self._arm.find(resource_id, deadline, api)
            return None if body is None else parse_response(model, body, "it")

        return self.read(f"the {noun} {name_of(resource_id)}", resource_id.lower(), fetch)

    def get_all(
        self, model: type[Model], title: str, path: str, api: str = ML_API, seconds: float = _TIMEOUT_SECONDS
    ) -> list[Model]:
        """Read and parse every item of a list."""

        def fetch(deadline: Deadline) -> list[Model]:
            return [parse_response(model, item, "one of them") for item in self._arm.items(path, deadline, api)]

        return self.read(title, path.lower(), fetch, seconds)

    def read(self, title: str, key: Hashable, fetch: Callable[[Deadline], T], seconds: float = _TIMEOUT_SECONDS) -> T:
        """Call `fetch` once for each title and key, even if it fails. The title starts "... could not be read"."""

        def attempt() -> T | CannotCheck:
            try:
                return self._login_failure or fetch(Deadline(self._arm.clock, seconds))
            except CannotCheck as error:
                return error
            except ArmError as error:
                reason = f"{title} could not be read ({error.status} {error.arm_code})"
                return CannotCheck(reason, is_not_found=error.is_not_found, arm_code=error.arm_code)
            except AmlComputeError as error:
                return CannotCheck(f"{title} could not be read ({error.diagnostic.text.rstrip('.')})")

        result = self._cache.get((title.lower(), key), attempt)
        if isinstance(result, CannotCheck):
            raise result.with_traceback(None)
        return result

    def _read_regional(self, noun: str, region: Region, fetch: Callable[[RegionClient, Deadline], T]) -> T:
        title = f"the {noun} of {region.location}"
        return self.read(title, region, lambda deadline: fetch(RegionClient(self._arm, *region), deadline))


def _name_computes(workspace: ids.ArmId) -> str:
    """Return a title that names only the workspace, so that one refusal is not repeated for each of its computes."""
    return f"the computes of the workspace {workspace.name}"
