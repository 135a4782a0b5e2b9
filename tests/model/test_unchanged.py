"""The shortcut for an unchanged compute never disagrees with the lifecycle."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.model.planning.unchanged import declared_as_before, stored_as_declared
from support.driver import Bench

OPTIONAL = {
    "min_nodes": st.sampled_from([0, 1]),
    "max_nodes": st.sampled_from([2, 4]),
    "tags": st.just({"team": "vision"}),
    "identity_ids": st.just([seed.IDENTITY]),
}
DRIFTS = {
    "none": lambda record: None,
    "minimum": lambda record: record["settings"]["scaleSettings"].update(minNodeCount=1),
    "maximum": lambda record: record["settings"]["scaleSettings"].update(maxNodeCount=2),
    "description": lambda record: record.update(description="theirs"),
    "identity": lambda record: record.update(identity=None),
    "tags": lambda record: record.update(tags={}),
    "failure": lambda record: record.update(state="Failed"),
}


def from_the_program(driver, arguments):
    meta = replace(driver.first_book, defaulted="")
    return {**driver.defaults, **arguments, **meta.to_properties()}


def skipped(driver, arguments):
    inputs = driver.inputs.to_properties()
    return declared_as_before(inputs, from_the_program(driver, arguments)) and stored_as_declared(
        driver.stored.to_properties(), inputs
    )


def deployed(arguments):
    bench = Bench()
    bench.gpu.up(**arguments)
    bench.gpu.first_book = bench.gpu.inputs.meta
    return bench


@pytest.mark.parametrize("drift", DRIFTS)
@settings(max_examples=15)
@given(st.fixed_dictionaries({}, optional=OPTIONAL), st.fixed_dictionaries({}, optional=OPTIONAL))
def test_what_is_skipped_is_the_same_for_the_lifecycle(drift, before, after):
    bench = deployed(before)
    assert skipped(bench.gpu, before)

    DRIFTS[drift](bench.outside.record("gpu"))
    for _ in range(2):
        bench.gpu.refresh()
        for arguments in (before, after):
            assert not skipped(bench.gpu, arguments) or bench.gpu.preview(**arguments) == "same"
    assert drift != "none" or skipped(bench.gpu, before)


def test_the_provider_answers_for_it_without_loading_the_specs_or_the_client():
    driver = deployed({}).gpu
    calls = [driver.inputs.to_properties(), from_the_program(driver, {}), driver.stored.to_properties()]
    script = """if True:
        import json, sys
        from pulumi_amlcompute.host.calls import Host
        inputs, given, outputs = json.load(sys.stdin)
        host = Host(lambda key: None)
        assert host.check(inputs, given).inputs == inputs and host.diff(outputs, inputs).changes is False
        assert not {"pydantic", "azure", "requests"} & sys.modules.keys()
        twin = {"__urn": "dev::twin"}
        assert "in this program has the name" in host.check(inputs | twin, given | twin).failures[0].reason
    """

    subprocess.run([sys.executable, "-c", script], input=json.dumps(calls), text=True, check=True)
