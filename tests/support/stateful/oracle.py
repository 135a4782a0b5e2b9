"""Judges each command by what it did to the emulator, to state, and what it told the user.

The oracle calls none of the provider's code. It tells computes apart by the time of their creation.
"""

import copy
import re
from dataclasses import dataclass, field

from amlcompute_sandbox.emulator.messages import format_timestamp
from support.outside import POSTS_THAT_READ
from support.stateful.commands import INSTANCE, Command

OWNER_TAG = "amlcompute-owner"
_LOST_RESPONSES = ("504-after", "drop-after", "not-json")
_COMPUTE_PATH = re.compile(r"/subscriptions/.*/computes/[^/]+", re.IGNORECASE)


class Violation(AssertionError):
    def __init__(self, rule, detail):
        super().__init__(f"{rule}: {detail}")
        self.rule = rule


def is_write(request):
    return request.method != "GET" and not request.path.endswith(POSTS_THAT_READ)


def _is_running_jobs(record):
    return any(node["nodeState"] == "running" for node in record["nodes"])


def _is_busy(record):
    return _is_running_jobs(record) or bool(record["runs"])


def _identity_type(holder):
    return (holder.get("identity") or {}).get("type", "None")


def _writable_values(record):
    settings = record["settings"]
    scale = settings.get("scaleSettings", {}).get("maxNodeCount")
    return record["tags"], _identity_type(record), scale, settings.get("idleTimeBeforeShutdown")


@dataclass
class _Run:
    """What the oracle remembers during one command."""

    command: Command
    before: dict
    """A copy of each compute's record at the start."""
    in_state: set
    current: float | None
    """The compute in state that is not just waiting to be deleted."""
    saved_programs: int
    made_by_others: set = field(default_factory=set)
    raced: set = field(default_factory=set)
    """Those made by others between the provider's read and its PUT."""
    violations: list = field(default_factory=list)


class Oracle:
    def __init__(self, bench, driver):
        self.azure = bench.azure
        self.world = bench.world
        self.driver = driver
        self.made_by_others = set()
        self.taken = set()
        """The computes that another stack has taken over."""
        self.resized = set()
        self.deployed = None
        """The last program whose inputs Pulumi saved."""
        self._run = None
        handle = self.azure.handle

        def watched(request):
            if is_write(request):
                self._judge_write(request)
            return handle(request)

        self.azure.handle = watched

    def note_made_by_another(self, record, is_race):
        self.made_by_others.add(record["created"])
        if self._run:
            self._run.made_by_others.add(record["created"])
        if is_race:
            self._run.raced.add(record["created"])

    def live(self):
        self.azure.advance()
        return {record["created"]: record for record in self.world.computes.values()}

    def current(self):
        """Return the live compute that state holds as the resource, or None."""
        outputs = [] if self.driver.pending_replacement else [self.driver.outputs]
        return next(iter(self._named_by(outputs)), None)

    def _in_state(self):
        return self._named_by(self.driver.pending_deletes) | {self.current()} - {None}

    def _named_by(self, all_outputs):
        times = {outputs["created_on"] for outputs in all_outputs if outputs}
        return {created for created in self.live() if format_timestamp(created) in times}

    def begin(self, command):
        self.azure.requests.clear()
        self.driver.messages.clear()
        before = copy.deepcopy(self.live())
        self._run = _Run(command, before, self._in_state(), self.current(), self.driver.saved_programs)

    def _demand(self, holds, rule, record):
        if not holds:
            self._run.violations.append(Violation(rule, f"{record['name']!r}, which is {record['state']}"))

    def _may_disturb_jobs(self, record):
        return self._run.command.forces(record["name"]) or not _is_busy(record)

    def _may_lose_access(self, record):
        """Access is checked once, before the engine revokes anything, so a job that starts later is not protected."""
        before = self._run.before.get(record["created"])
        return not before or not _is_busy(before) or self._may_disturb_jobs(record)

    def _judge_write(self, request):
        run = self._run
        self.azure.advance()
        path = _COMPUTE_PATH.match(request.path)
        record = path and self.world.computes.get(path[0].lower())
        if run.command.verb in ("preview", "refresh"):
            run.violations.append(Violation("a preview or a refresh writes nothing", request.path))
        if not record or record["state"] == "Deleting":
            return
        self._demand(record["created"] not in self.taken, "another stack's compute is not written", record)
        if request.method == "DELETE":
            self._judge_delete(record)
        elif record["created"] not in run.raced:
            self._judge_update(record, request)

    def _judge_update(self, record, request):
        run = self._run
        is_foreign = record["created"] in self.made_by_others - run.in_state
        self._demand(not is_foreign or run.command.program.adopt, "no one else's compute is overwritten", record)
        if request.path.endswith("/resize"):
            self._demand(self._may_disturb_jobs(record), "no busy instance is resized unasked", record)
            self._demand(run.command.program.size != self.deployed.size, "only a new size resizes an instance", record)
        if request.method == "PUT" and _identity_type(record) not in ("None", _identity_type(request.body)):
            self._demand(self._may_lose_access(record), "a busy compute keeps its identity", record)

    def _judge_delete(self, record):
        run = self._run
        command = run.command
        created = record["created"]
        if created in run.in_state:
            is_asked_for = self._is_delete_asked_for(record)
        else:
            self._demand(created not in self.made_by_others, "no one else's compute is deleted", record)
            is_asked_for = False
        if record["type"] == INSTANCE:
            self._demand(is_asked_for, "no disk is erased unasked", record)
        else:
            is_expendable = record["state"] == "Failed" or created not in run.before
            was_failed = run.before.get(created, {}).get("state") == "Failed"
            self._demand(is_asked_for or is_expendable or was_failed, "no healthy cluster is deleted unasked", record)
        self._demand(self._may_disturb_jobs(record), "no busy compute is deleted unasked", record)
        name_goes_away = command.verb == "destroy" or command.program.name != record["name"]
        if name_goes_away and self._is_scheduled(record):
            self._demand(command.forces(record["name"]), "no scheduled compute is removed unasked", record)

    def _is_delete_asked_for(self, record):
        run = self._run
        program = run.command.program
        was_being_deleted = run.before[record["created"]]["state"] == "Deleting"
        if run.command.verb == "destroy" or program.name != record["name"] or was_being_deleted:
            return True
        if record["created"] != run.current:
            return False
        has_new_size = program.size != self.deployed.size and program.size.upper() != record["settings"]["vmSize"]
        return run.command.replace or (has_new_size and record["type"] != INSTANCE)

    def _is_scheduled(self, record):
        schedules = [each["properties"] for key, each in self.world.resources.items() if "/schedules/" in key]
        return any(
            each["isEnabled"] and each["action"]["jobDefinition"]["settings"]["default_compute"] == record["id"]
            for each in schedules
        )

    def end(self, operation, error, was_killed):
        """Raise a Violation if the command broke a promise. `error` is the text of its error, or empty."""
        run = self._run
        live = self.live()
        in_state = self._in_state()
        is_saved = self.driver.saved_programs > run.saved_programs
        if was_killed or self._lost_a_response_to_put() or OWNER_TAG in error:
            # The PUT has put our owner tag on it. The run could not notice that, or said that it could not undo it.
            self.made_by_others -= run.raced
        for created, record in live.items():
            if created in in_state - run.in_state:
                is_foreign = created in self.made_by_others and not run.command.program.adopt
                self._demand(not is_foreign and created not in self.taken, "no one else's compute enters state", record)
            elif created in run.in_state - in_state:
                self._demand("left-in-place" in self.driver.codes, "no live compute drops from state silently", record)
            if not was_killed and created not in self.taken and not (is_saved and created in in_state):
                self._judge_what_is_left(record, error)
        if is_saved:
            self._judge_grants(live)
            self.deployed = run.command.program
        has_created = run.command.verb == "up" and operation in ("create", "replace")
        if has_created and self.current() is None and not run.made_by_others:
            run.violations.append(Violation("what `up` created exists", operation))
        if run.violations:
            raise run.violations[0]

    def _lost_a_response_to_put(self):
        return any(request.method == "PUT" and request.fault in _LOST_RESPONSES for request in self.azure.requests)

    def _judge_what_is_left(self, record, error):
        run = self._run
        before = run.before.get(record["created"])
        if before is None and record["created"] not in run.made_by_others:
            # Every error has the resource's name in it, so the proof is the command that removes the compute.
            is_named = re.search(rf"az ml compute delete [^`]*--name {record['name']}\b", error)
            self._demand(is_named, "what a run leaves outside state is named in its error", record)
        elif record["created"] == run.current and _writable_values(before) != _writable_values(record):
            self._demand("pulumi refresh" in error, "a half-applied update is named in its error", record)

    def _judge_grants(self, live):
        run = self._run
        # With --replace the engine shows the provider no old inputs, and so no old grants.
        if run.current in live.keys() - self.taken and not run.command.replace:
            program = run.command.program
            kept = program.permissions if program.identity == self.deployed.identity else set()
            if self.deployed.permissions - kept:
                record = live[run.current]
                is_allowed = record["state"] == "Deleting" or self._may_lose_access(record)
                self._demand(is_allowed, "a busy compute keeps its grants", record)
