"""With `delete_before_replace=False`, a compute with a new name is created before the old one is deleted."""

from contextlib import nullcontext

import pytest
from pulumi.output import Unknown

from pulumi_amlcompute.model.settings import Settings
from support.capacity import set_limit
from support.driver import refused
from support.outside import writes

MOVED = {"compute_name": "new", "vm_size": "Standard_DS2_v2"}


@pytest.fixture
def gpu(bench):
    bench.gpu.options["create_first"] = True
    bench.gpu.up()
    return bench.gpu


def test_a_new_name_is_created_first_and_the_same_name_is_deleted_first(bench, gpu):
    gpu.converge(**MOVED)
    gpu.converge(compute_name="NEW")

    assert writes(bench.azure)[1:] == [("PUT", "new"), ("DELETE", "gpu"), ("DELETE", "new"), ("PUT", "NEW")]


def test_adding_the_option_is_no_change(bench):
    bench.gpu.up()
    bench.gpu.options["create_first"] = True

    assert bench.gpu.preview() == "same"


def test_the_old_cluster_stays_until_no_job_and_no_schedule_uses_it(bench, gpu):
    bench.outside.run_jobs("gpu", "train-1")
    bench.outside.add_schedule("nightly", "gpu")

    assert gpu.preview(**MOVED) == "replace"
    assert "nightly" in gpu.message("old-compute-stays")
    assert "train-1" in gpu.message("jobs-running")
    with refused("jobs-running"):
        gpu.up(**MOVED)
    bench.outside.run_jobs("gpu")
    with refused("in-use"):
        gpu.up(**MOVED)
    assert bench.outside.names() == {"gpu", "new"}

    bench.outside.add_schedule("nightly", "new")
    assert gpu.converge(**MOVED) == "same"
    assert bench.outside.names() == {"new"}


@pytest.mark.parametrize("refresh_first", [False, True])
def test_a_forced_replacement_under_the_same_name_is_refused(bench, gpu, refresh_first):
    host = gpu.new_host()
    if refresh_first:
        host.diff(gpu.outputs, gpu.inputs)

    with refused("cannot-create-first", "delete_before_replace=False"):
        gpu.plan(host, {}, preview=False, replace=True)


@pytest.mark.parametrize("kind", ["AmlCompute", "ComputeInstance"])
def test_going_back_to_the_old_name_never_deletes_the_old_compute(bench, kind):
    driver = bench.driver("old", kind)
    driver.options |= {"create_first": True, "replace_on": ["compute_name"]}
    driver.up()
    created_on = bench.outside.created_on("old")
    bench.outside.add_schedule("nightly", "old")
    with refused("in-use"):
        driver.up(**MOVED)
    driver.settings = Settings("force")

    driver.converge(adopt=True)

    assert bench.outside.names() == {"old"}
    assert bench.outside.created_on("old") == created_on


@pytest.mark.parametrize("create_first", [False, True])
def test_the_old_cluster_frees_its_slot_only_if_it_is_deleted_first(bench, gpu, create_first):
    gpu.options["create_first"] = create_first
    set_limit(bench.world, "TotalClusters", 1)

    with refused("no-slot") if create_first else nullcontext():
        assert gpu.preview(**MOVED) == "replace"


def test_a_busy_cluster_with_a_system_identity_refuses_before_its_grants_can_move(bench, gpu):
    gpu.up(identity_type="SystemAssigned")
    bench.outside.run_jobs("gpu", "train-1")

    with refused("jobs-running", "train-1"):
        gpu.up(identity_type="SystemAssigned", **MOVED)

    assert bench.outside.names() == {"gpu"}


def test_an_unknown_name_is_previewed_as_a_replacement(gpu):
    assert gpu.preview(compute_name=Unknown()) == "replace"


def test_a_cluster_that_is_not_in_state_can_be_taken_back(bench, gpu):
    gpu.forget()

    assert gpu.converge() == "create"
    assert "DELETE" not in dict(writes(bench.azure))


def test_going_back_to_a_busy_cluster_is_refused_before_the_new_one_is_deleted(bench, gpu):
    bench.outside.run_jobs("gpu", "train-1")
    with refused("jobs-running", "tries again"):
        gpu.up(**MOVED)
    gpu.options.pop("create_first")

    for command in (gpu.preview, gpu.up):
        with refused("name-taken", "adopt=True"):
            command()
    assert bench.outside.names() == {"gpu", "new"}

    gpu.converge(adopt=True)
    assert bench.outside.names() == {"gpu"}


def test_the_refusal_of_an_old_cluster_does_not_advise_the_option_that_is_set(bench, gpu):
    bench.outside.add_schedule("nightly", "gpu")

    with refused("in-use") as caught:
        gpu.up(**MOVED)

    assert "delete_before_replace" not in str(caught.value)
