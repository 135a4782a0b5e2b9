"""Steps of which the engine tells the provider too little, so that the program reads the stack's state."""

import pytest

from amlcompute_sandbox.emulator.faults import Fault
from support.outside import settings, writes
from support.stack import DEPENDANT, Stack, codes_in

FORCED = """
    trigger = dependant("trigger", VERSION)
    parent = pulumi.ComponentResource("test:index:Team", PARENT, opts=ResourceOptions(aliases=[pulumi.Alias("old")]))
    secret = pulumi.Output.secret("hush")
    cluster("flag", compute_name="flag", description=secret, opts=ResourceOptions(parent=parent))
    cluster("triggered", opts=ResourceOptions(replacement_trigger=VERSION))
    cluster("along", opts=ResourceOptions(replace_with=[trigger]))
    ComputeInstance("box", workspace_id=WORKSPACE, vm_size="Standard_D8ds_v5", opts=ResourceOptions(parent=parent))
"""


def test_every_kind_of_forced_replacement_keeps_what_the_program_does_not_declare(stack, outside, azure):
    stack.write(DEPENDANT, 'VERSION, PARENT = "one", "old"', FORCED).deploy()
    names = ("flag", "triggered", "along", "box")
    created = {name: outside.created_on(name) for name in names}
    for name in names:
        outside.record(name)["tags"]["cost-centre"] = name
    outside.record("flag")["settings"]["isolatedNetwork"] = True
    flags = [word for name in ("flag", "box") for word in ("--replace", f"**::{name}")]

    # A component of another type gives its children new URNs, which only its alias connects to the old ones.
    alias = 'pulumi.Alias("old", type_="test:index:Team")'
    moved = FORCED.replace('"test:index:Team"', '"test:index:Group"').replace('pulumi.Alias("old")', alias)
    stack.write(DEPENDANT, 'VERSION, PARENT = "two", "new"', moved)
    preview = stack.preview(*flags)
    result = stack.deploy(*flags)

    assert {preview.operations[name] for name in names} == {"replace"}
    assert {"disk-erased", "settings-kept"} <= codes_in(preview.messages)
    assert not {"adopting", "resuming-create", "state-not-checked"} & (result.codes | codes_in(preview.messages))
    assert "hush" not in preview.output + result.output + stack.checkpoint.read_text()
    assert "__saved" not in stack.resources["flag"]["inputs"]
    for name in names:
        assert outside.created_on(name) != created[name]
        assert outside.get(name)["tags"]["cost-centre"] == name
    assert settings(outside.get("flag"))["isolatedNetwork"] is True


@pytest.mark.parametrize(("option", "code"), [("protect", "protected"), ("retain_on_delete", "name-retained")])
def test_an_option_that_a_parent_gains_together_with_a_replacement_holds(stack, azure, option, code):
    program = """
        parent = pulumi.ComponentResource("test:index:Team", "team", opts=ResourceOptions({}))
        inner = pulumi.ComponentResource("test:index:Part", "part", opts=ResourceOptions(parent=parent))
        cluster("gpu", vm_priority={!r}, opts=ResourceOptions(parent=inner))
    """
    stack.write(program.format("", "dedicated")).deploy()

    refusal = stack.write(program.format(f"{option}=True", "lowpriority")).failing_up()

    assert code in codes_in(refusal)
    assert writes(azure) == [("PUT", "gpu")]


def test_a_retained_cluster_is_refused_only_if_an_unknown_value_turns_out_to_replace_it(stack, azure):
    program = 'cluster("gpu", vm_priority=dependant({!r}, {!r}).result, opts=ResourceOptions(retain_on_delete=True))'
    stack.write(DEPENDANT, program.format("first", "dedicated")).deploy()

    same = stack.write(DEPENDANT, program.format("second", "dedicated")).run("up", "--yes")
    changed = stack.write(DEPENDANT, program.format("third", "lowpriority")).failing_up()

    assert "name-retained" in same.codes
    assert "name-retained" in codes_in(changed)
    assert writes(azure) == [("PUT", "gpu")]
    stack.write(DEPENDANT, 'cluster("gpu")').deploy()


def test_a_cluster_that_azure_native_is_about_to_delete_is_not_adopted(stack, outside, azure):
    stack.write("""
        from pulumi_azure_native import machinelearningservices as ml

        properties = {"vm_size": "Standard_DS3_v2", "scale_settings": {"max_node_count": 4}}
        ml.Compute("native", compute_name="gpu", resource_group_name="sandbox", workspace_name="workspace",
                   location="eastus", properties={"compute_type": "AmlCompute", "properties": properties})
    """).deploy()
    outside.run_jobs("gpu", "train-1")
    stack.write('cluster("gpu", adopt=True, disable_local_auth=False, remote_login_port_public_access="Enabled")')

    assert "state-not-checked" in codes_in(stack.preview().messages)
    assert "deleted-by-other-provider" in codes_in(stack.failing_up())
    assert "deleted-by-other-provider" in codes_in(stack.preview(fails=True).messages)
    assert writes(azure) == [("PUT", "gpu")]

    stack.run("state", "delete", stack.urn("native"), "--yes")
    stack.deploy()
    outside.run_jobs("gpu")


def test_an_edit_that_the_preview_could_not_see_does_not_erase_a_disk(stack, azure):
    """Pulumi previews every resource of a provider that has an unknown input as an update, with no call."""
    program = """
        tenant = dependant("tenant", VERSION).id.apply(lambda _: "11111111-1111-1111-1111-111111111111")
        opts = ResourceOptions(provider=Provider("login", tenant_id=tenant))
        ComputeInstance("box", workspace_id=WORKSPACE, vm_size="Standard_D8ds_v5", subnet_id=SUBNET_ID, opts=opts)
    """
    stack.write(DEPENDANT, 'VERSION, SUBNET_ID = "one", None', program).deploy()

    refusal = stack.write(DEPENDANT, 'VERSION, SUBNET_ID = "two", SUBNET', program).failing_up()

    assert "cannot-update-in-place" in codes_in(refusal)
    assert writes(azure) == [("PUT", "box")]


def test_a_new_stack_with_the_old_name_of_a_renamed_one_takes_nothing(stack, outside, azure, tmp_path):
    stack.write('cluster("gpu")').deploy()
    stack.run("stack", "rename", "renamed")
    stack.environment["PULUMI_STACK"] = "renamed"
    namesake = Stack(tmp_path / "namesake", stack.environment)
    azure.faults.append(Fault("403", "PUT", times=None))

    for program in ('cluster("gpu")', 'cluster("gpu", adopt=True)'):
        assert "name-taken" in codes_in(namesake.write(program).failing_up())

    assert writes(azure) == [("PUT", "gpu")]
