"""State holds little, and a program still gets every output."""

from amlcompute_sandbox.emulator import seed
from support.stack import DEPENDANT

PROGRAM = """
    opts = ResourceOptions(ignore_changes=["min_nodes"], additional_secret_outputs=["os_type"])
    gpu = cluster("gpu", opts=opts, {})
    pulumi.export("is_secret", pulumi.Output.from_input(gpu.os_type.is_secret()))
    dependant("follows", pulumi.Output.concat(gpu.workspace_name, gpu.os_type))
    for name in ("min_nodes", "adopt", "subscription_id", "resource_group_name", "idle_seconds_before_scaledown"):
        pulumi.export(name, getattr(gpu, name))
"""


def test_a_program_gets_the_outputs_that_state_leaves_out_and_a_diff_shows_only_the_change(stack, outside):
    stack.write(DEPENDANT, PROGRAM.format("max_nodes=2")).deploy()

    stored = stack.resources["gpu"]
    assert stack.exports() == {
        "is_secret": True,
        "min_nodes": 0,
        "adopt": False,
        "subscription_id": seed.SUBSCRIPTION,
        "resource_group_name": "sandbox",
        "idle_seconds_before_scaledown": 120,
    }
    assert not stack.exports().keys() & {*stored["inputs"], *stored["outputs"]}
    assert stored["inputs"]["enable_node_public_ip"] is True
    assert ["__main__.py" in frame["sourcePosition"] for frame in stored["stackTrace"]] == [True]
    assert stack.resources["follows"]["propertyDependencies"]["value"] == [stack.urn("gpu")]

    diff = stack.write(DEPENDANT, PROGRAM.format("max_nodes=3, min_nodes=2")).run("preview", "--diff").output
    assert "max_nodes: 2 => 3" in diff
    assert "vm_priority" not in diff
    assert "follows" not in diff

    stack.run("up", "--yes", "--skip-preview")
    assert stack.exports()["min_nodes"] == 0

    outside.run_jobs("gpu", "fit")
    assert "error: [jobs-running] " in stack.destroy("--target", stack.urn("gpu"), "--target-dependents", fails=True)
    outside.run_jobs("gpu")
