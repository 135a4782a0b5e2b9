"""The one stand-in for Pulumi's engine: makes the provider calls of a command in this process, in the engine's order.

support.driver (one resource), support.in_process_stack (a program) and support.stack (the checks after a real `up`)
are its fronts. It takes one step at a time, and knows nothing of dependants, aliases, `retain_on_delete` or
`deleted_with`, so each story also runs once on the real engine.
"""

import json
import re
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field

from pulumi.runtime import rpc

from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.host.keys import PREVIEW, SAVED_OUTPUTS
from pulumi_amlcompute.model.planning.secrets import without_secrets

TYPE_PREFIX = "pulumi-python:dynamic/amlcompute:"


class ProviderBug(Exception):
    """The provider reported `internal-error`. This is no AmlComputeError, so that no test takes it for a refusal."""


class CheckFailedError(AmlComputeError):
    """The provider's `check` returned a failure."""


@dataclass(eq=False)
class Resource:
    """What the engine stores about one of the provider's resources. Without outputs, it is not in the stack."""

    id: str | None = None
    inputs: dict | None = None
    outputs: dict | None = None
    secrets: frozenset = frozenset()
    """The names of the outputs that the provider marked as secret."""
    pending_replacement: bool = False
    """Whether it was deleted for a replacement that has not been created yet."""
    old_copies: tuple = ()
    """The Resources whose replacements were created first, and that are not deleted yet."""

    @property
    def exists(self):
        return bool(self.outputs) and not self.pending_replacement

    def forget(self):
        """Drop the resource from state."""
        self.inputs = self.outputs = None
        self.pending_replacement = False

    def store_outputs(self, outputs):
        self.outputs = _transmit(outputs)
        self.secrets = _list_secrets(outputs)


@dataclass(frozen=True)
class Goal:
    """What a program, and the command line, ask for one resource."""

    arguments: dict
    delete_before_replace: bool = True
    ignore_changes: tuple = ()
    replace: bool = False
    """As with `--replace`."""


@dataclass(frozen=True)
class Step:
    operation: str
    old: Resource
    """A copy of the resource from before the step."""
    inputs: dict = field(default_factory=dict)
    """What `check` made of the arguments."""
    secrets: frozenset = frozenset()
    replace_reasons: tuple = ()
    deletes_first: bool = True


class Run:
    """One command, with its own provider process. It changes the `resources` of the stack in place.

    A failure of the provider raises AmlComputeError, which ends the command.
    """

    def __init__(self, host, resources=(), preview=False):
        self._host = host
        self._resources = list(resources)
        self._preview = preview
        self._registered = set()

    def register(self, resource, goal):
        """Plan a resource of the program, carry out the step unless this is a preview, and return the step."""
        self._registered.add(resource)
        step = self.plan(resource, goal)
        if not self._preview:
            self._carry_out(resource, step)
        return step

    def finish(self):
        """Delete what was replaced or has left the program. A preview does not tell the provider of these."""
        if self._preview:
            return
        for resource in reversed(self._resources):
            self._delete_old_copies(resource)
        for resource in reversed(self._resources):
            if resource not in self._registered:
                if resource.exists:
                    self._delete(resource)
                resource.forget()

    def destroy(self):
        """A destroy is a run in which no program registers anything."""
        self.finish()

    def refresh(self, shows_diff=False):
        """Read every resource. With `up --refresh` the engine then asks for a diff, whose failure it ignores."""
        for resource in self._resources:
            for old in resource.old_copies:
                self._read(old, saved_inputs=None)
            resource.old_copies = tuple(old for old in resource.old_copies if old.outputs)
            if resource.exists:
                self._read(resource, _transmit(resource.inputs))
            if resource.exists and shows_diff:
                with suppress(AmlComputeError):
                    self.diff(resource, resource.inputs)

    def plan(self, resource, goal):
        given = dict(goal.arguments)
        if self._preview:
            given[PREVIEW] = True
        if resource.outputs:
            # A program asks the real engine for this.
            given[SAVED_OUTPUTS] = json.dumps(without_secrets(resource.outputs))
        old = copy(resource)
        deletes_first = goal.delete_before_replace
        reasons = ()
        if resource.outputs and not goal.replace:
            ignored = {name: resource.inputs.get(name) for name in goal.ignore_changes}
            inputs, secrets = self._check(resource.inputs, given | ignored)
            diff = self.diff(resource, inputs)
            if not diff.replaces and not resource.pending_replacement:
                return Step("update" if diff.changes else "same", old, inputs, secrets)
            deletes_first = deletes_first or diff.delete_before_replace
            reasons = tuple(diff.replaces)
        operation = "replace" if resource.outputs else "create"
        return Step(operation, old, *self._check({}, given), reasons, deletes_first)

    def diff(self, resource, inputs):
        return _call(self._host.diff, _transmit(resource.outputs), _transmit(inputs))

    def _check(self, old_inputs, given):
        result = self._host.check(_transmit(old_inputs), _transmit(given))
        for failure in result.failures:
            _raise_failure(failure.reason, CheckFailedError)
        return _transmit(result.inputs), _list_secrets(result.inputs)

    def _carry_out(self, resource, step):
        if step.operation == "update":
            resource.store_outputs(_call(self._host.update, _transmit(resource.outputs), _transmit(step.inputs)).outs)
        elif step.operation != "same":
            if resource.exists and step.deletes_first:
                self._delete(resource)
                resource.pending_replacement = True
            created = _call(self._host.create, _transmit(step.inputs))
            if resource.exists:
                resource.old_copies += (Resource(resource.id, resource.inputs, resource.outputs),)
            resource.id = created.id
            resource.store_outputs(created.outs)
            resource.pending_replacement = False
        resource.inputs = step.inputs

    def _read(self, resource, saved_inputs):
        result = _call(self._host.read, resource.id, _transmit(resource.outputs), saved_inputs)
        if result.id:
            resource.inputs = _transmit(result.inputs or resource.inputs)
            resource.store_outputs(result.outs)
        else:
            resource.forget()

    def _delete(self, resource):
        _call(self._host.delete, _transmit(resource.outputs))

    def _delete_old_copies(self, resource):
        while resource.old_copies:
            self._delete(resource.old_copies[0])
            resource.old_copies = resource.old_copies[1:]


def demand_convergence(new_host, resources, goals):
    """Fail unless a preview has no changes, both before and after a refresh. Nothing is stored.

    `resources` and `goals` have the same keys. `new_host` returns the Host for one command.
    """
    for moment in ("without", "after"):
        copies = {name: copy(resource) for name, resource in resources.items()}
        run = Run(new_host(), copies.values(), preview=True)
        if moment == "after":
            run.refresh()
        operations = {name: run.register(resource, goals[name]).operation for name, resource in copies.items()}
        changes = {name: operation for name, operation in operations.items() if operation != "same"}
        assert not changes, f"A preview {moment} a refresh has changes: {changes}"


def arguments_behind(inputs):
    """Return what a program passed to get these stored inputs, by leaving out what `check` filled in."""
    filled_in = {"__defaulted", "__lasting", *inputs.get("__defaulted", "").split()}
    return {name: value for name, value in inputs.items() if name not in filled_in}


def listed_codes(text):
    """Return the codes in a message: its own first, then those of the diagnostics that it lists."""
    return re.findall(r"^(?:  - )?\[([a-z-]+)\] ", str(text), re.MULTILINE)


def _call(method, *arguments):
    try:
        return method(*arguments)
    except AmlComputeError as error:
        _raise_failure(str(error), AmlComputeError)


def _raise_failure(text, error_type):
    code = listed_codes(text)[0]
    if code == "internal-error":
        raise ProviderBug(text)
    raise error_type(text.removeprefix(f"[{code}] "), code=code)


def _list_secrets(properties):
    return frozenset(name for name, value in properties.items() if rpc.is_rpc_secret(value))


def _transmit(properties):
    """Return properties as they arrive over gRPC: a copy, without unset values and with secrets unwrapped."""
    return {name: unwrap_secrets(value) for name, value in properties.items() if value is not None}


def unwrap_secrets(value):
    value = rpc.unwrap_rpc_secret(value)
    if isinstance(value, dict):
        return {key: unwrap_secrets(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [unwrap_secrets(item) for item in value]
    return value
