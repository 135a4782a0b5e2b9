"""The schema, and what the plugin makes of values that the engine sends."""

import asyncio
import pkgutil

import pulumi
import pytest

from pulumi_amlcompute.host.internals import plugin as internals
from pulumi_amlcompute.model.camel_case import respell, to_camel_case, to_snake_case
from pulumi_amlcompute.model.schema.kinds import SPECS
from pulumi_amlcompute_components import StorageAccess
from pulumi_amlcompute_plugin.options import options_from_argument
from pulumi_amlcompute_plugin.protocol import UNKNOWN_TEXT, with_dependencies
from pulumi_amlcompute_plugin.provider import ProviderSettings, hide_unknowns
from pulumi_amlcompute_plugin.schema import list_python_names, load_schema
from pulumi_amlcompute_plugin.values import Translator, from_python

RESOURCES = load_schema()["resources"]
INSTANCE = RESOURCES["amlcompute:index:ComputeInstance"]
IDENTITY = RESOURCES["amlcompute:components:ComputeIdentity"]


def secret(value):
    return {"4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270", "value": value}


def translate(declaration, inputs, problems):
    translator = Translator({}, lambda urn, _: {internals.represent_resource(urn)}, problems)
    return translator.to_python(inputs, {"properties": declaration["inputProperties"]})


@pytest.mark.parametrize("kind", SPECS)
def test_the_schema_has_each_argument_of_a_spec_and_leaves_defaults_to_the_provider(kind):
    inputs = dict(RESOURCES[f"amlcompute:index:{kind}"]["inputProperties"])
    del inputs["extraOptions"]
    arguments = SPECS[kind].arguments()

    assert {to_snake_case(name) for name in inputs} == arguments.keys()
    for name, argument in arguments.items():
        described = inputs[to_camel_case(name)]
        assert described.get("secret", False) == argument.secret
        assert "default" not in described
        assert "Default: " in described["description"] or "Required." in described["description"]


def test_choices_become_enums():
    types = load_schema()["types"]

    assert [each["value"] for each in types["amlcompute:index:VmPriority"]["enum"]] == ["dedicated", "lowpriority"]
    assert IDENTITY["inputProperties"]["grants"]["$ref"] == "#/types/amlcompute:index:Grants"


def test_the_marks_of_a_whole_map_reach_the_values_inside():
    """Java, and any transform, mark only a whole argument."""
    urn = "urn:pulumi:dev::test::azure-native:storage:BlobContainer::box"
    storage = {"myData": {"accountId": "id", "container": UNKNOWN_TEXT, "write": True}}

    async def run():
        given = {"storage": with_dependencies(storage, [urn]), "tags": secret({"costCenter": "a"})}
        arguments = translate(IDENTITY, given, [])
        access = arguments["storage"]["myData"]

        assert isinstance(access, StorageAccess)
        assert access.write is True
        assert [each.pulumi_resource_name for each in await access.account_id.resources()] == ["box"]
        assert not await access.container.is_known()
        assert await arguments["tags"].is_secret()
        assert await arguments["tags"].future() == {"costCenter": "a"}

    asyncio.run(run())


def test_a_wrong_or_missing_name_is_a_problem():
    problems = []

    translate(IDENTITY, {"registry": "x", "storage": {"data": {"container": "c"}}}, problems)

    assert [each.code for each in problems] == ["unknown-argument", "missing-argument"]
    assert "registryId" in problems[0].remedy
    assert problems[1].subjects == ("storage['data'].accountId",)


def test_nested_outputs_are_in_camel_case_and_the_keys_of_a_map_are_kept():
    outputs = INSTANCE["properties"]

    assert from_python([{"time_zone": "UTC"}], outputs["schedules"]) == [{"timeZone": "UTC"}]
    assert from_python({"on_call": "a"}, outputs["tags"]) == {"on_call": "a"}


def test_paths_in_options_get_pythons_names():
    paths = ["vmSize", "vm_size", "tags.costCenter", 'tags["a.B"]', "schedules[0].timeZone", '["tags"]["aB"]']

    options = options_from_argument({"ignore_changes": paths, "import_id": "id"}, INSTANCE["inputProperties"])

    assert options.ignore_changes == ["vm_size", *paths[1:4], "schedules[0].time_zone", paths[5]]
    assert options.import_ == "id"


def test_a_providers_switches_and_unknown_values_survive():
    inputs = {"useMsi": "false", "clientSecret": secret(UNKNOWN_TEXT), "version": "0.2.0"}

    checked = hide_unknowns(inputs)

    assert UNKNOWN_TEXT not in str(checked)
    assert ProviderSettings("urn", checked).login == {"useMsi": False, "clientSecret": secret(UNKNOWN_TEXT)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("min_nodes exceeds max_nodes.", "minNodes exceeds maxNodes."),
        ("Pass adopt=True, or the cluster's vm_size.", "Pass adopt: true, or the cluster's vmSize."),
        ("schedules[0].time_zone: 'vm_size' is wrong.", "schedules[0].timeZone: 'vm_size' is wrong."),
        ("ignore_changes=['vm_size', 'max_nodes']", "ignoreChanges: ['vmSize', 'maxNodes']"),
        ("Did you mean 'vm_size'?", "Did you mean 'vmSize'?"),
        ("my_data in /groups/vm_size, Standard_D8ds_v5", "my_data in /groups/vm_size, Standard_D8ds_v5"),
    ],
)
def test_messages_are_respelled_without_the_users_text(text, expected):
    assert respell(text, list_python_names()) == expected


@pytest.mark.parametrize("part", internals.REQUIRED_BY_PLUGIN)
def test_the_plugin_stops_without_a_private_part_of_the_sdk(monkeypatch, part):
    internals.check_plugin()
    resolve = pkgutil.resolve_name
    monkeypatch.setattr(pkgutil, "resolve_name", lambda name: resolve(f"{name}_gone" if name == part else name))

    with pytest.raises(pulumi.RunError, match="sdk-unsupported"):
        internals.check_plugin()
