"""Gathers the doctor's facts. It sends only GET, reads each fact once, and never asks for a secret."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import TypeVar
from urllib.parse import quote

from ..arm.computes import ComputeClient
from ..arm.deadline import Deadline
from ..model import ids
from ..model.azure.computes import LiveCompute
from ..model.azure.roles import Permission, Role, built_in
from ..model.diagnostics import AmlComputeError
from ..model.ids import ArmId
from ..model.values import get_path
from ..preflight.facts import ComputeDemand, Unavailable
from ..preflight.reader import NETWORK_API, PreflightReader
from .facts import Absence, Assignment, Examination, Identity, job_identities
from .storage import Datastore, PrivateEndpoint, StorageAccount, Store

T = TypeVar("T")
R = TypeVar("R")
_AUTHORIZATION = "providers/Microsoft.Authorization"
_AUTHORIZATION_API = "2022-04-01"
_IDENTITY_API = "2023-01-31"
_STORAGE_API = "2023-05-01"
_READERS = 8


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(_READERS) as pool:
        return list(pool.map(work, items))


class DoctorReader:
    """For one workspace. What cannot be read comes back as `Unavailable`."""

    def __init__(self, computes: ComputeClient, workspace: ArmId) -> None:
        self._computes, self._arm, self._workspace = computes, computes.arm, workspace
        self._survey = PreflightReader(computes)

    def remember_computes(self, computes: Iterable[LiveCompute]) -> None:
        self._survey.remember_computes(str(self._workspace), computes)

    def examine(self, live: LiveCompute, only: Iterable[str] = ()) -> Examination | Unavailable | None:
        """Return None for attached compute. `only` names the datastores to follow, besides the workspace's own."""
        try:
            footprint = ComputeDemand.from_live(str(self._workspace), live)
        except AmlComputeError as error:
            return Unavailable(str(error).rstrip("."))
        if footprint is None:
            return None
        workspace = self._survey.workspace(str(self._workspace))
        if not isinstance(workspace, Unavailable) and workspace.managed_network:
            footprint = replace(footprint, subnet_id=None)
        stores, identities = self._stores({name.lower() for name in only}), job_identities(live)
        principals = {each: self._principal(each) for each in identities}
        accounts = () if isinstance(stores, Unavailable) else (store.account for store in stores)
        account_ids = {each.id for each in accounts if isinstance(each, StorageAccount)}
        return Examination(
            id=self._workspace.child("computes", live.name),
            live=live,
            footprint=footprint,
            facts=self._survey.facts(footprint),
            stores=stores,
            subnet_rights=self._rights(footprint.subnet_id) if isinstance(footprint.subnet_id, str) else [],
            principals=principals,
            assignments={(who, where): self._assignments(who, where) for who in identities for where in account_ids},
        )

    def look_for(self, name: str) -> Absence:
        """Search for a compute that the workspace does not have."""

        def names_here(deadline: Deadline) -> list[str] | None:
            if self._arm.find(str(self._workspace), deadline) is None:
                return None
            return [each.name for each in self._computes.list_cached(self._workspace, deadline)]

        def other_workspaces(deadline: Deadline) -> list[ArmId]:
            listed = self._arm.items(
                f"/subscriptions/{self._workspace.subscription}/providers/{ids.WORKSPACE}", deadline
            )
            found = (ids.parse(each["id"], ids.WORKSPACE) for each in listed)
            return [each for each in found if each.canonical != self._workspace.canonical]

        def is_in(workspace: ArmId) -> bool | Unavailable:
            return self._survey.read(
                f"the workspace {workspace.name}",
                (workspace, name),
                lambda deadline: self._computes.get(workspace.child("computes", name), deadline) is not None,
            )

        others = self._survey.read("the subscription's workspaces", None, other_workspaces)
        return Absence(
            self._workspace.child("computes", name),
            self._survey.read("the workspace's computes", None, names_here),
            others if isinstance(others, Unavailable) else dict(zip(others, side_by_side(is_in, others), strict=True)),
        )

    def datastores(self) -> list[Datastore] | Unavailable:
        return self._survey.read(
            "the datastores",
            None,
            lambda deadline: list(map(Datastore.from_arm, self._arm.items(f"{self._workspace}/datastores", deadline))),
        )

    def _stores(self, only: set[str]) -> list[Store] | Unavailable:
        datastores = self.datastores()
        if isinstance(datastores, Unavailable):
            return datastores
        return [self._store(each) for each in datastores if not only or each.is_system or each.name.lower() in only]

    def _store(self, datastore: Datastore) -> Store:
        account = self._account(datastore)
        if not isinstance(account, StorageAccount) or account.is_open:
            return Store(datastore, account)
        return Store(datastore, account, tuple(map(self._endpoint, account.endpoint_ids)))

    def _account(self, datastore: Datastore) -> StorageAccount | Unavailable | None:
        """A datastore need not say where its account is, and what it says can be out of date."""
        if datastore.service is None:
            return Unavailable(f"the datastore {datastore.name} is not in a storage account")
        name, workspace = datastore.account_name, self._survey.workspace(str(self._workspace))
        own = None if isinstance(workspace, Unavailable) else get_path(workspace.body, "properties.storageAccount")
        if (own := ids.try_parse(own, ids.STORAGE_ACCOUNT)) and own.name.lower() == name:
            return self._account_at(own)
        subscription = datastore.subscription or self._workspace.subscription
        stated = ArmId(subscription, datastore.group or self._workspace.group, ids.STORAGE_ACCOUNT, (name,))
        if not ids.try_parse(str(stated), ids.STORAGE_ACCOUNT):
            return Unavailable(f"the datastore {datastore.name} names no valid storage account")
        direct = self._account_at(stated) if datastore.group else None
        if isinstance(direct, StorageAccount):
            return direct
        listed = self._accounts_of(subscription)
        if isinstance(listed, Unavailable):
            return direct or listed
        unseen = Unavailable(f"the login sees no storage account {name} in subscription {subscription}")
        return listed.get(name) or direct or unseen

    def _account_at(self, account: ArmId) -> StorageAccount | Unavailable | None:
        def read(deadline: Deadline) -> StorageAccount | None:
            body = self._arm.find(str(account), deadline, _STORAGE_API)
            return None if body is None else StorageAccount.from_arm(body)

        return self._survey.read(f"the storage account {account.name}", account.canonical, read)

    def _accounts_of(self, subscription: str) -> dict[str, StorageAccount] | Unavailable:
        def read(deadline: Deadline) -> dict[str, StorageAccount]:
            path = f"/subscriptions/{subscription}/providers/{ids.STORAGE_ACCOUNT}"
            accounts = map(StorageAccount.from_arm, self._arm.items(path, deadline, _STORAGE_API))
            return {each.id.name.lower(): each for each in accounts}

        return self._survey.read("the subscription's storage accounts", subscription.lower(), read)

    def _endpoint(self, endpoint_id: str) -> PrivateEndpoint | Unavailable:
        return self._survey.read(
            f"the private endpoint {endpoint_id.rpartition('/')[2]}",
            endpoint_id.lower(),
            lambda deadline: PrivateEndpoint.from_arm(self._arm.fetch(endpoint_id, deadline, NETWORK_API).body),
        )

    def _principal(self, identity: Identity) -> str | Unavailable | None:
        if (resource_id := identity.resource_id) is None:
            return identity.principal_id

        def read(deadline: Deadline) -> str | None:
            body = self._arm.find(resource_id, deadline, _IDENTITY_API)
            return None if body is None else str(body["properties"]["principalId"])

        return self._survey.read(f"the {identity}", resource_id.lower(), read)

    def _assignments(self, identity: Identity, account: ArmId) -> list[Assignment] | Unavailable:
        if not identity.principal_id:
            return Unavailable(f"Azure names no principal for the {identity}")

        def read(deadline: Deadline) -> list[Assignment]:
            # Unlike `principalId eq`, this filter counts the groups that the identity is in.
            query = f"$filter=assignedTo('{quote(identity.principal_id, safe='')}')"
            listed = self._arm.items(
                f"{account}/{_AUTHORIZATION}/roleAssignments?{query}", deadline, _AUTHORIZATION_API
            )
            return [
                Assignment(held["scope"], self._role(held["roleDefinitionId"]), bool(held.get("condition")))
                for held in [each["properties"] for each in listed]
            ]

        return self._survey.read(f"the role assignments on {account.name}", (account.canonical, identity), read)

    def _role(self, definition_id: str) -> Role | Unavailable:
        def read(deadline: Deadline) -> Role:
            held = self._arm.fetch(definition_id, deadline, _AUTHORIZATION_API).body["properties"]
            return Role(held["roleName"], tuple(map(Permission.to_data, held["permissions"])))

        guid = definition_id.rpartition("/")[2].lower()
        return built_in(guid) or self._survey.read(f"the role {guid}", guid, read)

    def _rights(self, subnet_id: str) -> list[Permission] | Unavailable:
        def read(deadline: Deadline) -> list[Permission]:
            listed = self._arm.items(f"{subnet_id}/{_AUTHORIZATION}/permissions", deadline, _AUTHORIZATION_API)
            return list(map(Permission.to_manage, listed))

        return self._survey.read(f"the login's rights on the subnet {subnet_id.rpartition('/')[2]}", subnet_id, read)
