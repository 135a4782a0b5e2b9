"""Storage accounts that accept neither account keys nor public traffic, and their containers."""

from collections.abc import Iterable
from typing import NamedTuple

import pulumi
from network import Network
from pulumi_azure_native import resources, storage


class Container(NamedTuple):
    id: pulumi.Output[str]
    name: pulumi.Output[str]
    account_id: pulumi.Output[str]


class PrivateAccount:
    def __init__(self, name: str, group: resources.ResourceGroup, is_data_lake: bool = False) -> None:
        self._name = name
        self._group = group
        self._account = storage.StorageAccount(
            name,
            resource_group_name=group.name,
            kind="StorageV2",
            sku={"name": "Standard_LRS"},
            is_hns_enabled=is_data_lake or None,
            allow_shared_key_access=False,
            allow_blob_public_access=False,
            minimum_tls_version="TLS1_2",
            public_network_access="Disabled",
            network_rule_set={"default_action": "Deny", "bypass": "AzureServices"},
        )
        self.id = self._account.id

    def connect(self, network: Network, services: Iterable[str]) -> None:
        for each in services:
            zone = f"privatelink.{each}.core.windows.net"
            network.add_private_endpoint(f"{self._name}-{each}", self.id, each, [zone])

    def add_container(self, name: str) -> Container:
        container = storage.BlobContainer(
            f"{self._name}-{name}",
            resource_group_name=self._group.name,
            account_name=self._account.name,
            container_name=name,
        )
        return Container(container.id, container.name, self.id)
