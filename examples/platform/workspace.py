"""The workspace and the resources that it needs. Only Log Analytics and Application Insights accept public traffic."""

from typing import Any

import pulumi
from accounts import Container, PrivateAccount
from network import Network
from pulumi_azure_native import (
    applicationinsights,
    authorization,
    containerregistry,
    keyvault,
    machinelearningservices,
    operationalinsights,
    resources,
)
from settings import Account, look_up, read_entries

from pulumi_amlcompute_components import ComputeIdentity, TrainingCluster

IMAGE_BUILD_CLUSTER = "images"
WORKSPACE_ZONES = ["privatelink.api.azureml.ms", "privatelink.notebooks.azure.net"]


class PrivateWorkspace:
    def __init__(self, config: pulumi.Config) -> None:
        self._group = group = resources.ResourceGroup(f"ml-{pulumi.get_stack()}")
        self.network = Network(
            group, config.require_object("addressSpaces"), config.require("endpoints"), config.require_object("subnets")
        )
        storage = PrivateAccount("mlstorage", group)
        login = authorization.get_client_config_output()
        self._vault = keyvault.Vault(
            "ml-vault",
            resource_group_name=group.name,
            properties={
                "tenant_id": login.tenant_id,
                "sku": {"family": "A", "name": keyvault.SkuName.STANDARD},
                "enable_rbac_authorization": True,
                "public_network_access": "Disabled",
                "network_acls": {"default_action": "Deny", "bypass": "AzureServices"},
            },
        )
        self._secrets: dict[str, keyvault.Secret] = {}
        registry = containerregistry.Registry(
            "mlregistry",
            resource_group_name=group.name,
            # Only this tier has private endpoints.
            sku={"name": "Premium"},
            admin_user_enabled=False,
            public_network_access="Disabled",
        )
        logs = operationalinsights.Workspace("ml-logs", resource_group_name=group.name, sku={"name": "PerGB2018"})
        insights = applicationinsights.Component(
            "ml-insights",
            resource_group_name=group.name,
            kind="web",
            application_type="web",
            workspace_resource_id=logs.id,
        )
        workspace = machinelearningservices.Workspace(
            "ml",
            resource_group_name=group.name,
            identity={"type": "SystemAssigned"},
            storage_account=storage.id,
            key_vault=self._vault.id,
            container_registry=registry.id,
            application_insights=insights.id,
            public_network_access="Disabled",
            system_datastores_auth_mode="Identity",
            # A private registry cannot build images itself.
            image_build_compute=IMAGE_BUILD_CLUSTER,
            # Azure chooses this URL, and a private endpoint may change it. A refresh would show that as an update.
            opts=pulumi.ResourceOptions(ignore_changes=["discoveryUrl"]),
        )
        self.id = workspace.id
        pulumi.export("workspace_id", self.id)
        pulumi.export("egress_ip", self.network.egress_ip)
        # With these three, `pulumi stack output --json` is a config.json for amlcompute and for Microsoft's SDKs.
        pulumi.export("subscription_id", login.subscription_id)
        pulumi.export("resource_group", group.name)
        pulumi.export("workspace_name", workspace.name)

        # The other endpoints wait for this one, and so for the workspace, which changes its storage account.
        self.network.add_private_endpoint("workspace", self.id, "amlworkspace", WORKSPACE_ZONES)
        self.network.add_private_endpoint("vault", self._vault.id, "vault", ["privatelink.vaultcore.azure.net"])
        self.network.add_private_endpoint("registry", registry.id, "registry", ["privatelink.azurecr.io"])
        storage.connect(self.network, ["blob", "file", "queue", "table"])

        self.containers: dict[str, Container] = {}
        """By a key such as `lake_datasets`, which is also a valid name for a datastore."""
        for name, settings in read_entries("storageAccounts", Account).items():
            account = PrivateAccount(name, group, settings.is_data_lake)
            account.connect(self.network, ["blob", "dfs"] if settings.is_data_lake else ["blob"])
            for container in settings.containers:
                self.containers[f"{name}_{container.replace('-', '_')}"] = account.add_container(container)

        # With account keys off, jobs reach the workspace's storage and its images as their cluster's identity.
        self.identity_arguments: dict[str, Any] = {
            "workspace_id": self.id,
            "workspace_storage": True,
            "registry_id": registry.id,
        }
        identity = ComputeIdentity(IMAGE_BUILD_CLUSTER, **self.identity_arguments)
        arguments = self.place(config.require_object("imageBuilds"))
        TrainingCluster(IMAGE_BUILD_CLUSTER, identity=identity, tags={"team": "platform"}, **arguments)

    def place(self, compute: dict[str, Any]) -> dict[str, Any]:
        """Return a compute's arguments from the config, with this workspace and the subnet that they name."""
        return {
            **compute,
            "workspace_id": self.id,
            "subnet": look_up("subnet", self.network.subnets, compute.get("subnet")),
            # Nodes with no public address can reach the workspace only through its private endpoints.
            "opts": pulumi.ResourceOptions(depends_on=self.network.private_links),
        }

    def add_secret(self, name: str, value: pulumi.Output[str]) -> keyvault.Secret:
        """Return the Key Vault secret of this name, which several teams may share. The first call declares it."""
        if name not in self._secrets:
            self._secrets[name] = self._declare_secret(name, value)
        return self._secrets[name]

    def _declare_secret(self, name: str, value: pulumi.Output[str]) -> keyvault.Secret:
        return keyvault.Secret(
            name,
            resource_group_name=self._group.name,
            vault_name=self._vault.name,
            secret_name=name,
            properties={"value": value},
            # A secret is deleted through the vault's private endpoint. With this, a destroy needs no route to that.
            opts=pulumi.ResourceOptions(deleted_with=self._vault),
        )
