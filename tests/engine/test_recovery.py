"""A failed or interrupted run heals on the next one, with no edit of state."""

import re

from amlcompute_sandbox.emulator.faults import Fault
from support.outside import scale, settings, writes
from support.stack import assert_mentions, codes_in


def kill_after(stack, azure, method, *command):
    """Kill the engine once Azure has accepted a write, and let that operation take its time."""
    since = len(azure.arm_requests)
    azure.cloud.provisioning_seconds = 3600
    stack.kill(*command, when=lambda: any(each.method == method and each.status for each in azure.arm_requests[since:]))
    azure.cloud.provisioning_seconds = 0.05


def kill_up_at(stack, azure, fault):
    """Kill `pulumi up` once the fault has struck."""
    # Every read after the fault hangs, so the run cannot finish before it is killed.
    hang = Fault("stall", "GET", "computes", times=None)
    hang.strikes = lambda request: fault.times == 0
    azure.faults += [fault, hang]
    stack.kill("up", when=lambda: fault.times == 0)
    azure.faults.clear()


def test_a_failed_create_is_explained_and_removed_and_passing_faults_are_ridden_out(stack, outside, azure):
    azure.faults.append(Fault("fail-later", "PUT"))

    output = stack.write('cluster("gpu")').failing_up()

    assert "operation-failed" in codes_in(output)
    assert_mentions(output, "InternalServerError: The operation failed", "RequestDisallowedByPolicy: A policy denies")
    assert re.search(r"request id\W+[0-9a-f-]{36}", output, re.IGNORECASE), output
    assert outside.names() == set()

    since = len(azure.arm_requests)
    azure.faults += [Fault("504-after", "PUT"), Fault("drop-after", "DELETE"), Fault("404", "GET", "OperationsStatus")]
    azure.faults += [Fault(kind, "GET") for kind in ("throttle", "500", "503", "drop", "not-json", "expired-token")]
    stack.deploy()
    stack.destroy()

    assert writes(azure, since) == [("PUT", "gpu"), ("DELETE", "gpu")]
    assert {fault.kind for fault in azure.faults if fault.times} <= {"404"}


def test_a_failed_cluster_is_reported_and_replaced_unless_it_recovers(stack, outside):
    stack.write('cluster("stays")\ncluster("recovers")').deploy()
    before = {name: outside.created_on(name) for name in ("stays", "recovers")}
    for name in before:
        outside.fail(name, "No capacity.")

    output = stack.refresh()
    assert "provisioning-failed" in codes_in(output)
    assert_mentions(output, "Broken: No capacity")
    outside.recover("recovers")

    stack.up()
    assert {name for name in before if outside.created_on(name) != before[name]} == {"stays"}


def test_killed_during_create_then_update_then_delete(stack, outside, azure):
    kill_after(stack.write('cluster("gpu")'), azure, "PUT", "up")
    outside.finish_operations()
    created_on = outside.created_on("gpu")
    assert "resuming-create" in stack.deploy().codes

    kill_after(stack.write('cluster("gpu", max_nodes=9)'), azure, "PUT", "up")
    outside.finish_operations()
    stack.up()
    assert (scale(outside.get("gpu"))["maxNodeCount"], outside.created_on("gpu")) == (9, created_on)

    kill_after(stack, azure, "DELETE", "destroy")
    outside.finish_operations()
    stack.destroy()
    assert [method for method, _ in writes(azure)] == ["PUT", "PUT", "PUT", "DELETE"]


def test_killed_between_the_halves_of_a_replacement_and_then_during_the_second_half(stack, outside, azure):
    stack.write('cluster("gpu")').deploy()

    kill_up_at(stack.write('cluster("gpu", vm_size="Standard_DS2_v2")'), azure, Fault("stall", "PUT"))
    assert outside.names() == set()
    stack.deploy()
    assert settings(outside.get("gpu"))["vmSize"] == "STANDARD_DS2_V2"

    kill_up_at(stack.write('cluster("gpu", vm_size="Standard_D8ds_v5")'), azure, Fault("drop-after", "PUT"))
    assert outside.names() == {"gpu"}
    stack.up()
    assert settings(outside.get("gpu"))["vmSize"] == "STANDARD_D8DS_V5"
