"""Checks that Microsoft's azure-ai-ml SDK and the provider can each read a cluster that the other created."""

import time
import warnings

import pytest
from azure.core.credentials import AccessToken

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.login import issue_token
from pulumi_amlcompute.arm.deadline import Clock
from pulumi_amlcompute.model.azure.computes import LiveCompute
from pulumi_amlcompute.model.owner_tag import OWNER_TAG_NAME
from pulumi_amlcompute.model.planning.wire import from_wire
from pulumi_amlcompute.model.schema.cluster import ClusterSpec
from support.driver import Driver
from support.outside import EmulatedOutside

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # Importing it raises hundreds of marshmallow's deprecation warnings.
    from azure.ai.ml import MLClient
    from azure.ai.ml.entities import (
        AmlCompute,
        AmlComputeSshSettings,
        IdentityConfiguration,
        ManagedIdentityConfiguration,
    )

ENDPOINTS = ("azure_portal", "resource_manager", "active_directory", "aml_resource_id", "registry_discovery_endpoint")
ARGUMENTS = {
    "vm_size": "Standard_DS2_v2",
    "vm_priority": "lowpriority",
    "min_nodes": 1,
    "max_nodes": 3,
    "idle_seconds_before_scaledown": 100,
    "remote_login_port_public_access": "Enabled",
    "admin_username": "azureuser",
    "admin_user_ssh_key": "ssh-rsa AAAA",
    "identity_ids": [seed.IDENTITY],
    "tags": {"team": "vision"},
    "description": "For training.",
}


class StaticCredential:
    def __init__(self, token):
        self.token = token

    def get_token(self, *scopes, **options):
        return AccessToken(self.token, int(time.time()) + 3600)


@pytest.fixture
def ml(emulator, monkeypatch):
    """An MLClient for the emulator's seeded workspace."""
    # MLClient ignores base_url= and caches a cloud's address for the whole process, so name a new cloud for each port.
    cloud = f"Loopback{emulator.server_address[1]}"
    monkeypatch.setenv("AZUREML_CURRENT_CLOUD", cloud)  # The client sets it; this restores it afterwards.
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(emulator.authority))
    for name in ("NO_PROXY", "no_proxy"):
        monkeypatch.setenv(name, "127.0.0.1")
    emulator.azure.cloud.retry_after = 1  # Without it the client polls every 30 seconds.
    client = MLClient(
        StaticCredential(issue_token(emulator.azure.cloud)),
        seed.SUBSCRIPTION,
        seed.GROUP.rpartition("/")[2],
        seed.WORKSPACE.rpartition("/")[2],
        enable_telemetry=False,
        cloud=cloud,
        cloud_metadata={**dict.fromkeys(ENDPOINTS, emulator.url), "storage_endpoint": "storage.localhost"},
    )
    assert client._base_url == emulator.url
    return client


def test_the_sdk_reads_a_cluster_that_the_provider_created(azure, ml):
    Driver(azure, Clock()).up(**ARGUMENTS, subnet_id=seed.SUBNET, enable_node_public_ip=False)

    cluster = ml.compute.get("gpu")

    assert (cluster.type, cluster.provisioning_state, cluster.location) == ("amlcompute", "Succeeded", "eastus")
    assert (cluster.size, cluster.tier) == ("STANDARD_DS2_V2", "low_priority")
    assert (cluster.min_instances, cluster.max_instances, cluster.idle_time_before_scale_down) == (1, 3, 100)
    assert (cluster.ssh_public_access_enabled, cluster.enable_node_public_ip) == (True, False)
    assert (cluster.ssh_settings.admin_username, cluster.ssh_settings.ssh_key_value) == ("azureuser", "ssh-rsa AAAA")
    assert cluster.network_settings.subnet == seed.SUBNET
    assert [each.resource_id.lower() for each in cluster.identity.user_assigned_identities] == [seed.IDENTITY.lower()]
    assert cluster.tags.keys() == {"team", OWNER_TAG_NAME}
    assert (cluster.tags["team"], cluster.description) == ("vision", "For training.")
    assert [each.name for each in ml.compute.list()] == ["gpu"]


def test_the_provider_reads_and_adopts_a_cluster_that_the_sdk_created(azure, ml):
    identities = [ManagedIdentityConfiguration(resource_id=seed.IDENTITY)]
    cluster = AmlCompute(
        name="gpu",
        size="Standard_DS2_v2",
        tier="low_priority",
        min_instances=1,
        max_instances=3,
        idle_time_before_scale_down=100,
        ssh_public_access_enabled=True,
        ssh_settings=AmlComputeSshSettings(admin_username="azureuser", ssh_key_value="ssh-rsa AAAA"),
        identity=IdentityConfiguration(type="user_assigned", user_assigned_identities=identities),
        tags={"team": "vision"},
        description="For training.",
    )
    ml.compute.begin_create_or_update(cluster).result()

    outside = EmulatedOutside(azure)
    live = LiveCompute(outside.get("gpu"))
    assert from_wire(ClusterSpec, live) == ARGUMENTS | {
        "vm_size": "STANDARD_DS2_V2",
        "identity_type": "UserAssigned",
        "disable_local_auth": False,
        "enable_node_public_ip": True,
        "location": "eastus",
        "os_type": "Linux",
        "subnet_id": None,
    }
    Driver(azure, Clock()).converge(**ARGUMENTS, adopt=True)
    assert outside.created_on("gpu") == live.created_on
