"""Stories in which the order of the engine's calls, or what it saves, could lose a disk or a job."""

import signal
import time

import psutil
import pytest

from support.outside import writes
from support.processes import FRESH_PROCESSES, kill_all
from support.stack import DEPENDANT, Stack, assert_mentions, codes_in

INSTANCE = 'ComputeInstance("box", workspace_id=WORKSPACE, vm_size={size!r}, {more})'


def test_a_busy_cluster_moves_to_a_new_size_with_no_gap(stack, outside, azure):
    program = """
        TrainingCluster(
            "train", workspace_id=WORKSPACE, compute_name={name!r}, vm_size={size!r},
            storage={{"data": StorageAccess(STORAGE)}},
            opts=ResourceOptions(delete_before_replace=False),
        )
    """
    stack.write(program.format(name="small", size="Standard_DS2_v2")).deploy()
    access = {name: each["id"] for name, each in stack.resources.items() if each["type"].startswith("azure-native")}
    outside.run_jobs("small", "train-1")
    outside.add_schedule("nightly", "small")

    # With the option, `--replace` would create first under the same name, and then delete that.
    assert "cannot-create-first" in codes_in(stack.failing_up("--replace", stack.urn("train-cluster")))

    stack.write(program.format(name="large", size="Standard_DS3_v2"))
    refusal = stack.run("up", "--yes", fails=True)
    assert {"old-compute-stays", "jobs-running", "in-use"} <= refusal.codes
    assert outside.names() == {"small", "large"}
    assert outside.get("large")["identity"] == outside.get("small")["identity"]

    outside.run_jobs("small")
    outside.add_schedule("nightly", "large")
    stack.deploy()
    assert outside.names() == {"large"}

    # Under the same name the old cluster goes first, and the schedule does not block that.
    stack.write(program.format(name="large", size="Standard_DS2_v2")).up()
    cluster_writes = [each for each in writes(azure) if each[1] in ("small", "large")]
    assert cluster_writes[1:] == [("PUT", "large"), ("DELETE", "small"), ("DELETE", "large"), ("PUT", "large")]
    assert access == {name: stack.resources[name]["id"] for name in access}

    assert "in-use" in codes_in(stack.destroy(fails=True))
    assert access.keys() <= stack.resources.keys()
    assert "deleting-in-use" in codes_in(stack.destroy(AMLCOMPUTE_FORCE="large"))


def test_an_instance_that_is_resized_in_the_studio_keeps_its_disk(stack, outside, azure):
    stack.write(INSTANCE.format(size="Standard_DS3_v2", more="")).deploy()
    machine = outside.record("box")["settings"]

    machine["vmSize"] = "STANDARD_DS2_V2"
    stack.write(INSTANCE.format(size="Standard_DS2_v2", more="")).deploy()
    assert stack.outputs("box")["vm_size"] == "Standard_DS2_v2"

    # The first release left this in state if a refresh came before the program's change.
    def restore_outdated_override(properties):
        if "created_on" in properties:
            properties["__overruled"] = {"vm_size": ["Standard_DS3_v2"]}

    stack.edit_state(restore_outdated_override)
    machine["vmSize"] = "STANDARD_DS3_V2"
    assert "permanent-drift" in stack.deploy("--refresh").codes

    # A tag that is not known yet is no reason to fail the preview.
    unknown_tag = 'tags={"link": dependant("link", "x").result}'
    preview = stack.write(DEPENDANT, INSTANCE.format(size="Standard_DS2_v2", more=unknown_tag)).preview()
    assert preview.operations == {"link": "create", "box": "update"}
    assert writes(azure) == [("PUT", "box")]


def test_a_replaced_dependency_deletes_no_compute_while_one_of_them_is_in_use_or_has_a_disk(stack, outside, azure):
    program = """
        subnet = dependant("subnet", {version!r}).id.apply(lambda _: SUBNET)
        first = cluster("first", subnet_id=subnet)
        gpu = cluster("gpu", subnet_id=subnet, opts=ResourceOptions(depends_on=[first]))
        ComputeInstance(
            "box", workspace_id=WORKSPACE, vm_size="Standard_DS3_v2", subnet_id=subnet,
            opts=ResourceOptions(depends_on=[gpu]),
        )
    """
    stack.write(DEPENDANT, program.format(version="one")).deploy()
    outside.run_jobs("gpu", "train-1")
    outside.add_schedule("nightly", "first")
    since = len(azure.arm_requests)
    stack.write(DEPENDANT, program.format(version="two"))

    assert "in-use" in codes_in(stack.failing_up())
    outside.add_schedule("nightly", "first", enabled=False)
    refusal = stack.failing_up()
    assert "jobs-running" in codes_in(refusal)
    assert_mentions(refusal, "gpu", "train-1")
    outside.run_jobs("gpu")
    assert "disk-kept" in codes_in(stack.preview(fails=True).messages)
    assert writes(azure, since) == []

    stack.deploy(AMLCOMPUTE_FORCE="box")
    assert [name for method, name in writes(azure, since) if method == "DELETE"] == ["box", "gpu", "first"]


def test_a_stack_that_receives_a_cluster_does_not_receive_the_consent_to_kill_its_jobs(stack, outside):
    stack.run("config", "set", "amlcompute:whenBusy", "force")
    stack.write('cluster("gpu")').deploy()
    outside.run_jobs("gpu", "train-1")
    other = Stack(stack.folder, stack.environment, name="other")
    stack.run("state", "move", "--source", "sandbox", "--dest", "other", "--yes", stack.urn("gpu"))

    assert {"force-withdrawn", "jobs-running"} <= codes_in(other.write("").failing_up())
    assert "jobs-running" in codes_in(other.destroy(fails=True))
    assert outside.names() == {"gpu"}

    assert "killing-jobs" in codes_in(other.destroy(AMLCOMPUTE_WHEN_BUSY="force"))


@pytest.mark.parametrize("ending", [signal.SIGHUP, signal.SIGKILL], ids=["SIGHUP", "SIGKILL"])
def test_a_provider_that_waits_for_jobs_stops_with_the_engine(stack, outside, azure, ending):
    stack.write('cluster("gpu")').deploy()
    outside.run_jobs("gpu", "train-1")

    with stack.start("destroy", "--yes", "--skip-preview", AMLCOMPUTE_WHEN_BUSY="wait", **FRESH_PROCESSES) as engine:
        while not any("listNodes" in request.path for request in azure.arm_requests):
            assert engine.poll() is None, engine.communicate()
            time.sleep(0.01)
        plugins = psutil.Process(engine.pid).children(recursive=True)
        providers = [each for each in plugins if "pulumi.dynamic" in each.cmdline()]
        try:
            engine.send_signal(ending)
            engine.wait()
            outside.run_jobs("gpu")
            while any(map(is_working, providers)) and "gpu" in outside.names():
                time.sleep(0.05)
        finally:
            kill_all(plugins)

    assert providers
    assert writes(azure) == [("PUT", "gpu")]
    stack.run("cancel", "--yes")


def is_working(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
