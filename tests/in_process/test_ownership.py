"""Each way in which a name can belong to someone else. None of them overwrites or deletes a compute."""

import pytest

from amlcompute_sandbox.emulator import seed
from support.in_process_stack import InProcessStack
from support.outside import writes


@pytest.mark.portable
def test_two_resources_of_one_program_share_a_name(stack):
    stack.write('cluster("gpu")\ncluster("other", compute_name=PREFIX + "GPU", adopt=True)')

    assert stack.preview(fails=True).error_code == "duplicate-name"


def test_an_unchanged_cluster_still_holds_its_name(stack):
    stack.write('cluster("one")').up()

    preview = stack.write('one = cluster("one")\ncluster("two", compute_name=one.compute_name)').preview(fails=True)

    assert preview.error_code == "duplicate-name"


@pytest.mark.portable
def test_the_preview_offers_to_adopt_someone_elses_cluster(stack, outside):
    outside.make("gpu")

    preview = stack.write('cluster("gpu")').preview(fails=True)

    assert preview.error_code == "name-taken"
    assert "adopt=True" in preview.refusals


@pytest.mark.parametrize("adopt", [False, True])
def test_a_second_stack_is_refused_our_cluster_and_told_how_to_take_it(stack, azure, adopt):
    stack.write('cluster("gpu")').up()

    refusal = InProcessStack(stack.arm, name="second").write(f'cluster("gpu", adopt={adopt})').up(fails=True)

    assert refusal.error_code == "name-taken"
    assert "AMLCOMPUTE_TAKE=gpu" in refusal.refusals
    assert writes(azure) == [("PUT", "gpu")]


def test_a_cluster_that_another_stack_has_taken_is_not_updated(stack, outside):
    stack.write('cluster("gpu")').up()
    InProcessStack(stack.arm, name="second").write('cluster("gpu")').up(AMLCOMPUTE_TAKE="gpu")
    outside.own.add("gpu")

    assert stack.write('cluster("gpu", max_nodes=9)').up(fails=True).error_code == "not-ours"


def test_a_cluster_made_again_by_hand_is_not_updated(stack, outside, azure):
    stack.write('cluster("gpu")').up()
    outside.delete("gpu")
    outside.make("gpu")

    assert stack.write('cluster("gpu", max_nodes=9)').up(fails=True).error_code == "not-ours"

    assert writes(azure) == [("PUT", "gpu")]
    stack.refresh()


def test_adoption_refuses_what_the_program_omits_and_previews_what_it_spells_out(stack, outside):
    identity = {"type": "UserAssigned", "userAssignedIdentities": {seed.IDENTITY: {}}}
    before = outside.make("gpu", max_nodes=50, identity=identity)

    refusal = stack.write('cluster("gpu", adopt=True)').preview(fails=True)
    assert refusal.error_code == "adoption-mismatch"
    assert "max_nodes=50" in refusal.refusals
    assert f"identity_ids=[{seed.IDENTITY!r}]".lower() in refusal.refusals.lower()
    stack.up(fails=True)
    assert outside.get("gpu") == before

    preview = stack.write('cluster("gpu", adopt=True, max_nodes=40, identity_ids=[IDENTITY])').preview()
    assert "adopting" in preview.codes
    assert "max_nodes: 50 -> 40" in preview.output


@pytest.mark.portable
def test_an_import_must_name_a_compute_that_exists_and_matches_the_program(stack, outside):
    before = outside.make("gpu")
    program = 'cluster("{}", {} opts=ResourceOptions(import_=WORKSPACE + "/computes/" + PREFIX + "{}"))'

    assert stack.write(program.format("gpu", "", "other")).up(fails=True).error_code == "import-id-mismatch"
    assert stack.write(program.format("other", "", "other")).up(fails=True).error_code == "nothing-to-import"
    different = stack.write(program.format("gpu", "max_nodes=8,", "gpu")).up(fails=True)
    assert different.error_code == "adoption-mismatch"
    assert "max_nodes=4" in different.refusals

    assert outside.get("gpu") == before


@pytest.mark.parametrize("adopt", [False, True])
def test_a_rename_without_an_alias_is_refused(stack, azure, adopt):
    stack.write('cluster("gpu", adopt=True)').up()

    refusal = stack.write(f'cluster("renamed", compute_name="gpu", adopt={adopt})').up(fails=True)

    assert refusal.error_code == "name-taken"
    assert "alias" in refusal.refusals
    assert writes(azure) == [("PUT", "gpu")]


def test_a_new_stack_with_the_old_name_of_a_renamed_one_is_refused_after_an_up(stack):
    stack.write('cluster("gpu")').up()
    stack.name = "renamed"
    stack.up()

    assert InProcessStack(stack.arm).write('cluster("gpu")').up(fails=True).error_code == "name-taken"


def test_a_new_stack_with_the_old_name_of_a_renamed_one_takes_a_young_cluster_before_an_up(stack):
    stack.write('cluster("gpu")').up()
    stack.name = "renamed"
    newcomer = InProcessStack(stack.arm).write('cluster("gpu")')

    # The owner tag still names the old stack, and the cluster is idle and under an hour old.
    assert "resuming-create" in newcomer.up().codes

    assert stack.destroy().codes == {"left-in-place"}
    assert newcomer.preview().operations == {}
    newcomer.destroy()


def test_a_replacement_onto_a_taken_name_deletes_nothing(stack, outside, azure):
    outside.make("theirs")
    stack.write('cluster("one")\ncluster("two")').up()

    assert (
        stack.write('cluster("one", compute_name="theirs")\ncluster("two")').up(fails=True).error_code == "name-taken"
    )
    swapped = 'cluster("one", compute_name="two")\ncluster("two", compute_name="one")'
    assert stack.write(swapped).up(fails=True).error_code == "name-taken"

    assert sorted(writes(azure)) == [("PUT", "one"), ("PUT", "two")]
    stack.write('cluster("one", compute_name="three")\ncluster("two")').up()
    assert outside.names() == {"theirs", "two", "three"}
