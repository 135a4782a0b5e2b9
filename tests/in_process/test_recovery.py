"""What the run after a failed or interrupted one, or after a downgrade, says and does."""

from dataclasses import replace

from support.outside import writes


def test_an_interrupted_create_is_not_finished_with_another_size(stack, azure):
    stack.write('cluster("gpu")').up()
    stack.resources.clear()

    refusal = stack.write('cluster("gpu", vm_size="Standard_DS2_v2")').up(fails=True)

    assert "interrupted-create-differs" in refusal.codes
    assert "vm_size: 'STANDARD_DS3_V2' -> 'Standard_DS2_v2'" in refusal.error
    assert writes(azure) == [("PUT", "gpu")]
    assert "resuming-create" in stack.write('cluster("gpu")').up().codes


def test_the_preview_gives_azures_reason_for_replacing_a_failed_cluster(stack, outside):
    stack.write('cluster("gpu")').up()
    outside.fail("gpu", "No capacity.")
    stack.refresh()

    preview = stack.preview()

    assert preview.operations == {"gpu": "replace"}
    assert "recreating" in preview.codes
    assert "Broken: No capacity" in preview.output


def test_state_from_a_newer_release_is_refused(stack, outside):
    stack.write('cluster("gpu")').up()
    state = stack.resources["gpu"]
    newer = {"__version": state.outputs["__version"] + 1}
    stack.resources["gpu"] = replace(state, inputs=state.inputs | newer, outputs=state.outputs | newer)

    assert stack.preview(fails=True).error_code == "state-too-new"
    assert stack.destroy(fails=True).error_code == "state-too-new"

    assert outside.names() == {"gpu"}
    stack.resources["gpu"] = state
