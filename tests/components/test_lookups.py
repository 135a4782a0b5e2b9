"""The components call azure-native's functions by token. These tests hold those calls to the SDK's own."""

import asyncio

import pulumi
import pytest
from pulumi.runtime.mocks import MockMonitor
from pulumi_azure_native import machinelearningservices, managedidentity, network

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute_components import TrainingCluster
from pulumi_amlcompute_components.lookups import Lookups
from pulumi_amlcompute_components.validation import Validator

GET_WORKSPACE = "azure-native:machinelearningservices:getWorkspace"


class Answers(pulumi.runtime.Mocks):
    def new_resource(self, args):
        return args.name, {}

    def call(self, args):
        return {"location": "westus2", "storageAccount": seed.STORAGE}


class RecordingMonitor(MockMonitor):
    def __init__(self):
        super().__init__(Answers())
        self.requests = []

    def Invoke(self, request):
        self.requests.append(request)
        return super().Invoke(request)


def run_program(program):
    """Run an asynchronous program that takes a component and its lookups, and return the calls that it made."""
    monitor = RecordingMonitor()

    async def run():
        pulumi.runtime.set_mocks(monitor.mocks, monitor=monitor, preview=False)
        component = pulumi.ComponentResource("test:index:Component", "component")
        await program(component, Lookups(component, Validator("Component", "component"), None))

    asyncio.run(run())
    return monitor.requests


@pytest.mark.parametrize(
    ("look_up", "resource_id", "sdk_function", "name_parameter"),
    [
        (Lookups.get_workspace, seed.WORKSPACE, machinelearningservices.get_workspace_output, "workspace_name"),
        (Lookups.get_identity, seed.IDENTITY, managedidentity.get_user_assigned_identity_output, "resource_name"),
        (Lookups.get_virtual_network, seed.VNET, network.get_virtual_network_output, "virtual_network_name"),
    ],
)
def test_a_lookup_sends_the_same_request_as_the_sdk(look_up, resource_id, sdk_function, name_parameter):
    parts = resource_id.split("/")
    arguments = {"resource_group_name": parts[4], name_parameter: parts[-1]}

    async def program(component, lookups):
        await look_up(lookups, pulumi.Output.from_input(resource_id)).future()
        await sdk_function(**arguments, opts=pulumi.InvokeOptions(parent=component)).future()

    ours, theirs = run_program(program)
    assert ours.version
    for field in ("tok", "args", "version", "provider", "pluginDownloadURL"):
        assert getattr(ours, field) == getattr(theirs, field)


def test_what_is_read_by_a_secret_id_is_secret():
    async def program(component, lookups):
        location = lookups.get_workspace(pulumi.Output.secret(seed.WORKSPACE)).location
        assert await location.future() == "westus2"
        assert await location.is_secret()

    run_program(program)


def count_calls(declare):
    """Look the workspace up for each pair of an id and options that `declare` returns. Return the calls to Azure."""

    async def program(component, lookups):
        for number, (workspace_id, opts) in enumerate(declare()):
            team = pulumi.ComponentResource("test:index:Team", f"team-{number}", None, opts)
            given = pulumi.Output.from_input(workspace_id)
            found = Lookups(team, Validator("Team", f"team-{number}"), opts).get_workspace(given)
            assert await found.location.future() == "westus2"
            assert await found.is_secret() == await given.is_secret()
            assert await found.resources() == await given.resources()

    return len(run_program(program))


def resource(name="other", **options):
    return pulumi.CustomResource("test:index:Resource", name, {}, pulumi.ResourceOptions(**options))


@pytest.mark.parametrize(
    "differ",
    [
        lambda: (f"{seed.WORKSPACE}-2", None),
        lambda: (pulumi.Output.secret(seed.WORKSPACE), None),
        lambda: (resource().urn.apply(lambda _: seed.WORKSPACE), None),
        lambda: (seed.WORKSPACE, pulumi.ResourceOptions(depends_on=[resource()])),
        lambda: (seed.WORKSPACE, pulumi.ResourceOptions(parent=resource("parent", depends_on=[resource()]))),
        lambda: (seed.WORKSPACE, pulumi.ResourceOptions(providers=[pulumi.ProviderResource("azure-native", "other")])),
    ],
    ids=["id", "secrecy", "source", "depends_on", "parent", "provider"],
)
def test_components_share_a_lookup_unless_they_differ_in_this(differ):
    assert count_calls(lambda: [(seed.WORKSPACE, None), differ()] * 10) == 2


def test_twenty_training_clusters_look_their_workspace_up_once():
    async def program(component, lookups):
        teams = [
            TrainingCluster(
                f"team-{number}", workspace_id=seed.WORKSPACE, vm_size="Standard_DS3_v2", workspace_storage=True
            )
            for number in range(20)
        ]
        for team in teams:
            await team.cluster.urn.future()

    assert [each.tok for each in run_program(program) if "azure-native" in each.tok] == [GET_WORKSPACE]


def test_new_mocks_are_asked_again():
    async def program(component, lookups):
        await lookups.get_workspace(pulumi.Output.from_input(seed.WORKSPACE)).future()
        monitor = RecordingMonitor()
        pulumi.runtime.set_mocks(monitor.mocks, monitor=monitor, preview=False)
        await lookups.get_workspace(pulumi.Output.from_input(seed.WORKSPACE)).future()
        assert len(monitor.requests) == 1

    assert len(run_program(program)) == 1
