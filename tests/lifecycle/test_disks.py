"""An edit never erases an instance's disk."""

import pytest
from pulumi.output import UNKNOWN

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.host.keys import PROTECT
from pulumi_amlcompute.model.settings import Settings
from support.driver import refused
from support.outside import writes

FORCED = Settings(force=frozenset({"box"}))
ERASING_EDITS = [
    {"subnet_id": seed.SUBNET},
    {"subnet_id": seed.SUBNET, "enable_node_public_ip": False},
    {"compute_name": "other-box"},
    {"workspace_id": seed.MANAGED_WORKSPACE},
]


@pytest.fixture
def box(bench):
    driver = bench.driver("box", "ComputeInstance")
    driver.up()
    bench.azure.requests.clear()
    return driver


@pytest.fixture(params=["made in the studio", "made by a stack of the same name"])
def adopted(request, bench, box):
    """The driver of a second stack, which has adopted the instance."""
    if request.param == "made in the studio":
        bench.outside.record("box")["tags"] = None
    driver = bench.driver("box", "ComputeInstance", adopt=True)
    driver.converge()
    return driver


@pytest.mark.parametrize("parent", ["amlcompute:components:PersonalInstance", "acme:index:Team"])
def test_the_options_of_a_components_instance_are_in_instance_opts(bench, parent):
    box = bench.driver("box", "ComputeInstance")
    box.urn = f"urn:pulumi:dev::ml::{parent}$pulumi-python:dynamic/amlcompute:ComputeInstance::box"
    box.up()

    with refused("cannot-update-in-place", "ignore_changes") as caught:
        box.preview(subnet_id=seed.SUBNET)

    assert ("instance_opts" in str(caught.value)) is parent.endswith("PersonalInstance")


@pytest.mark.parametrize("create_first", [False, True])
@pytest.mark.parametrize("settings", [Settings(), Settings(when_busy="force", preflight="off")])
@pytest.mark.parametrize("edit", ERASING_EDITS, ids=str)
def test_an_edit_that_needs_a_new_instance_is_refused_with_the_ways_forward(bench, box, edit, settings, create_first):
    box.settings = settings
    box.options["create_first"] = create_first

    how_to_keep = "compute_name='box'" if "compute_name" in edit else "ignore_changes"
    for command in (box.preview, box.up):
        with refused("cannot-update-in-place", next(iter(edit)), "--replace", how_to_keep):
            command(**edit)

    assert writes(bench.azure) == []


def test_a_value_that_is_not_known_yet_is_previewed_as_an_update_that_up_may_refuse(box):
    assert box.preview(subnet_id=UNKNOWN) == "update"
    assert "subnet_id" in box.message("not-checked")


@pytest.mark.parametrize("consent", ["--replace", "replace_on_changes", "AMLCOMPUTE_FORCE"])
def test_a_replacement_that_the_user_forces_says_that_the_disk_goes(bench, box, consent):
    box.settings = FORCED if consent == "AMLCOMPUTE_FORCE" else Settings()
    box.options["replace_on"] = ["subnet_id"] if consent == "replace_on_changes" else []

    assert box.converge(replace=consent == "--replace", subnet_id=seed.SUBNET) == "replace"

    assert "disk-erased" in box.codes
    assert writes(bench.azure) == [("DELETE", "box"), ("PUT", "box")]


def test_an_instance_that_is_gone_or_retained_has_nothing_to_lose(bench, box):
    bench.outside.delete("box")
    assert box.up(subnet_id=seed.SUBNET) == "replace"

    box.options["retain"] = True
    box.up(subnet_id=seed.SUBNET)
    assert box.preview(subnet_id=seed.SUBNET, compute_name="other-box") == "replace"
    assert "disk-erased" not in box.codes


def test_a_dependency_that_is_deleted_first_does_not_take_the_instance_with_it(box):
    with refused("disk-kept", "subnet_id", "AMLCOMPUTE_FORCE=box"):
        box.ask_about_replaced_dependency("subnet_id")

    box.settings = FORCED
    assert box.ask_about_replaced_dependency("subnet_id").replaces == ["subnet_id"]


def test_an_adopted_instance_is_deleted_only_when_it_is_named_as_forced(bench, adopted):
    adopted.settings = Settings(when_busy="force")
    for command in (adopted.destroy, lambda: adopted.preview(replace=True), lambda: adopted.up(replace=True)):
        with refused("disk-kept", "AMLCOMPUTE_FORCE=box", "pulumi state delete"):
            command()
    assert writes(bench.azure) == []

    adopted.settings = FORCED
    adopted.messages.clear()
    assert adopted.preview(replace=True) == "replace"
    assert "disk-erased" in adopted.codes
    assert "adopting" not in adopted.codes
    adopted.destroy()
    assert bench.outside.names() == set()


def test_an_instance_that_was_renamed_with_an_alias_can_be_replaced(bench, box):
    box.urn = "dev::renamed"
    box.up()

    assert box.converge(replace=True) == "replace"


def test_an_instance_that_the_stack_created_is_removed_without_force(bench, box):
    box.destroy()

    assert bench.outside.names() == set()


def test_a_failed_replacement_gives_the_hardening_that_only_the_old_instance_had(bench, box):
    bench.outside.record("box")["settings"]["applicationSharingPolicy"] = "Personal"
    bench.azure.faults.append(Fault("403", "PUT"))

    with refused("azure-refused", '"application_sharing_policy": "Personal"'):
        box.up(replace=True)
    box.messages.clear()
    box.up()

    assert "settings-not-checked" in box.codes


def test_protect_stops_the_replacement_of_a_compute_only_while_it_exists(bench):
    bench.gpu.up()

    with refused("protected"):
        bench.gpu.up(vm_priority="lowpriority", **{PROTECT: True})
    bench.outside.delete("gpu")

    assert bench.gpu.up(vm_priority="lowpriority", **{PROTECT: True}) == "replace"
