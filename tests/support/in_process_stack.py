"""A front of support.in_process_engine for a program, which runs in this process on Pulumi's mock monitor.

It is for the variations of a story and for what the provider says. Of azure-native, it has only the lookups of what
the sandbox starts with. A resource that the program reads with `.get` has no outputs.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

import pulumi
from pulumi.runtime import settings
from pulumi.runtime.mocks import MockMonitor
from pulumi.runtime.proto import engine_pb2

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.testing.mock_azure_native import MockAzureNative, ProviderSettings
from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.host.calls import Host
from support.in_process_engine import (
    TYPE_PREFIX,
    CheckFailedError,
    Goal,
    Resource,
    Run,
    Step,
    demand_convergence,
)
from support.outside import DEFAULT_SIZES
from support.preview_json import describe_message, describe_step, write_preview
from support.stack import assert_state_agrees, changed_inputs, codes_in, name_in, program_text

# Unlike support.stack's, this is not a dynamic resource: on Python 3.15, dill cannot pickle a class in a program.
DEPENDANT = """\
def dependant(name, value):
    "Its `result` is `value`, and unknown until it has been created."
    return pulumi.CustomResource("test:index:Dependant", name, {"value": value, "result": None})

"""


@dataclass
class Outcome:
    """What one command planned and showed. Everything is keyed by resource name."""

    operations: dict = field(default_factory=dict)
    """Without the resources that stay the same."""
    old_inputs: dict = field(default_factory=dict)
    inputs: dict = field(default_factory=dict)
    messages: dict = field(default_factory=dict)
    """The list of warnings and notices of each resource that has any."""
    error: str = ""
    stdout: str = ""
    """For a preview, what `pulumi preview --json --show-sames` would print."""

    @property
    def output(self):
        return "\n".join([*(text for texts in self.messages.values() for text in texts), self.error])

    @property
    def codes(self):
        return codes_in(self.output)

    @property
    def error_code(self):
        """The code of the first refusal. Those of the problems that it lists are in `codes`."""
        return self.refusals.partition("]")[0].removeprefix("[")

    @property
    def refusals(self):
        """The error, after the refusals that a preview has shown on its way, each with its resource's name."""
        shown = [
            f"{text} ({name})" for name, texts in self.messages.items() for text in texts if "[would-fail]" in text
        ]
        return "\n".join([*shown, self.error]) if self.error else ""

    def changes(self, name):
        return changed_inputs(self.old_inputs[name], self.inputs[name])


class InProcessStack:
    """The commands take environment variables as keywords, and stop at the first error, as the engine does."""

    def __init__(self, arm, workspace=seed.WORKSPACE, name="sandbox", prefix="", size=DEFAULT_SIZES[0]):
        self.arm = arm
        self.workspace = workspace
        self.prefix = prefix
        self.size = size
        self.name = name
        self.config = {}
        self.resources = {}
        """Each Resource of this provider, by name."""
        self.registrations = {}
        """How the program last registered each resource that the stack has, components included, by name."""
        self.program = ""

    def write(self, *parts):
        """Set the program. It can use the names in support.stack.HEADER."""
        self.program = program_text(parts, self.workspace, self.prefix, self.size)
        return self

    def preview(self, fails=False, **variables):
        """With `fails=None`, this command and the others may succeed or fail."""
        return _Command(self, variables, preview=True).run(_Command.run_program, fails)

    def up(self, fails=False, converge=True, **variables):
        """Deploy the program. After a success, demand an empty preview, with and without a refresh."""
        command = _Command(self, variables)
        outcome = command.run(_Command.run_program, fails)
        if converge and not outcome.error:
            demand_convergence(lambda: self.new_host(lambda *message: None, {}), self.resources, command.goals)
        return outcome

    def refresh(self, fails=False, **variables):
        return _Command(self, variables).run(lambda command: command.engine.refresh(), fails)

    def destroy(self, fails=False, **variables):
        return _Command(self, variables).run(_Command.finish, fails)

    def assert_agrees_with(self, outside):
        assert_state_agrees([each.outputs for each in self.resources.values() if each.exists], outside)

    def new_host(self, log, variables):
        return Host(self.config.get, self.arm, log, variables)


class _Registration(NamedTuple):
    urn: str
    type: str
    parent: str
    custom: bool
    dependencies: list
    property_dependencies: dict
    delete_before_replace: bool


class _Command(MockMonitor, pulumi.runtime.Mocks):
    """One command. It is the program's monitor and log, and passes each registration on to the engine."""

    def __init__(self, stack, variables, preview=False):
        super().__init__(self)
        self.stack = stack
        self.preview = preview
        self.engine = Run(stack.new_host(self._log, variables), stack.resources.values(), preview)
        self.outcome = Outcome()
        self.goals = {}
        self._declared = {}
        self._steps = []
        self._messages = []
        self._failure = None
        self._request = None

    def run(self, carry_out, fails):
        outcome = self.outcome
        try:
            carry_out(self)
        except (AmlComputeError, pulumi.RunError) as error:
            outcome.error = str(error)
            self._messages.append(self._describe_error(error))
        finally:
            self.stack.resources = {name: each for name, each in self.stack.resources.items() if each.outputs}
        if self.preview:
            outcome.stdout = write_preview(self.stack.config, self._steps, self._messages)
        assert fails is None or bool(outcome.error) == fails, outcome.output
        assert "Traceback" not in outcome.output, outcome.output
        return outcome

    def run_program(self):
        try:
            asyncio.run(self._serve_program())
        except Exception:
            # A resource that failed has no outputs, which can make the program fail too.
            if not self._failure:
                raise
        finally:
            # Pulumi keeps a failed program's unfinished work in a global.
            settings.SETTINGS.outputs.clear()
            settings.SETTINGS.rpc_manager.clear()
        if self._failure:
            raise self._failure

    def SignalAndWaitForShutdown(self, request):
        """The program has registered everything, so the engine goes on to the removals."""
        if not self._failure:
            self.finish()

    def finish(self):
        for name, registration in self.stack.registrations.items():
            resource = self.stack.resources.get(name) if registration.custom else Resource()
            if resource and name not in self._declared:
                self._steps.append(describe_step(registration, Step("delete", resource)))
        self.outcome.operations |= dict.fromkeys(self.stack.resources.keys() - self._declared.keys(), "delete")
        self.engine.finish()
        if not self.preview:
            self.stack.registrations = self._declared

    async def _serve_program(self):
        # The SDK calls the monitor from this pool. With one thread, the order of the steps is always the same.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(1))
        pulumi.runtime.set_mocks(self, project="test", stack=self.stack.name, preview=self.preview, monitor=self)
        settings.SETTINGS.engine = self
        await pulumi.runtime.stack.run_pulumi_func(self._execute_program)

    def _execute_program(self):
        try:
            exec(self.stack.program, {"__name__": "__main__"})
        except Exception as error:
            # The SDK goes on to send the resources that were declared before the error.
            self._failure = error
            raise

    def Log(self, request):
        if request.severity in (engine_pb2.INFO, engine_pb2.WARNING):
            self._log(request.urn, engine_pb2.LogSeverity.Name(request.severity).lower(), request.message)

    def RegisterResource(self, request):
        if not self._failure:
            self._request = self._read_request(request)
            if not request.custom:
                self._register_component(request.name)
        return super().RegisterResource(request)

    def new_resource(self, args):
        """Return the id and the outputs that the program gets."""
        if self._failure or not args.custom:
            return None, {}
        if not args.typ.startswith(TYPE_PREFIX):
            # Any other resource is a `dependant`, which a preview always shows as new.
            return (None, {}) if self.preview else (args.name, {"result": args.inputs["value"]})
        try:
            return self._register(args.name, args.inputs)
        except Exception as error:
            self._failure = error
            return None, {}

    def call(self, args):
        found = MockAzureNative().look_up(args.token, args.args, ProviderSettings(seed.SUBSCRIPTION, None))
        if found is None:
            raise NotImplementedError(f"{args.token} needs the real engine")
        return found

    def _read_request(self, request):
        by_property = {name: sorted(each.urns) for name, each in request.propertyDependencies.items()}
        return _Registration(
            self.make_urn(request.parent, request.type, request.name),
            request.type,
            request.parent,
            request.custom,
            sorted(request.dependencies),
            by_property,
            request.deleteBeforeReplace,
        )

    def make_urn(self, parent, type_, name):
        """Unlike the mock monitor's, the engine's URN has the types of all the parents except the stack."""
        types = [parent.split("::")[2]] if parent and "::pulumi:pulumi:Stack::" not in parent else []
        return f"urn:pulumi:{self.stack.name}::test::{'$'.join([*types, type_])}::{name}"

    def _register_component(self, name):
        key = f"{self._request.type}::{name}"
        operation = "same" if key in self.stack.registrations else "create"
        self._record(key, Step(operation, Resource()))

    def _register(self, name, given):
        arguments = {key: value for key, value in given.items() if key != "__provider"}
        self.goals[name] = Goal(arguments, self._request.delete_before_replace)
        resource = self.stack.resources.setdefault(name, Resource())
        step = self.engine.register(resource, self.goals[name])
        self._record(name, step)
        self.outcome.old_inputs[name] = step.old.inputs or {}
        self.outcome.inputs[name] = step.inputs
        if step.operation != "same":
            self.outcome.operations[name] = step.operation
        if self.preview and step.operation != "same":
            # A dynamic provider has no preview, so the engine echoes the inputs.
            return (resource.id if step.operation == "update" else None), step.inputs
        return resource.id, resource.outputs

    def _record(self, key, step):
        self._steps.append(describe_step(self._request, step, self.stack.registrations.get(key)))
        self._declared[key] = self._request
        if not self.preview:
            self.stack.registrations[key] = self._request

    def _log(self, urn, level, text):
        if level != "progress":
            self.outcome.messages.setdefault(name_in(urn), []).append(text)
            self._messages.append(describe_message(urn, level, text))

    def _describe_error(self, error):
        if isinstance(error, pulumi.RunError) or error is not self._failure:
            return describe_message("", "error", str(error))
        request = self._request
        if isinstance(error, CheckFailedError):
            text = f"{request.type} resource '{name_in(request.urn)}' has a problem: {error}"
        else:
            text = f"Exception calling application: {error}"
        return describe_message(request.urn, "error", text)
