"""In a fleet a look may come from a list. Nothing is deleted on its word."""

from dataclasses import replace

import pytest

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.lifecycle.session import Session
from pulumi_amlcompute.model import ids


def session_with_a_list(bench):
    session = Session(bench.gpu.arm, bench.gpu.settings)
    for name in ("one", "two", "three"):
        compute = ids.parse(seed.WORKSPACE, ids.WORKSPACE).child("computes", name)
        session.computes.get_cached(compute, bench.gpu.call(session, bench.gpu.inputs.meta).deadline("read"))
    assert bench.azure.requests[-1].path.endswith("/computes")
    return session


def test_a_cluster_that_has_recovered_since_the_list_is_not_replaced(bench):
    bench.gpu.up()
    bench.outside.fail("gpu")
    bench.gpu.stored = replace(bench.gpu.stored, outputs={**bench.gpu.stored.outputs, "provisioning_state": "Failed"})
    session = session_with_a_list(bench)
    bench.outside.record("gpu").update(state="Succeeded", errors=None)

    assert bench.gpu.plan(session, {}, preview=False, replace=False)[0] == "same"


def test_a_rename_is_refused_if_the_name_was_taken_since_the_list(bench):
    bench.gpu.up()
    session = session_with_a_list(bench)
    bench.outside.make("theirs")

    with pytest.raises(AmlComputeError, match="adopt"):
        bench.gpu.plan(session, {"compute_name": "theirs"}, preview=False, replace=False)
