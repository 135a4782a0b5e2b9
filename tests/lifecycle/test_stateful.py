"""Random edits, outside changes, faults and crashes. AMLCOMPUTE_TEST_RUNS sets the number of runs of 40 steps."""

import os
from contextlib import suppress

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from amlcompute_sandbox.emulator.faults import KINDS, Fault
from pulumi_amlcompute.model.diagnostics import AmlComputeError
from pulumi_amlcompute.model.settings import Settings
from support import specs
from support.driver import Bench
from support.loopback import Crash
from support.outside import scale
from support.outside import settings as settings_of

NAMES = st.sampled_from(["one", "two"])
PROGRAMS = specs.merged(
    specs.in_place,
    st.fixed_dictionaries({"compute_name": NAMES, "vm_size": st.sampled_from(["Standard_DS2_v2", "Standard_DS3_v2"])}),
)
# A 404 for a compute that exists is a lie against which no client can guard, so it strikes operations only.
FAULTS = st.lists(
    st.builds(Fault, st.sampled_from(sorted(KINDS.keys() - {"404"})), times=st.integers(1, 3), skip=st.integers(0, 12))
    | st.builds(Fault, st.sampled_from(["fail-later", "ignore", "504-after"]), st.sampled_from(["PUT", "DELETE"]))
    | st.builds(Fault, st.just("404"), path=st.just("OperationsStatus")),
    max_size=2,
)
CRASHES = st.none() | st.integers(1, 25)


class Lifecycle(RuleBasedStateMachine):
    steps = 0

    def __init__(self):
        super().__init__()
        self.bench = Bench()
        self.azure, self.outside, self.driver = self.bench.azure, self.bench.outside, self.bench.gpu
        self.azure.cloud.provisioning_seconds = 0.5
        self.driver.options = {"timeouts": dict.fromkeys(["create", "update", "delete", "read"], 90)}
        self.program = {"compute_name": "one", "vm_size": "Standard_DS3_v2"}
        self.foreign, self.violations = set(), []
        handle = self.azure.handle

        def watched(request):
            self._record_violations(request)
            return handle(request)

        self.azure.handle = watched

    def _record_violations(self, request):
        self.azure.advance()
        target = self.bench.world.computes.get(request.path.lower())
        if target and request.method in ("PUT", "DELETE") and target["created"] in self.foreign:
            self.violations.append(f"{request.method} of someone else's {target['name']}")
        busy = target and any(node["nodeState"] == "running" for node in target["nodes"])
        if busy and request.method == "DELETE" and self.driver.settings.when_busy != "force":
            self.violations.append(f"DELETE of the busy {target['name']}")

    def _in_state(self, name, *states):
        self.azure.advance()
        record = self.bench.world.computes.get(self.outside.id(name).lower())
        return bool(record) and record["state"] in states

    @rule(program=PROGRAMS)
    def edit(self, program):
        self.program = program

    @rule(
        command=st.sampled_from(["up", "up", "up", "replace", "refresh", "destroy"]),
        faults=FAULTS,
        crash_after=CRASHES,
        when_busy=st.sampled_from(["refuse", "wait", "force"]),
    )
    def run(self, command, faults, crash_after, when_busy):
        self.azure.faults[:], self.driver.link.crash_after = faults, crash_after
        self.driver.settings = Settings(when_busy)
        with suppress(AmlComputeError, Crash):
            if command in ("up", "replace"):
                self.driver.up(replace=command == "replace", **self.program)
            else:
                getattr(self.driver, command)()
        self.azure.faults[:], self.driver.link.crash_after, self.driver.settings = [], None, Settings()

    @rule(name=NAMES, action=st.sampled_from(["make", "delete", "resize", "strip tags", "job", "job", "fail"]))
    def meddle(self, name, action):
        if action == "make" and name not in self.outside.names():
            self.outside.make(name)
            self.foreign.add(self.outside.record(name)["created"])
        elif action == "delete" and self._in_state(name, "Succeeded", "Failed"):
            self.outside.delete(name)
        elif self._in_state(name, "Succeeded"):
            {
                "resize": lambda: self.outside.set_max_nodes(name, 77),
                "strip tags": lambda: self.outside.edit(name, lambda body: body.update(tags={})),
                "job": lambda: self.outside.run_jobs(name, "train"),
                "fail": lambda: self.outside.fail(name),
            }.get(action, lambda: None)()

    @rule(seconds=st.sampled_from([1, 100, 4000]))
    def wait(self, seconds):
        self.bench.clock.sleep(seconds)

    @precondition(lambda self: self.azure.requests)
    @rule()
    def a_clean_run_converges(self):
        """With no fault and no job, `up --refresh` succeeds, or refuses with a step after which it does."""
        name = self.program["compute_name"]
        for each in self.outside.names():
            self.outside.run_jobs(each)
        try:
            self.driver.refresh()
            self.driver.converge(**self.program)
        except AmlComputeError as refusal:
            if refusal.code not in ("name-taken", "cannot-adopt-failed", "interrupted-create-differs"):
                raise
            stored = self.driver.stored
            assert stored is None or stored.outputs["created_on"] != self.outside.created_on(name)
            self.outside.delete(name)
            self.driver.refresh()
            self.driver.converge(**self.program)
        live = self.outside.get(name)
        assert live["properties"]["provisioningState"] == "Succeeded"
        assert settings_of(live)["vmSize"] == self.program["vm_size"].upper()
        assert scale(live)["maxNodeCount"] == self.program.get("max_nodes", 4)
        assert live["tags"].items() >= self.program.get("tags", {}).items()

    @invariant()
    def nothing_is_lost(self):
        Lifecycle.steps += 1
        assert self.violations == []


def test_no_foreign_compute_is_written_no_busy_one_deleted_and_a_clean_run_converges():
    runs = int(os.environ.get("AMLCOMPUTE_TEST_RUNS", "25"))
    Lifecycle.TestCase.settings = settings(max_examples=runs, stateful_step_count=40)

    Lifecycle.TestCase().runTest()

    print(f"{Lifecycle.steps} steps")
    assert Lifecycle.steps >= 10 * runs
