"""The rules that are an instance's or an attached compute's own."""

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.model.azure.computes import LiveCompute
from pulumi_amlcompute.model.planning.wire import from_wire
from pulumi_amlcompute.model.schema.instance import InstanceSpec, unique_name
from pulumi_amlcompute.model.values import drop_none
from support.attachable import ATTACHABLE, add_attachable
from support.driver import refused
from support.outside import settings, writes
from support.schema import schema_problems
from support.shared import exchanges, needs_shared

STOP = {"action": "stop", "cron": "0 18 * * *"}
USER = {"assigned_user_object_id": seed.CALLER, "assigned_user_tenant_id": seed.TENANT}
SSH = {"remote_login_port_public_access": "Enabled", "admin_user_ssh_key": "ssh-rsa AAAA"}
SCRIPTS = {"setup_scripts": {"startup": {"path": "a.sh", "arguments": "-v", "timeout_minutes": 5}}}
MONTHLY = {"action": "start", "frequency": "month", "hours": 8, "minutes": 0, "month_days": (1,), "enabled": False}


@pytest.fixture
def box(bench):
    return bench.driver("dev-box", "ComputeInstance")


@pytest.mark.parametrize(
    ("arguments", "data"),
    [
        ({"compute_name": "dev-box-1"}, "'dev-box-1'"),
        ({"compute_name": "a" * 25}, "24"),
        ({"idle_minutes_before_shutdown": 14}, "15"),
        ({"idle_time_before_shutdown_minutes": 30}, "idle_minutes_before_shutdown"),
        ({"schedules": [STOP] * 5}, "4"),
        ({"schedules": [{**STOP, "hours": [1]}]}, "hours"),
        ({"schedules": [{**STOP, "cron": "0 18"}]}, "0 18"),
        ({"schedules": [{**STOP, "cron": "*/90 8-24 * * *"}]}, "8-24"),
        ({"schedules": [{**STOP, "start_time": "2030-13-45"}]}, "2030-13-45"),
        ({"schedules": [{**STOP, "time_zone": "Europe/Pariss"}]}, "Europe/Pariss"),
        ({"schedules": [{**STOP, "timezone": "UTC"}]}, "timezone"),
        ({"schedules": [{"action": "stop"}]}, "frequency"),
        ({"schedules": [{"action": "stop", "frequency": "day", "hours": [1]}]}, "minutes"),
        ({"setup_scripts": {"startup": {"arguments": "x"}}}, "inline"),
        ({"assigned_user_object_id": seed.CALLER}, "assigned_user_tenant_id"),
    ],
)
def test_a_bad_argument_of_an_instance_is_refused(box, arguments, data):
    with refused("invalid-arguments", *arguments, data):
        box.preview(**arguments)


def test_a_name_of_twenty_characters_is_fine(box):
    assert box.converge(compute_name="a-name-of-20-letters") == "create"


def test_a_name_that_is_taken_in_the_region_is_refused_before_the_old_instance_goes(bench, box):
    bench.driver("taken", "ComputeInstance", workspace_id=seed.MANAGED_WORKSPACE).up()
    box.up()
    free = unique_name("taken", seed.WORKSPACE)

    with refused("name-taken-in-region", f"compute_name='{free}'"):
        box.up(replace=True, compute_name="taken")

    assert bench.outside.names() == {"dev-box"}
    assert box.converge(replace=True, compute_name=free) == "replace"
    assert free != unique_name("taken", seed.MANAGED_WORKSPACE)


def test_a_move_keeps_its_name_within_a_region_and_is_refused_where_the_name_is_taken(bench, box):
    far, farther = f"{seed.WORKSPACE}-far", f"{seed.WORKSPACE}-farther"
    for workspace in (far, farther):
        seed.add_workspace(bench.world, workspace, "westeurope")
    bench.driver("dev-box", "ComputeInstance", stack="other", workspace_id=farther).up()
    box.up()

    with refused("name-taken-in-region"):
        box.up(replace=True, workspace_id=far)

    assert bench.outside.names() == {"dev-box"}
    assert box.converge(replace=True, workspace_id=seed.MANAGED_WORKSPACE) == "replace"


@pytest.mark.parametrize("change", [USER, SSH, SCRIPTS, {"identity_type": "SystemAssigned"}, {"description": "new"}])
def test_what_azure_cannot_change_is_refused_and_replace_gives_it(bench, box, change):
    box.up()

    with refused("cannot-update-in-place", *change):
        box.up(**change)

    assert writes(bench.azure) == [("PUT", "dev-box")]
    assert box.converge(replace=True, **change) == "replace"
    assert "disk-erased" in box.codes


def test_a_refused_change_that_someone_has_made_already_is_accepted(bench, box):
    box.up(tags={"team": "a"})
    bench.outside.record("dev-box")["tags"]["team"] = "b"

    assert box.converge(tags={"team": "b"}) == "update"
    assert writes(bench.azure) == [("PUT", "dev-box")]


def test_idle_time_and_schedules_can_be_added_and_removed_and_their_drift_is_put_back(bench, box):
    box.up()
    assert box.converge(idle_minutes_before_shutdown=4320, schedules=[STOP, MONTHLY]) == "update"
    assert box.preview(idle_minutes_before_shutdown=4320, schedules=[MONTHLY, {**STOP, "time_zone": "utc"}]) == "same"

    bench.outside.record("dev-box")["settings"]["schedules"] = None
    box.refresh()
    assert box.converge(idle_minutes_before_shutdown=4320, schedules=[STOP, MONTHLY]) == "update"

    assert box.converge() == "update"
    assert settings(bench.outside.get("dev-box"))["schedules"] == {"computeStartStop": []}


@pytest.mark.parametrize("change", [{"idle_minutes_before_shutdown": 60}, {"schedules": [STOP]}])
def test_a_change_that_azure_ignores_is_an_error(bench, box, change):
    box.up()
    bench.azure.faults.append(Fault("ignore", "POST", "/update"))

    with refused("write-not-applied", *change):
        box.up(**change)


def test_a_failed_instance_is_reported_and_never_replaced(bench, box):
    box.up()
    bench.outside.fail("dev-box")
    box.refresh()

    assert (box.preview(), "provisioning-failed" in box.codes) == ("same", True)


def test_an_instance_is_adopted_without_a_write_and_stays(bench, box):
    maker = bench.driver("dev-box", "ComputeInstance")
    maker.up(schedules=[STOP], idle_minutes_before_shutdown=30)
    del bench.outside.record("dev-box")["tags"]["amlcompute-owner"]

    with refused("adoption-mismatch", "idle_minutes_before_shutdown="):
        box.up(adopt=True)
    box.converge(adopt=True, schedules=[STOP], idle_minutes_before_shutdown=30)
    bench.outside.run_jobs("dev-box", "notebook")

    with refused("disk-kept"):
        box.destroy()
    assert writes(bench.azure) == [("PUT", "dev-box")]


def test_preflight_knows_the_sizes_and_quota_of_instances(bench, box):
    bench.world.sizes[0]["supportedComputeTypes"] = ["AmlCompute"]

    with refused("size-not-offered"):
        box.preview(vm_size=bench.world.sizes[0]["name"])
    with refused("no-quota", "40"):
        box.preview(vm_size="Standard_NC40ads_H100_v5")


@needs_shared
def test_every_kind_sends_what_the_schema_allows(bench, box):
    add_attachable(bench.world)
    box.up(schedules=[STOP, MONTHLY], idle_minutes_before_shutdown=15, **USER, **SSH, **SCRIPTS)
    for name, arguments in ATTACHABLE.items():
        bench.driver(name, "AttachedCompute").converge(**arguments)

    bodies = [each.body for each in bench.azure.arm_requests if each.method == "PUT"]

    assert [schema_problems(body) for body in bodies] == [[]] * (1 + len(ATTACHABLE))


@needs_shared
def test_recorded_schedules_mean_what_was_sent():
    recorded = exchanges("instance-schedules-idle")
    sent = next(each["request"]["body"] for each in recorded if each["request"]["method"] == "PUT")
    bodies = (each["response"]["body"] or {} for each in recorded)
    returned = [body for body in bodies if "schedules" in body.get("properties", {}).get("properties", {})][-1]

    asked, live = (drop_none(from_wire(InstanceSpec, LiveCompute(body))) for body in (sent, returned))

    assert asked["schedules"] != live["schedules"]
    assert InstanceSpec.arguments()["schedules"].same(asked["schedules"], live["schedules"])
    assert (live["idle_minutes_before_shutdown"], live["enable_node_public_ip"]) == (15, True)
    assert InstanceSpec.parse({**live, "compute_name": "box", "workspace_id": seed.WORKSPACE})[1] == []


@pytest.mark.parametrize(
    ("arguments", "data"),
    [
        ({"resource_id": seed.LAKE}, seed.LAKE),
        ({**ATTACHABLE["vm"], "namespace": "x"}, "VirtualMachine"),
        ({**ATTACHABLE["aks"], "namespace": "Upper"}, "'Upper'"),
    ],
)
def test_a_bad_argument_of_an_attachment_is_refused(bench, arguments, data):
    with refused("invalid-arguments", data):
        bench.driver("attached", "AttachedCompute").preview(**arguments)


def test_a_failed_attachment_is_detached_and_the_machine_stays(bench):
    machine = bench.world.add(ATTACHABLE["vm"]["resource_id"], osProfile={"adminUsername": "someone-else"})

    with refused("operation-failed", "refused the SSH login"):
        bench.driver("vm", "AttachedCompute").up(**ATTACHABLE["vm"])

    assert (bench.outside.names(), bench.world.find(machine["id"])) == (set(), machine)


def test_a_mistyped_resource_is_refused_before_the_old_one_is_detached(bench):
    add_attachable(bench.world)
    aks = bench.driver("aks", "AttachedCompute", **ATTACHABLE["aks"])
    aks.up()

    with refused("resource-missing", "akss"):
        aks.up(resource_id=f"{ATTACHABLE['aks']['resource_id']}s")
    assert (bench.outside.names(), aks.said) == ({"aks"}, "")

    bench.azure.faults.append(Fault("403", "GET", "managedClusters", times=None))
    assert aks.up(namespace="other") == "replace"
    assert "403" in aks.message("not-checked")


@pytest.mark.parametrize(
    "change", [{"tags": {"team": "a"}}, {"description": "new"}, {"identity_type": "SystemAssigned"}]
)
def test_a_tag_a_description_or_an_identity_never_detaches_a_compute(bench, change):
    add_attachable(bench.world)
    aks = bench.driver("aks", "AttachedCompute", **ATTACHABLE["aks"])
    aks.up()

    for run in (aks.preview, aks.up):
        with refused("cannot-update-in-place", *change, "--replace"):
            run(**change)

    assert writes(bench.azure) == [("PUT", "aks")]
    assert aks.converge(replace=True, **change) == "replace"


def test_an_attachment_never_takes_a_clusters_name(bench):
    add_attachable(bench.world)
    bench.outside.make("aks")

    with refused("name-taken", "AmlCompute"):
        bench.driver("aks", "AttachedCompute").up(**ATTACHABLE["aks"], adopt=True)
