"""A compute that is in use is not deleted or renamed unasked."""

import pytest

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.emulator.faults import Fault
from pulumi_amlcompute.arm.errors import LoginError
from pulumi_amlcompute.model.settings import Settings
from support.driver import refused
from support.outside import writes

USES = {
    "nightly": lambda outside: outside.add_schedule("nightly", "gpu"),
    "scoring/blue": lambda outside: outside.add_batch_deployment("scoring", "blue", "gpu"),
    "serving": lambda outside: outside.add_kubernetes_endpoint("serving", "gpu"),
}
REMOVALS = {
    "destroy": lambda gpu: gpu.destroy(),
    "rename": lambda gpu: gpu.up(compute_name="new"),
}


@pytest.fixture
def gpu(bench):
    bench.gpu.up()
    return bench.gpu


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("removal", REMOVALS)
@pytest.mark.parametrize("when_busy", ["refuse", "wait"])
def test_a_use_refuses_a_removal(bench, gpu, use, removal, when_busy):
    USES[use](bench.outside)
    gpu.settings = Settings(when_busy)

    with refused("in-use", use, "AMLCOMPUTE_FORCE=gpu"):
        REMOVALS[removal](gpu)

    assert writes(bench.azure) == [("PUT", "gpu")]


def test_the_preview_of_a_rename_is_refused_too(bench, gpu):
    bench.outside.add_schedule("nightly", "gpu")

    with refused("in-use", "nightly", "delete_before_replace=False"):
        gpu.preview(compute_name="new")


@pytest.mark.parametrize("change", [{"vm_size": "Standard_DS2_v2"}, {"replace": True}])
def test_a_replacement_under_the_same_name_is_not_blocked_and_reads_no_list(bench, gpu, change):
    bench.outside.add_schedule("nightly", "gpu")

    assert gpu.up(**change) == "replace"

    assert not [each for each in bench.azure.arm_requests if each.path.endswith("/schedules")]


def test_a_disabled_schedule_and_the_image_build_setting_only_warn(bench, gpu):
    bench.outside.add_schedule("paused", "gpu", enabled=False)
    bench.outside.add_schedule("elsewhere", "cpu")
    bench.outside.set_image_build_compute("gpu")

    gpu.destroy()

    assert gpu.codes.count("still-named") == 2
    assert "paused" in gpu.said
    assert "elsewhere" not in gpu.said
    assert bench.outside.names() == set()


def test_a_refusal_gives_both_the_jobs_and_the_uses(bench, gpu):
    bench.outside.add_schedule("nightly", "gpu")
    bench.outside.run_jobs("gpu", "train-1")

    with refused("jobs-running", "train-1", "[in-use]", "nightly"):
        gpu.destroy()


@pytest.mark.parametrize("settings", [Settings("force"), Settings(force=frozenset({"other", "GPU"}))])
def test_force_deletes_and_says_what_it_breaks(bench, gpu, settings):
    bench.outside.add_schedule("nightly", "gpu")
    bench.outside.run_jobs("gpu", "train-1")
    gpu.settings = settings

    gpu.destroy()

    assert "train-1" in gpu.message("killing-jobs")
    assert "nightly" in gpu.message("deleting-in-use")
    assert bench.outside.names() == set()


def test_forcing_another_compute_leaves_this_one_guarded(bench, gpu):
    bench.outside.run_jobs("gpu", "train-1")
    gpu.settings = Settings(force=frozenset({"gpu-2"}))

    with refused("jobs-running"):
        gpu.destroy()


def test_a_use_whose_compute_azure_hides_is_named(bench, gpu):
    bench.outside.add_batch_deployment("scoring", "blue", "gpu", pipeline=True)

    gpu.destroy()

    assert "scoring/blue" in gpu.message("uses-hidden")


def test_a_fleet_shares_one_read_of_each_list_and_one_notice(bench):
    bench.outside.add_batch_deployment("scoring", "blue", "gpu", pipeline=True)
    fleet = [bench.driver(f"team-{letter}") for letter in "abcde"]
    for driver in fleet:
        driver.up()
    host = bench.gpu.new_host()
    bench.azure.cloud.provisioning_seconds = 0

    for driver in fleet:
        host.delete(driver.outputs)

    read = [each.path.rpartition("/")[2] for each in bench.azure.arm_requests]
    assert [read.count(name) for name in ("schedules", "batchEndpoints", "onlineEndpoints")] == [1, 1, 1]
    assert bench.gpu.codes == ["uses-hidden"]


def test_a_schedule_that_the_same_run_has_disabled_does_not_refuse(bench, gpu):
    other = bench.driver("cpu")
    other.up()
    bench.outside.add_schedule("nightly", "gpu")
    bench.azure.cloud.provisioning_seconds = 0
    host = gpu.new_host()
    host.delete(other.outputs)
    bench.outside.add_schedule("nightly", "gpu", enabled=False)

    host.delete(gpu.outputs)

    assert bench.outside.names() == set()


def test_an_error_after_the_delete_was_accepted_says_to_refresh(bench, gpu):
    handle = bench.azure.handle

    def refuse_everything_after_the_delete(request):
        response = handle(request)
        if request.method == "DELETE":
            bench.azure.faults.append(Fault("403", times=None))
        return response

    bench.azure.handle = refuse_everything_after_the_delete

    with refused("azure-refused", "pulumi refresh"):
        gpu.destroy()


def test_a_delete_that_azure_refuses_does_not_say_that_it_may_have_happened(bench, gpu):
    bench.azure.faults.append(Fault("403", "DELETE"))

    with refused("azure-refused") as caught:
        gpu.destroy()

    assert "pulumi refresh" not in str(caught.value)


@pytest.mark.parametrize("how", ["adoption", "update"])
def test_a_busy_cluster_keeps_an_identity_that_only_azure_knows(bench, how):
    identity = {"type": "SystemAssigned"}
    if how == "adoption":
        bench.outside.make("gpu", identity=identity)
    else:
        bench.gpu.up()
        bench.outside.edit("gpu", lambda body: body.update(identity=identity))
    bench.outside.run_jobs("gpu", "train-1")
    program = {"adopt": True, "identity_ids": [seed.IDENTITY]}

    bench.gpu.preview(**program)
    assert "train-1" in bench.gpu.message("jobs-running")
    with refused("jobs-running", "train-1"):
        bench.gpu.up(**program)
    assert bench.outside.get("gpu")["identity"]["type"] == "SystemAssigned"

    bench.outside.run_jobs("gpu")
    bench.gpu.converge(**program)


def test_a_use_that_was_found_still_refuses_if_its_list_cannot_be_read_again(bench, gpu):
    other = bench.driver("cpu")
    other.up()
    bench.outside.add_schedule("nightly", "gpu")
    host = gpu.new_host()
    host.delete(other.outputs)
    bench.azure.faults.append(Fault("503", path="/schedules", times=None))

    with refused("in-use", "nightly"):
        host.delete(gpu.outputs)


@pytest.mark.parametrize("option", ["retain", "create_first"])
def test_an_old_cluster_that_stays_keeps_its_identity_so_its_successor_needs_none(bench, option):
    bench.gpu.options[option] = True
    bench.gpu.up(identity_ids=[seed.IDENTITY])
    bench.outside.run_jobs("gpu", "train-1")

    operation, _ = bench.gpu.plan(bench.gpu.new_host(), {"compute_name": "new"}, preview=False, replace=False)

    assert operation == "replace"


def test_a_refusal_gives_a_way_out_while_a_replacement_is_pending(bench, gpu):
    bench.azure.faults.append(Fault("403", "PUT"))
    with refused("azure-refused"):
        gpu.up(replace=True)
    bench.outside.make("gpu")

    with refused("not-ours", "pulumi state delete"):
        gpu.up(refresh=True, adopt=True, max_nodes=7)


def test_a_login_that_expires_while_jobs_are_read_fails_the_run(bench, monkeypatch):
    bench.gpu.options["grants"] = {"data": {"principal": "one", "role": "reader", "scope": seed.LAKE}}
    bench.gpu.up()
    bench.outside.queue_jobs("gpu", "train-1")
    bench.gpu.options.pop("grants")
    since = len(bench.azure.arm_requests)
    get_token = bench.gpu.link.token

    def expire_after_the_compute_is_read():
        if len(bench.azure.arm_requests) > since:
            raise LoginError("The login has expired.", "Log in again.")
        return get_token()

    monkeypatch.setattr(bench.gpu.link, "token", expire_after_the_compute_is_read)

    with refused(LoginError.default_code):
        bench.gpu.up()
