"""Resource options do what they do on other resources."""

from amlcompute_sandbox.emulator.faults import Fault
from support.outside import scale, writes
from support.stack import assert_mentions, codes_in

OPTIONS = """
    def drop_unset(args):
        kept = {key: value for key, value in args.props.items() if value is not None}
        return pulumi.ResourceTransformationResult(kept, args.opts)

    on_max_nodes = ResourceOptions(replace_on_changes=["max_nodes"])
    cluster("watched", max_nodes=3 if EDITED else 2, opts=on_max_nodes)
    cluster("unwatched", min_nodes=1 if EDITED else 0, opts=on_max_nodes)
    cluster("tainted")
    cluster("ignoring", vnet_resourcegroup_name="network", vnet_name="vnet", subnet_name="default",
            idle_seconds_before_scaledown=600 if EDITED else 60,
            opts=ResourceOptions(ignore_changes=["max_nodes", "subnet_id"]))
    cluster("retained", compute_name="retained-2" if EDITED else "retained-1",
            opts=ResourceOptions(retain_on_delete=True))
    cluster("transformed", opts=ResourceOptions(transformations=[drop_unset]))
"""


def test_replace_on_changes_taint_ignore_changes_retain_on_delete_and_transformations(stack, outside, azure):
    stack.write("EDITED = False", OPTIONS).deploy()
    outside.set_max_nodes("ignoring", 10)
    stack.run("state", "taint", stack.urn("tainted"), "--yes")
    since = len(azure.arm_requests)

    result = stack.write("EDITED = True", OPTIONS).deploy()

    methods = {}
    for method, name in writes(azure, since):
        methods.setdefault(name, []).append(method)
    assert methods == {
        "watched": ["DELETE", "PUT"],
        "unwatched": ["PUT"],
        "tainted": ["DELETE", "PUT"],
        "ignoring": ["PUT"],
        "retained-2": ["PUT"],
    }
    assert "retained" in result.codes
    assert_mentions(result.output, "retained-1")
    # The ignored drift outlives an edit that was made with no refresh.
    expected = {"minNodeCount": 0, "maxNodeCount": 10, "nodeIdleTimeBeforeScaleDown": "PT10M"}
    assert scale(outside.get("ignoring")) == expected
    stack.demand_no_changes()

    stack.destroy()
    outside.own |= {"retained-1", "retained-2"}


def test_custom_timeouts_bound_a_create_and_a_delete(stack, outside, azure):
    program = 'cluster("gpu", opts=ResourceOptions(custom_timeouts=pulumi.CustomTimeouts({})))'
    azure.cloud.provisioning_seconds = 3600

    output = stack.write(program.format("create='2s'")).failing_up()

    assert "timed-out" in codes_in(output)
    assert_mentions(output, "2s", "`pulumi up`")
    outside.finish_operations()
    azure.cloud.provisioning_seconds = 0
    assert "resuming-create" in stack.write(program.format("")).deploy().codes

    since = len(azure.arm_requests)
    stack.write(program.format("delete='2s'")).run("up", "--yes", "--skip-preview")
    assert azure.arm_requests[since:] == []
    azure.faults.append(Fault("stall", "DELETE"))
    output = stack.destroy(fails=True)
    assert "timed-out" in codes_in(output)
    assert_mentions(output, "2s")
