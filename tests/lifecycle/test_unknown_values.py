"""A value that a preview does not know yet never fails the preview."""

import pytest
from pulumi.output import UNKNOWN

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.schema.kinds import COMPUTE_SPECS
from support.attachable import ATTACHABLE, add_attachable
from support.driver import refused

COMMON = {"tags": {"team": "vision"}, "description": "For tests.", "identity_ids": [seed.IDENTITY]}
NESTED = [
    {"tags": {"team": "vision", "link": UNKNOWN}},
    {"tags": {"team": UNKNOWN}},
    {"identity_ids": [UNKNOWN]},
    {"identity_ids": [seed.IDENTITY, UNKNOWN]},
]
NESTED_IN_INSTANCE = [
    {"schedules": [UNKNOWN]},
    {"schedules": [{"action": "stop", "cron": UNKNOWN}]},
    {"setup_scripts": {"startup": UNKNOWN}},
    {"setup_scripts": {"startup": {"path": UNKNOWN}}},
]
DEPLOYED = {
    "AmlCompute": {
        **COMMON,
        "subnet_id": seed.SUBNET,
        "admin_username": "azureuser",
        "admin_user_password": "Secret-1234",
    },
    "ComputeInstance": {**COMMON, "subnet_id": seed.SUBNET, "idle_minutes_before_shutdown": 30},
    "AttachedCompute": {"tags": {"team": "vision"}},
}


def unknown_variants(kind, inputs):
    """Return the programs in which one argument that is set, or a part of it, is unknown."""
    arguments = COMPUTE_SPECS[kind].arguments()
    whole = [{name: UNKNOWN} for name, arg in arguments.items() if name in inputs and not arg.part_of]
    nested = [each for each in NESTED if each.keys() <= inputs.keys()]
    return [*whole, *nested, *(NESTED_IN_INSTANCE if kind == "ComputeInstance" else [])]


@pytest.mark.parametrize("kind", DEPLOYED)
@pytest.mark.parametrize("replace_on", [[], ["tags.team"]])
@pytest.mark.parametrize("exists", ["in state", "to adopt"])
def test_any_argument_may_be_unknown(bench, kind, replace_on, exists):
    arguments = DEPLOYED[kind]
    if kind == "AttachedCompute":
        add_attachable(bench.world)
        arguments = {**arguments, **ATTACHABLE["aks"]}
    driver = bench.driver("box", kind, adopt=True, **arguments)
    driver.options["replace_on"] = replace_on
    driver.up()
    variants = unknown_variants(kind, driver.inputs)
    if exists == "to adopt":
        driver.forget()

    operations = {driver.preview(**variant) for variant in variants}

    # No edit replaces an instance, unless `replace_on_changes` asks for that.
    in_state = "update" if kind == "ComputeInstance" and not replace_on else "replace"
    assert ("create" if exists == "to adopt" else in_state) in operations
    assert len(variants) > 5


@pytest.mark.parametrize("kind", ["AmlCompute", "ComputeInstance"])
def test_any_argument_may_be_unknown_after_someone_recreated_the_compute(bench, kind):
    driver = bench.driver("box", kind, **DEPLOYED[kind])
    driver.up()
    bench.outside.delete("box")
    bench.outside.make("box")

    operations = {driver.preview(**variant) for variant in unknown_variants(kind, driver.inputs)}

    assert operations == ({"update", "replace"} if kind == "AmlCompute" else {"update"})


def test_an_update_of_a_recreated_compute_is_refused_once_it_is_certain(bench):
    bench.gpu.up(max_nodes=2)
    bench.outside.delete("gpu")
    bench.outside.make("gpu")

    assert bench.gpu.preview(max_nodes=UNKNOWN) == "update"
    assert "recreated outside this stack" in "".join(bench.gpu.messages)
    assert bench.gpu.up(max_nodes=2) == "same"
    with refused("not-ours"):
        bench.gpu.preview(max_nodes=UNKNOWN, description="New.")
    with refused("not-ours"):
        bench.gpu.up(max_nodes=3)


@pytest.mark.parametrize("code", ["name-taken", "name-retained"])
def test_a_replacement_is_refused_once_it_is_certain(bench, code):
    bench.gpu.options["retain"] = code == "name-retained"
    bench.gpu.up(subnet_id=seed.SUBNET)
    if code == "name-taken":
        bench.outside.delete("gpu")
        bench.outside.make("gpu")

    assert bench.gpu.preview(subnet_id=UNKNOWN) == "replace"
    assert "`pulumi up` will refuse" in bench.gpu.message(code)
    assert bench.gpu.up(subnet_id=seed.SUBNET) == "same"
    with refused(code):
        bench.gpu.preview(subnet_id=UNKNOWN, vm_priority="lowpriority")
    with refused(code):
        bench.gpu.up(subnet_id=None)


def test_an_unknown_argument_of_an_instance_is_checked_once_it_is_known(bench):
    box = bench.driver("box", "ComputeInstance", tags={"team": "vision"})
    box.up()

    assert box.preview(tags={"team": UNKNOWN}) == "update"
    assert "tags" in box.message("not-checked")
    assert "--replace" not in box.said
    assert box.up(tags={"team": "vision"}) == "same"
    with refused("cannot-update-in-place") as caught:
        box.up(tags={"team": "speech"})
    advice = str(caught.value)
    assert advice.index("ignore_changes=['tags']") < advice.index("--replace")


def test_an_error_names_the_resource_while_its_compute_name_is_unknown(bench):
    with refused("invalid-arguments", "'gpu'"):
        bench.gpu.preview(compute_name=UNKNOWN, max_nodes=-1)
