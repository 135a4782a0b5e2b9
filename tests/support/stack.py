"""The acceptance harness: a Pulumi project, run by the real CLI.

A command that runs the program takes more than a second of CPU, however many resources it has, mostly to start
Python. So the harness makes its own checks in this process where it can, unless pytest is given `--full`.
"""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from textwrap import dedent
from unittest import mock

import pytest
import yaml

from amlcompute_sandbox.emulator import seed
from amlcompute_sandbox.engine.install import find_engine
from amlcompute_sandbox.isolation import install_plugins_for
from pulumi_amlcompute.arm.client import ArmClient
from pulumi_amlcompute.host.calls import Host
from pulumi_amlcompute.model.planning.omitted_defaults import restore_defaults
from support import checkpoints
from support.in_process_engine import TYPE_PREFIX, Goal, Resource, Run, arguments_behind, demand_convergence
from support.outside import DEFAULT_SIZES
from support.processes import kill_with_descendants
from support.tracebacks import has_traceback

HEADER = """\
import pulumi
from pulumi import ResourceOptions
from pulumi_amlcompute import *
{components}
WORKSPACE = {workspace!r}
PREFIX = {prefix!r}
{seeds}

def cluster(name, **arguments):
    defaults = {{"workspace_id": WORKSPACE, "vm_size": {size!r}}}
    if PREFIX:
        defaults["compute_name"] = PREFIX + name
    return AmlCompute(name, **(defaults | arguments))

"""
_SEEDS = ("GROUP", "MANAGED_WORKSPACE", "STORAGE", "LAKE", "REGISTRY", "IDENTITY", "VNET", "SUBNET")

DEPENDANT = """\
class Immutable(pulumi.dynamic.ResourceProvider):
    "Like a role assignment: any change replaces it."

    def diff(self, _id, olds, news):
        changed = olds.get("value") != news.get("value")
        return pulumi.dynamic.DiffResult(changed, ["value"] if changed else [], delete_before_replace=True)

    def create(self, props):
        import uuid
        return pulumi.dynamic.CreateResult(str(uuid.uuid4()), {**props, "result": props["value"]})

class Dependant(pulumi.dynamic.Resource):
    pass

def dependant(name, value):
    "Its `result` is `value`, and unknown until it has been created."
    return Dependant(Immutable(), name, {"value": value, "result": None})

"""


def name_in(urn):
    return urn.rpartition("::")[2]


def codes_in(text):
    """Return the diagnostic codes, such as `no-quota`, that a text shows in square brackets."""
    return set(re.findall(r"\[([a-z][a-z0-9-]+)\] ", text)) - {"secret"}


def assert_mentions(text, *data):
    """The text gives each of these names or numbers, and not merely as part of a longer one."""
    missing = [each for each in data if not re.search(rf"(?<!\w){re.escape(each)}(?!\w)", text)]
    assert not missing, f"{missing} not in: {text}"


def changed_inputs(old, new):
    """Return the arguments whose values differ, each as (old, new)."""
    old, new = restore_defaults(old), restore_defaults(new)
    shown = {key for key in old.keys() | new.keys() if not key.startswith("__")}
    return {key: (old.get(key), new.get(key)) for key in shown if old.get(key) != new.get(key)}


def assert_state_agrees(all_outputs, outside):
    """Every compute in state is alive and the very one that state means; every other one is someone else's."""
    computes = [outputs for outputs in all_outputs if "created_on" in outputs]
    created_on = {each["compute_name"].removeprefix(outside.prefix): each["created_on"] for each in computes}
    assert outside.names() == set(created_on) | outside.own
    assert created_on == {name: outside.created_on(name) for name in created_on}


def has_passed(session, earlier_failures):
    """Whether the test that is being torn down neither failed nor was interrupted."""
    return session.testsfailed == earlier_failures and session.exitstatus != pytest.ExitCode.INTERRUPTED


def program_text(parts, workspace, prefix, size):
    """Return a program made of HEADER and the parts."""
    seeds = "\n".join(f"{name} = {getattr(seed, name)!r}" for name in _SEEDS)
    body = "\n".join(map(dedent, parts))
    uses_components = re.search("TrainingCluster|ComputeIdentity|ComputeSubnet|PersonalInstance|WorkspaceAccess", body)
    components = "from pulumi_amlcompute_components import *\n" if uses_components else ""
    return HEADER.format(workspace=workspace, prefix=prefix, size=size, seeds=seeds, components=components) + body


def _as_resource(stored):
    return Resource(stored["id"], stored["inputs"], stored["outputs"])


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str

    @property
    def output(self):
        return self.stdout + self.stderr

    @property
    def codes(self):
        return codes_in(self.output)


class Preview(Result):
    @cached_property
    def json(self):
        return json.loads(self.stdout)

    @property
    def steps(self):
        """The steps that change something, by resource name. A replacement appears once."""
        ours = [step for step in self.json.get("steps", ()) if "::pulumi:" not in step["urn"]]
        return {name_in(step["urn"]): step for step in ours if step["op"] in ("create", "update", "replace", "delete")}

    @property
    def operations(self):
        return {name: step["op"] for name, step in self.steps.items()}

    @property
    def messages(self):
        return "\n".join(each["message"] for each in self.json.get("diagnostics", ()))

    def changes(self, name):
        step = self.steps[name]
        return changed_inputs(step["oldState"]["inputs"], step["newState"]["inputs"])


class Stack:
    """A stack in a local backend. Any command fails the test if it prints a traceback."""

    full = False
    """Whether the engine also makes the checks that are otherwise made in this process. Set by `--full`."""

    def __init__(self, folder, environment, workspace=seed.WORKSPACE, name="sandbox", prefix="", size=DEFAULT_SIZES[0]):
        self.folder = Path(folder)
        self.workspace = workspace
        self.prefix = prefix
        self.size = size
        self.environment = {**environment, "PULUMI_STACK": name}
        self._engine_confirmed_no_changes = False
        self.folder.mkdir(parents=True, exist_ok=True)
        if not self._project_file.exists():
            self._project_file.write_text("name: test\nruntime: python\n")
        if not self.checkpoint.exists():
            checkpoints.create_empty_stack(self.checkpoint, self._config_file)

    def write(self, *parts):
        """Set the program. It can use the names in HEADER."""
        if self._project["runtime"] == "yaml":
            self._project_file.write_text(yaml.safe_dump({"name": self._project["name"], "runtime": "python"}))
        (self.folder / "__main__.py").write_text(program_text(parts, self.workspace, self.prefix, self.size))
        return self

    def write_yaml(self, *parts):
        """Set a YAML program, until `write` sets a Python one.

        A part is YAML text or a mapping, with top-level keys such as `resources`. The parts' entries are merged, and
        can use the variables WORKSPACE, PREFIX, SIZE and the seeded IDs of HEADER.
        """
        seeds = {name: getattr(seed, name) for name in _SEEDS}
        variables = {"WORKSPACE": self.workspace, "PREFIX": self.prefix, "SIZE": self.size, **seeds}
        project = {"name": self._project["name"], "runtime": "yaml", "variables": variables}
        for part in parts:
            sections = yaml.safe_load(dedent(part)) if isinstance(part, str) else part
            for section, entries in sections.items():
                project[section] = project.get(section, {}) | entries
        self._project_file.write_text(yaml.safe_dump(project, sort_keys=False))
        install_plugins_for(self._project_file, Path(self.environment["PULUMI_HOME"]).parent, find_engine(print), print)
        return self

    def start(self, *arguments, **variables):
        # Python would run the old program after an edit in the same second that keeps the file's size.
        shutil.rmtree(self.folder / "__pycache__", ignore_errors=True)
        return subprocess.Popen(
            ["pulumi", "--non-interactive", "--color=never", *arguments],
            cwd=self.folder,
            env={**self.environment, **variables},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *arguments, fails=False, **variables):
        process = self.start(*arguments, **variables)
        try:
            stdout, stderr = process.communicate()
        finally:
            # After Ctrl-C, an engine that ran on could create a compute once the clean-up has passed.
            if process.poll() is None:
                kill_with_descendants(process.pid)
        result = Result(process.returncode, stdout, stderr)
        assert (result.status != 0) == fails, result.output
        assert not has_traceback(result.output), result.output
        return result

    def preview(self, *arguments, fails=False, **variables):
        return Preview(**vars(self.run("preview", "--json", *arguments, fails=fails, **variables)))

    def up(self, *arguments, **variables):
        """Like `deploy`, and the first time the engine also previews the program, with a refresh, as unchanged."""
        result = self.deploy(*arguments, **variables)
        if not self._engine_confirmed_no_changes:
            self.run("preview", "--diff", "--expect-no-changes", "--refresh")
            self._engine_confirmed_no_changes = True
        return result

    def deploy(self, *arguments, **variables):
        """Run `pulumi up`, then demand that the provider plans no change, with and without a refresh."""
        result = self.run("up", "--yes", "--skip-preview", *arguments, **variables)
        self.demand_no_changes_in_process()
        if self.full:
            self.demand_no_changes()
        return result

    def demand_no_changes(self):
        """Demand an empty preview from the engine, with and without a refresh."""
        self.run("preview", "--diff", "--expect-no-changes")
        self.run("preview", "--diff", "--expect-no-changes", "--refresh")
        self._engine_confirmed_no_changes = True

    def demand_no_changes_in_process(self):
        """Demand the same of the provider alone, for the program that was last deployed."""
        stored = self._provider_states(unless=["external"])
        goals = {
            urn: Goal(arguments_behind(each["inputs"]), ignore_changes=each.get("ignoreChanges", ()))
            for urn, each in stored.items()
        }
        with self._in_process() as new_host:
            demand_convergence(new_host, {urn: _as_resource(each) for urn, each in stored.items()}, goals)

    def edit_state(self, change):
        """Call `change` on the stored inputs, and on the stored outputs, of each of this provider's resources."""
        stored = json.loads(self.checkpoint.read_text())
        for resource in stored["checkpoint"]["latest"]["resources"]:
            if resource["type"].startswith(TYPE_PREFIX):
                change(resource["inputs"])
                change(resource["outputs"])
        self.checkpoint.write_text(json.dumps(stored))

    def failing_up(self, *arguments, **variables):
        return self.run("up", "--yes", "--skip-preview", *arguments, fails=True, **variables).output

    def refresh(self, *arguments, **options):
        return self.run("refresh", "--yes", "--skip-preview", *arguments, **options).output

    def destroy(self, *arguments, **options):
        return self.run("destroy", "--yes", "--skip-preview", *arguments, **options).output

    def tear_down(self):
        """Have the provider delete what a destroy would ask it to. The stack cannot be used afterwards."""
        if self.full and self.resources:
            if any(each.get("protect") for each in self.resources.values()):
                self.run("state", "unprotect", "--all", "--yes")
            self.destroy()
        stored = self._provider_states(unless=["external", "retainOnDelete", "pendingReplacement"])
        with self._in_process() as new_host:
            Run(new_host(), map(_as_resource, stored.values())).destroy()

    def kill(self, *arguments, when):
        """Start a command, and SIGKILL it and its plugins as soon as `when()` holds."""
        with self.start(*arguments, "--yes", "--skip-preview") as process:
            while not when():
                assert process.poll() is None, process.communicate()
                time.sleep(0.01)
            kill_with_descendants(process.pid)
        self.run("cancel", "--yes")

    @property
    def checkpoint(self):
        backend = Path(self.environment["PULUMI_BACKEND_URL"].removeprefix("file://"))
        return backend / ".pulumi" / "stacks" / self._project["name"] / f"{self.environment['PULUMI_STACK']}.json"

    @property
    def resources(self):
        """The resources in state by name, without the stack and the providers."""
        stored = checkpoints.read_resources(self.checkpoint)
        return {name_in(each["urn"]): each for each in stored if not each["type"].startswith("pulumi:")}

    def outputs(self, name):
        return self.resources[name]["outputs"]

    def urn(self, name):
        return self.resources[name]["urn"]

    def exports(self):
        """Return the stack's outputs, with secrets shown."""
        (root,) = (each for each in self._decrypted_resources() if each["type"] == "pulumi:pulumi:Stack")
        return root.get("outputs", {})

    def assert_agrees_with(self, outside):
        managed = [each for each in self.resources.values() if not each.get("external")]
        assert_state_agrees([each.get("outputs", {}) for each in managed], outside)

    @property
    def _project_file(self):
        return self.folder / "Pulumi.yaml"

    @property
    def _project(self):
        return yaml.safe_load(self._project_file.read_text())

    @property
    def _config_file(self):
        return self.folder / f"Pulumi.{self.environment['PULUMI_STACK']}.yaml"

    def _decrypted_resources(self):
        return checkpoints.read_decrypted_resources(self.checkpoint, self.environment["PULUMI_CONFIG_PASSPHRASE"])

    def _provider_states(self, unless):
        """Return the state of this provider's resources by URN, except those that have one of these flags."""
        return {
            each["urn"]: each
            for each in self._decrypted_resources()
            if each["type"].startswith(TYPE_PREFIX) and not any(map(each.get, unless))
        }

    @contextmanager
    def _in_process(self):
        """Yield a function that returns the Host for one command, with this stack's config and login."""
        config = yaml.safe_load(self._config_file.read_text()).get("config", {})
        # The login and the transport read the process's own variables.
        with mock.patch.dict(os.environ, self.environment, clear=True):
            yield lambda: Host(config.get, ArmClient.logged_in(config.get), lambda *message: None, self.environment)
