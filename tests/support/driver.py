"""One resource, driven through the lifecycle in the order in which the engine calls a provider.

For rules and for many quick cases. Stories run on the real engine: see support.stack.
"""

from amlcompute_sandbox.emulator import seed
from pulumi_amlcompute.lifecycle.kinds import LIFECYCLES
from pulumi_amlcompute.lifecycle.session import Call, Session
from pulumi_amlcompute.model.owner_tag import owner_hash
from pulumi_amlcompute.model.planning.state import Inputs, ResourceMetadata, State
from pulumi_amlcompute.model.settings import Settings
from support.loopback import client_for, virtual_azure
from support.outside import EmulatedOutside


class Driver:
    def __init__(self, azure, clock, name="gpu", kind="AmlCompute", stack="dev", **defaults):
        self.arm = client_for(azure, clock)
        self.link = self.arm.credentials
        self.lifecycle, self.urn = LIFECYCLES[kind], f"{stack}::{name}"
        self.defaults = {"workspace_id": seed.WORKSPACE, **defaults}
        if "compute_name" in self.lifecycle.spec.arguments():
            self.defaults.setdefault("compute_name", name)
        if kind in ("AmlCompute", "ComputeInstance"):
            self.defaults.setdefault("vm_size", "Standard_DS3_v2")
        self.settings = Settings()
        self.options = {}
        """Fields of Bookkeeping, such as timeouts."""
        self.inputs = self.stored = None
        self.pending_replacement = False
        self.messages = []

    def progress(self, message):
        pass

    def inform(self, message):
        self.messages.append(message)

    warn = inform

    @property
    def said(self):
        return "\n".join(self.messages)

    def call(self, session, meta, preview=False):
        return Call(session, self.lifecycle.spec, meta, self, preview)

    def plan(self, session, arguments, preview, replace):
        meta = ResourceMetadata(self.lifecycle.spec.kind, self.urn, owner_hash("test", self.urn), **self.options)
        call, given = self.call(session, meta, preview), {**self.defaults, **arguments}
        given = {name: value for name, value in given.items() if value is not None}
        if self.stored and not replace:
            declared, _ = self.lifecycle.check(call, given, self.inputs)
            verdict = self.lifecycle.diff(self.call(session, declared.meta), self.stored, declared, True)
            if not verdict.replaces and not self.pending_replacement:
                return "update" if verdict.changes else "same", declared
        return "replace" if self.stored else "create", self.lifecycle.check(call, given, None)[0]

    def preview(self, replace=False, **arguments):
        return self.plan(Session(self.arm, self.settings), arguments, True, replace)[0]

    def up(self, replace=False, **arguments):
        """Return the operation that was carried out."""
        session = Session(self.arm, self.settings)
        operation, declared = self.plan(session, arguments, False, replace)
        call = self.call(session, declared.meta)
        if operation == "replace" and not self.pending_replacement:
            self.lifecycle.delete(self.call(session, self.stored.meta), self.stored)
            self.pending_replacement = True
        if operation == "update":
            self._store(self.lifecycle.update(call, self.stored, declared))
        elif operation != "same":
            self._store(self.lifecycle.create(call, declared))
            self.pending_replacement = False
        self.inputs = declared
        return operation

    def refresh(self):
        if self.stored and not self.pending_replacement:
            call = self.call(Session(self.arm, self.settings), self.stored.meta)
            self._store(self.lifecycle.read(call, self.lifecycle.id_of(self.stored), self.stored))
            self.inputs = self.stored and Inputs(self.stored.requested_values, self.stored.meta)

    def destroy(self):
        if self.stored and not self.pending_replacement:
            self.lifecycle.delete(self.call(Session(self.arm, self.settings), self.stored.meta), self.stored)
        self.forget()

    def forget(self):
        self.inputs, self.stored, self.pending_replacement = None, None, False

    def converge(self, **arguments):
        """Run `up`, then demand an empty preview, with and without a refresh."""
        operation = self.up(**arguments)
        arguments.pop("replace", None)
        assert self.preview(**arguments) == "same"
        self.refresh()
        assert self.preview(**arguments) == "same"
        return operation

    def _store(self, stored):
        self.stored = stored and State.from_properties(stored.to_properties())


class Bench:
    """An emulator on a virtual clock, with a driver and someone outside."""

    def __init__(self):
        self.azure, self.clock = virtual_azure()
        self.world = self.azure.cloud.world
        self.outside = EmulatedOutside(self.azure, self.clock)
        self.gpu = self.driver()

    def driver(self, *arguments, **options):
        return Driver(self.azure, self.clock, *arguments, **options)
