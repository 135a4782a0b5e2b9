"""A resource that is given by its names stays in its subscription, whichever one its provider names."""

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.host.keys import PROVIDER_SUBSCRIPTION

OTHER_SUBSCRIPTION = "99999999-0000-0000-0000-000000000000"
NAMES = {"workspace_id": None, "resource_group_name": "sandbox", "workspace_name": "workspace"}
WITH_PROVIDER = {**NAMES, PROVIDER_SUBSCRIPTION: OTHER_SUBSCRIPTION}


@pytest.fixture(autouse=True)
def same_names_in_the_other_subscription(bench):
    world = bench.azure.cloud.world
    world.add(seed.GROUP.replace(seed.SUBSCRIPTION, OTHER_SUBSCRIPTION), seed.REGION)
    seed.add_workspace(world, seed.WORKSPACE.replace(seed.SUBSCRIPTION, OTHER_SUBSCRIPTION))


@pytest.mark.parametrize(("change", "operation"), [({}, "same"), ({"replace": True}, "replace")])
def test_a_compute_in_the_logins_subscription_stays_there(bench, change, operation):
    bench.gpu.up(**NAMES)

    assert bench.gpu.up(**WITH_PROVIDER, **change) == operation
    assert bench.gpu.outputs["workspace_id"].split("/")[2] == seed.SUBSCRIPTION
    assert "subscription-kept" in bench.gpu.codes


def test_someone_elses_compute_in_the_logins_subscription_does_not_attract_a_new_one(bench):
    bench.outside.make("gpu")

    bench.gpu.up(**WITH_PROVIDER)

    assert bench.gpu.outputs["workspace_id"].split("/")[2] == OTHER_SUBSCRIPTION
