"""A front of support.in_process_engine for one resource, whose arguments a test gives without a program.

This is for rules and for many quick cases. Stories run on the real engine: see support.stack.
"""

from contextlib import contextmanager

import pytest
from pulumi.output import UNKNOWN

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.host.calls import Host
from pulumi_amlcompute.lifecycle.kinds import LIFECYCLES
from pulumi_amlcompute.model.owner_tag import owner_hash
from pulumi_amlcompute.model.planning.state import ResourceMetadata, State
from pulumi_amlcompute.model.settings import Settings
from support.in_process_engine import Goal, ProviderBug, Resource, Run, listed_codes
from support.loopback import client_for, virtual_azure
from support.outside import EmulatedOutside

__all__ = ["Bench", "Driver", "ProviderBug", "listed_codes", "refused"]


@contextmanager
def refused(code, *data):
    """Expect an AmlComputeError that has or lists this code, and whose message holds these names or values."""
    with pytest.raises(AmlComputeError) as caught:
        yield caught
    assert code in listed_codes(caught.value), caught.value
    assert [each for each in data if each not in str(caught.value)] == [], caught.value


class Driver(Resource):
    def __init__(self, azure, clock, name="gpu", kind="AmlCompute", stack="dev", **defaults):
        super().__init__()
        self.arm = client_for(azure, clock)
        self.link = self.arm.credentials
        self.kind = kind
        self.urn = f"{stack}::{name}"
        self.defaults = {"workspace_id": seed.WORKSPACE, **defaults}
        if "compute_name" in self.lifecycle.spec.arguments():
            self.defaults.setdefault("compute_name", name)
        if kind in ("AmlCompute", "ComputeInstance"):
            self.defaults.setdefault("vm_size", "Standard_DS3_v2")
        self.settings = Settings()
        self.options = {}
        """Fields of ResourceMetadata, such as timeouts."""
        self.messages = []
        self.saved_programs = 0
        """How many runs of `up` got as far as saving the program's inputs."""

    @property
    def pending_deletes(self):
        """The outputs of old computes whose replacements were created first, and that are not deleted yet."""
        return [old.outputs for old in self.old_copies]

    @property
    def lifecycle(self):
        return LIFECYCLES[self.kind]

    @property
    def said(self):
        """All the warnings and notices so far."""
        return "\n".join(self.messages)

    @property
    def codes(self):
        return [listed_codes(message)[0] for message in self.messages]

    def message(self, code):
        """Return the last warning or notice with this code."""
        return dict(zip(self.codes, self.messages, strict=True))[code]

    @property
    def stored(self):
        return self.outputs and State.from_properties(self.outputs)

    @stored.setter
    def stored(self, state):
        self.outputs = state and state.to_properties()

    def new_host(self):
        """Return the host for one `pulumi` command."""
        variables = {
            "AMLCOMPUTE_WHEN_BUSY": self.settings.when_busy,
            "AMLCOMPUTE_PREFLIGHT": self.settings.preflight,
            "AMLCOMPUTE_TAKE": ",".join(self.settings.take),
            "AMLCOMPUTE_FORCE": ",".join(self.settings.force),
        }
        return Host(lambda key: None, self.arm, self._log, variables)

    def plan(self, host, arguments, preview, replace):
        """Return the operation, and the checked inputs."""
        step = Run(host, preview=preview).plan(self, self._goal(arguments, replace))
        return step.operation, step.inputs

    def ask_about_replaced_dependency(self, argument):
        """Make the `diff` with which the engine asks whether this goes with the resource that an argument is from."""
        return self._start_run().diff(self, {**self.inputs, argument: UNKNOWN})

    def preview(self, replace=False, **arguments):
        return self.plan(self.new_host(), arguments, True, replace)[0]

    def up(self, replace=False, refresh=False, **arguments):
        """Return the operation that was carried out. The two flags are those of `pulumi up`."""
        run = self._start_run()
        if refresh:
            run.refresh(shows_diff=True)
        step = run.register(self, self._goal(arguments, replace))
        self.saved_programs += 1
        run.finish()
        return step.operation

    def refresh(self):
        self._start_run().refresh()

    def destroy(self):
        self._start_run().destroy()

    def converge(self, **arguments):
        """Run `up`, then demand an empty preview, with and without a refresh."""
        operation = self.up(**arguments)
        arguments.pop("replace", None)
        assert self.preview(**arguments) == "same"
        self.refresh()
        assert self.preview(**arguments) == "same"
        return operation

    def _start_run(self):
        return Run(self.new_host(), [self])

    def _goal(self, arguments, replace):
        meta = ResourceMetadata(self.kind, self.urn, owner_hash("test", self.urn), **self.options)
        given = {**self.defaults, **arguments, **meta.to_properties()}
        return Goal(given, delete_before_replace=not self.options.get("create_first"), replace=replace)

    def _log(self, urn, level, text):
        if level != "progress":
            self.messages.append(text)


class Bench:
    """An emulator on a virtual clock, with a driver for the cluster `gpu`, and someone who works outside Pulumi."""

    def __init__(self):
        self.azure, self.clock = virtual_azure()
        self.world = self.azure.cloud.world
        self.outside = EmulatedOutside(self.azure, self.clock)
        self.gpu = self.driver()

    def driver(self, *arguments, **options):
        return Driver(self.azure, self.clock, *arguments, **options)
