"""Which subscription a resource gets from its explicit providers."""

import inspect

import pulumi
import pulumi_azure_native
import pytest
from pulumi import ResourceOptions

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.testing import Mocks
from pulumi_amlcompute import AmlCompute, Provider
from pulumi_amlcompute.arm.login_settings import LoginSettings, Method
from pulumi_amlcompute_components import ComputeIdentity, ComputeSubnet, TrainingCluster
from support.in_process_engine import unwrap_secrets
from support.mocked import evaluate

SIZE = "Standard_D8ds_v5"
OURS = "aaaaaaaa-0000-0000-0000-000000000000"
AZURES = "bbbbbbbb-0000-0000-0000-000000000000"
NAMES = {"resource_group_name": "sandbox", "workspace_name": "workspace"}


def ours():
    return Provider("ours", subscription_id=OURS)


def azures():
    return pulumi_azure_native.Provider("azure", subscription_id=AZURES)


def parent_with(*providers):
    return pulumi.ComponentResource("test:index:Parent", "parent", None, ResourceOptions(providers=providers))


def subscription_of(resource_id):
    return resource_id.apply(lambda text: text.split("/")[2])


@pytest.mark.parametrize(
    ("options", "arguments", "expected"),
    [
        (lambda: {"provider": ours()}, NAMES, OURS),
        (lambda: {"provider": azures()}, NAMES, AZURES),
        (lambda: {"providers": {"azure-native": azures()}}, NAMES, AZURES),
        (lambda: {"parent": parent_with(azures())}, NAMES, AZURES),
        (lambda: {"parent": parent_with(azures()), "provider": ours()}, NAMES, OURS),
        (lambda: {"provider": azures()}, {**NAMES, "subscription_id": OURS}, OURS),
        (lambda: {"provider": azures()}, {"workspace_id": seed.WORKSPACE}, seed.SUBSCRIPTION),
    ],
)
def test_the_arguments_come_first_then_our_provider_then_azure_natives(options, arguments, expected):
    def program():
        return subscription_of(AmlCompute("gpu", vm_size=SIZE, **arguments, opts=ResourceOptions(**options())).id)

    assert evaluate(program) == expected


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (lambda: {"provider": ours()}, OURS),
        (lambda: {"parent": parent_with(ours())}, OURS),
        (lambda: {"parent": parent_with(azures()), "provider": ours()}, OURS),
        (lambda: {"providers": [ours(), azures()]}, AZURES),
        (lambda: {"parent": parent_with(ours()), "provider": azures()}, AZURES),
    ],
)
def test_a_components_azure_resources_follow_our_provider_unless_they_are_given_one(options, expected):
    workspace = seed.WORKSPACE.replace(seed.SUBSCRIPTION, expected)
    network = seed.VNET.replace(seed.SUBSCRIPTION, expected)

    def program():
        opts = ResourceOptions(**options())
        train = TrainingCluster("train", workspace_id=workspace, vm_size=SIZE, storage={}, opts=opts)
        identity = ComputeIdentity("jobs", workspace_id=workspace, opts=opts)
        subnet = ComputeSubnet(
            "nodes", virtual_network_id=network, address_prefix="10.0.1.0/24", egress="nat", opts=opts
        )
        return [subscription_of(each) for each in (train.identity.identity_id, identity.identity_id, subnet.subnet_id)]

    assert evaluate(program) == [expected] * 3


def test_each_azure_native_provider_is_asked_for_its_subscription_once():
    calls = []

    class Recording(Mocks):
        def call(self, args):
            calls.append(args.token)
            return super().call(args)

    def program():
        providers = [azures(), pulumi_azure_native.Provider("other", subscription_id=OURS)] * 3
        return [
            subscription_of(AmlCompute(f"gpu-{n}", vm_size=SIZE, **NAMES, opts=ResourceOptions(provider=provider)).id)
            for n, provider in enumerate(providers)
        ]

    assert evaluate(program, Recording()) == [AZURES, OURS] * 3
    assert calls == ["azure-native:authorization:getClientConfig"] * 2


def test_the_provider_has_only_azure_natives_arguments():
    theirs = inspect.signature(pulumi_azure_native.Provider._internal_init).parameters
    assert inspect.signature(Provider).parameters.keys() <= theirs.keys()


LEFTOVERS = {
    "ARM_USE_DEFAULT_AZURE_CREDENTIAL": "true",
    "ARM_CLIENT_CERTIFICATE_PATH": "old.pfx",
    "ARM_CLIENT_SECRET": "old",
    "ARM_USE_OIDC": "true",
}


@pytest.mark.parametrize("wrap", [lambda value: value, pulumi.Output.from_input], ids=["plain", "output"])
@pytest.mark.parametrize(
    ("arguments", "variables", "method"),
    [
        ({"client_certificate_path": "new.pfx"}, LEFTOVERS, Method.CERTIFICATE),
        ({"client_secret": "new"}, LEFTOVERS, Method.SECRET),
        ({"use_oidc": True}, LEFTOVERS, Method.OIDC),
        ({"use_msi": True}, LEFTOVERS, Method.MANAGED_IDENTITY),
        ({"use_msi": False}, {"ARM_USE_OIDC": "true"}, Method.OIDC),
        ({"use_oidc": False}, {"ARM_CLIENT_SECRET": "old"}, Method.SECRET),
        ({"client_id": "other"}, {"ARM_CLIENT_SECRET": "old"}, Method.SECRET),
    ],
)
def test_a_method_that_a_provider_names_beats_the_variables(monkeypatch, arguments, variables, method, wrap):
    """This only chooses the method, for our provider and for azure-native's. It logs in nowhere."""
    sent = {}

    class Recording(Mocks):
        def new_resource(self, args):
            sent[args.typ] = {key: unwrap_secrets(value) for key, value in args.inputs.items()}
            return super().new_resource(args)

    def program():
        provider = Provider("ours", **{name: wrap(value) for name, value in arguments.items()})
        return ComputeIdentity("jobs", workspace_id=seed.WORKSPACE, opts=ResourceOptions(provider=provider)).identity_id

    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    evaluate(program, Recording())

    ours = sent["pulumi:providers:pulumi-python"]
    azures = {f"azure-native:{key}": value for key, value in sent["pulumi:providers:azure-native"].items()}
    assert [LoginSettings(config.get, variables).method for config in (ours, azures)] == [method, method]
