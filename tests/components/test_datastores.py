"""`StorageAccess(datastore=...)` registers a container once, and never changes or deletes a datastore."""

import copy
import json
import subprocess
import sys
from pathlib import Path

import pulumi
import pytest
from pulumi import Output

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.testing import Mocks
from pulumi_amlcompute_components import ComputeIdentity, StorageAccess
from support.mocked import evaluate
from support.reporting import NO_LOGIN, run_report
from support.stack import assert_mentions, codes_in

DATASTORE = "azure-native:machinelearningservices:Datastore"
RAW = f"{seed.WORKSPACE}/datastores/raw"
TEAMS = """
    for team in {!r}:
        storage = dict(data=StorageAccess(LAKE, container={!r}, datastore="raw"))
        ComputeIdentity(team, workspace_id=WORKSPACE, storage=storage)
"""
ALL_NEW = """
    from pulumi_azure_native import keyvault, machinelearningservices, storage
    here = dict(resource_group_name="sandbox")
    lake = storage.StorageAccount("data", kind="StorageV2", sku=dict(name="Standard_LRS"), is_hns_enabled=True, **here)
    container = storage.BlobContainer("images", account_name=lake.name, **here)
    vault = keyvault.Vault("vault", properties=dict(tenant_id="t", sku=dict(family="A", name="standard")), **here)
    workspace = machinelearningservices.Workspace("new", storage_account=STORAGE, key_vault=vault.id, **here)
    for team in "ab":
        access = dict(data=StorageAccess(lake.id, container=container.name, datastore="raw"))
        size = dict(vm_size="Standard_D8ds_v5", max_nodes=1)
        TrainingCluster("train-" + team, workspace_id=workspace.id, storage=access, **size)
"""


def datastore_writes(azure):
    return [each.method for each in azure.arm_requests if "/datastores/" in each.path and each.method != "GET"]


def datastore_steps(preview):
    return {name: operation for name, operation in preview.operations.items() if "-datastore-" in name}


def test_a_shared_datastore_is_written_once_whatever_happens_to_the_identities(stack, azure):
    stack.write(TEAMS.format("ab", "datasets")).deploy()
    properties = azure.cloud.world.find(RAW)["properties"]
    assert (properties["datastoreType"], properties["containerName"]) == ("AzureBlob", "datasets")
    properties["description"] = "Edited in the studio"
    before = copy.deepcopy(properties)

    swapped = stack.write(TEAMS.format("ba", "datasets")).preview("--expect-no-changes", "--refresh")
    assert "datastore" not in run_report(NO_LOGIN, swapped.stdout).stdout.lower()
    for teams in ("b", "", "b"):
        stack.write(TEAMS.format(teams, "datasets")).deploy()
    refused = stack.write(TEAMS.format("b", "models")).preview(fails=True)
    assert "datastore-conflict" in refused.codes
    assert_mentions(refused.messages, "raw", "lake/datasets")
    stack.destroy()
    stack.write(TEAMS.format("ab", "datasets")).deploy()
    assert (datastore_writes(azure), azure.cloud.world.find(RAW)["properties"]) == (["PUT"], before)

    del azure.cloud.world.resources[RAW.lower()]
    stack.write(TEAMS.format("ab", "models")).deploy()
    assert azure.cloud.world.find(RAW)["properties"]["containerName"] == "models"


def test_a_data_lake_and_a_workspace_that_the_program_creates(stack, azure, environment):
    assert datastore_steps(stack.write(ALL_NEW).preview()) == {"train-a-identity-datastore-raw": "create"}
    stack.up()

    workspace_id = stack.resources["new"]["id"]
    properties = azure.cloud.world.find(f"{workspace_id}/datastores/raw")["properties"]
    assert (properties["datastoreType"], properties["filesystem"]) == ("AzureDataLakeGen2", "images")
    assert (properties["accountName"], properties["endpoint"]) == (stack.outputs("data")["name"], "storage.localhost")
    assert properties["credentials"] == {"credentialsType": "None"}
    doctor = [Path(sys.executable).with_name("amlcompute"), "doctor", "-o", "json", "--workspace-id", workspace_id]
    diagnoses = json.loads(subprocess.run(doctor, env=environment, capture_output=True, check=True).stdout)
    assert [(each["findings"], each["skipped_datastores"]) for each in diagnoses] == [([], [])] * 2

    stack.run("up", "--yes", "--skip-preview", "--expect-no-changes")
    stack.destroy()
    assert datastore_writes(azure) == ["PUT"]


def test_the_preview_asks_for_the_endpoint_that_a_new_datastore_will_use(stack, azure):
    lake = azure.cloud.world.find(seed.LAKE)["properties"]
    lake |= {"isHnsEnabled": True, "publicNetworkAccess": "Disabled"}
    preview = stack.write("""
        storage = dict(data=StorageAccess(LAKE, container="models", datastore="raw"))
        TrainingCluster("train", workspace_id=WORKSPACE, vm_size="Standard_DS3_v2", subnet_id=SUBNET, storage=storage)
    """).preview()

    assert "storage-firewall" in preview.codes
    assert_mentions(preview.messages, "dfs")


def test_a_secret_container_in_another_subscription_with_an_explicit_provider(stack, azure):
    group = "/subscriptions/99999999-9999-9999-9999-999999999999/resourceGroups/data"
    account = f"{group}/providers/Microsoft.Storage/storageAccounts/far"
    azure.cloud.world.add(group, seed.REGION)
    azure.cloud.world.add(account, seed.REGION, isHnsEnabled=True)
    stack.write(f"""
        import pulumi_azure_native
        provider = pulumi_azure_native.Provider("explicit", subscription_id={seed.SUBSCRIPTION!r})
        access = StorageAccess({account!r}, container=pulumi.Output.secret("merger"), datastore="raw", external=True)
        opts = ResourceOptions(providers=[provider])
        ComputeIdentity("jobs", workspace_id=WORKSPACE, storage=dict(data=access), opts=opts)
    """)

    program = (stack.folder / "__main__.py").read_text()
    (stack.folder / "__main__.py").write_text(program.replace(repr(account), f"pulumi.Output.secret({account!r})"))
    assert "invalid-argument" in stack.run("preview", fails=True).codes
    (stack.folder / "__main__.py").write_text(program)

    for flags in ((), ("--expect-no-changes",)):
        output = stack.run("up", "--yes", "--diff", *flags).output
        assert "merger" not in output + stack.checkpoint.read_text()
        assert "::explicit::" in stack.resources["jobs-datastore-raw"]["provider"]

    properties = azure.cloud.world.find(RAW)["properties"]
    assert (properties["filesystem"], properties["subscriptionId"]) == ("merger", group.split("/")[2])


class Recording(Mocks):
    def __init__(self):
        super().__init__()
        self.seen = []

    def new_resource(self, args):
        self.seen.append(args)
        return super().new_resource(args)

    @property
    def created(self):
        return [each.name for each in self.seen if each.typ == DATASTORE and not each.resource_id]


def access(container="models", datastore="raw", **arguments):
    return StorageAccess(seed.LAKE, container=container, datastore=datastore, **arguments)


def identity(name, workspace_id=seed.WORKSPACE, **storage):
    return ComputeIdentity(name, workspace_id=workspace_id, storage=storage).identity_id


def refusal(program, mocks=None):
    with pytest.raises(pulumi.RunError) as raised:
        evaluate(program, mocks)
    return str(raised.value)


def test_each_workspace_gets_a_datastore_once():
    mocks = Recording()

    def program():
        return [
            identity("a", read=access(), write=access(write=True), old=access("datasets", "datasets")),
            identity("b", seed.WORKSPACE.upper(), data=access(Output.from_input("models"))),
            identity("c", seed.MANAGED_WORKSPACE, data=access("datasets")),
        ]

    evaluate(program, mocks)
    assert sorted(mocks.created) == ["a-datastore-raw", "c-datastore-raw"]


@pytest.mark.parametrize("name", ["raw-data", "Raw", "", "a" * 256, "raw\n", "workspaceblobstore", True])
def test_a_bad_name_is_refused_before_anything_is_registered(name):
    mocks = Recording()
    message = refusal(lambda: identity("a", data=access(datastore=name)), mocks)
    assert (codes_in(message), mocks.seen) == ({"invalid-arguments", "invalid-argument"}, [])
    assert_mentions(message, "storage['data'].datastore")


@pytest.mark.parametrize(
    ("program", "code"),
    [
        (lambda: identity("a", data=access(container=None)), "invalid-argument"),
        (lambda: identity("a", data=access(datastore=Output.secret("raw"))), "invalid-argument"),
        (lambda: identity("a", one=access(), two=access("datasets")), "datastore-conflict"),
        (lambda: [identity("a", data=access()), identity("b", data=access("datasets"))], "datastore-conflict"),
        (lambda: identity("a", data=access(datastore="datasets")), "datastore-conflict"),
    ],
)
def test_a_datastore_that_cannot_be_declared_is_refused(program, code):
    assert code in codes_in(refusal(program))


def test_a_workspace_of_the_same_name_in_the_providers_subscription_gets_no_datastore():
    mocks = Recording()
    elsewhere = seed.WORKSPACE.replace(seed.SUBSCRIPTION, "99999999-9999-9999-9999-999999999999")

    def program():
        return ComputeIdentity("a", workspace_id=elsewhere, location="eastus", storage={"data": access()}).identity_id

    assert (codes_in(refusal(program, mocks)), mocks.created) == ({"lookup-failed"}, [])


def test_a_conflict_shows_no_container_if_the_declared_one_is_secret():
    message = refusal(lambda: identity("a", data=access(Output.secret("merger"), "datasets")))
    assert codes_in(message) == {"datastore-conflict"}
    assert "merger" not in message
    assert "lake/" not in message
