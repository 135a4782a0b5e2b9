"""The one guard: decides whether a compute may be deleted, stopped or shrunk, or lose access, now.

This is pure. `guard_reader.py` reads the facts for `pulumi up`, the client and the report, so all reach one decision.
"""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal

from ..arm.jobs import ActiveJobs
from ..model.azure.uses import ComputeUses
from ..model.diagnostics import JOBS_RUNNING, AmlComputeError, Diagnostic, join_with_and
from ..model.planning.plan import Difference
from ..model.settings import Settings

JOBS_NOT_CHECKED = "jobs-not-checked"
USES_NOT_CHECKED = "uses-not-checked"
QUEUE_NOT_CHECKED = "queue-not-checked"


class Loss(Enum):
    """What a step takes away."""

    REMOVAL = auto()
    """The compute is deleted, and no new one gets its name."""
    REPLACEMENT = auto()
    """The compute is deleted, and a new one gets its name."""
    CLEAN_UP = auto()
    """The compute is deleted after a failed create, in a step that Pulumi does not show as a delete."""
    ACCESS = auto()
    """The compute stays, and loses an identity or a role assignment."""
    NODES = auto()
    """The cluster stays, and its `max_nodes` is lowered."""
    STOP = auto()
    """The client stops or restarts the instance."""
    RESTART = auto()
    """A resize restarts the instance."""


@dataclass(frozen=True)
class GuardFacts:
    name: str
    """The compute's name."""
    loss: Loss
    jobs: ActiveJobs = field(default_factory=ActiveJobs)
    uses: ComputeUses | None = None
    """What names the compute. This is read only for a removal."""
    is_deleted_last: bool = False
    """Whether this is an old compute that is deleted only after its replacement has been created."""
    is_renamed: bool = False
    """Whether the compute is deleted before its replacement, which is known to have another name, is created."""
    is_tentative: bool = False
    """Whether a use may not block the delete after all: the run changes other things first, or the name may stay."""
    is_skipped: bool = False
    """Whether the engine lets the compute go without asking the guard, as it does for the option `deleted_with`."""
    has_disk: bool = False
    is_being_written: bool = False
    """Whether an operation is in progress. Azure then returns no node counts, so jobs could be missed."""
    lost_access: tuple[str, ...] = ()
    """A phrase for each identity or role assignment that the compute loses."""
    busy_sharers: tuple[str, ...] = ()
    """The names of the other computes that have jobs and would lose the same role."""
    max_nodes: int = 0
    """For a loss of nodes, the new maximum."""

    def when_busy(self, settings: Settings) -> str:
        return "force" if self.is_skipped else settings.when_busy_for(self.name)

    @property
    def endangers_jobs(self) -> bool:
        if self.loss is Loss.NODES:
            return self.jobs.needed_nodes > self.max_nodes
        return bool(self.jobs)

    @property
    def has_transient_failure(self) -> bool:
        """Whether something could not be read that a later attempt may read."""
        shortfall = self.jobs.shortfall
        if shortfall and not shortfall.is_permanent:
            return True
        return bool(self.uses and self.uses.unread and not self.uses.is_refused)


@dataclass(frozen=True)
class Decision:
    action: Literal["proceed", "wait", "refuse"]
    diagnostics: tuple[Diagnostic, ...] = ()
    """What to tell the user. A refusal has one error for each reason, as has a wait that will end in a refusal."""
    waiting_for: str = ""

    @property
    def reasons_to_refuse(self) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.severity == "error"]

    @property
    def notices(self) -> list[Diagnostic]:
        return [each for each in self.diagnostics if each.severity != "error"]

    def as_error(self) -> AmlComputeError:
        return AmlComputeError.from_diagnostics(self.reasons_to_refuse)


def lowered_max_nodes(current: object, changes: Iterable[Difference]) -> int | None:
    """Return the new `max_nodes` if the changes lower it below the current one, and otherwise None."""
    new = next((each.new for each in changes if each.name == "max_nodes"), None)
    return new if isinstance(new, int) and isinstance(current, int) and new < current else None


def decide(facts: GuardFacts, settings: Settings, preview: bool = False) -> Decision:
    """Return whether the step may go ahead. A preview only warns of jobs, because they may end before `pulumi up`."""
    if facts.loss is Loss.CLEAN_UP and facts.has_disk:
        cause = f"The instance {facts.name!r} was not deleted, because its disk may hold someone's files."
        return Decision("refuse", (Diagnostic("error", "disk-kept", cause),))
    is_forced = facts.when_busy(settings) == "force"
    judgements = (*_judge_jobs(facts, settings, preview), *_judge_uses(facts, settings, preview))
    diagnostics = (*judgements, *_judge_unread_facts(facts, settings, preview), *_describe_hidden_facts(facts))
    if _has_error(judgements) or (_has_error(diagnostics) and _cannot_be_read(facts)):
        return Decision("refuse", diagnostics)
    if is_forced or preview:
        return Decision("proceed", diagnostics)
    if facts.endangers_jobs:
        return Decision("wait", waiting_for=str(facts.jobs))
    if facts.has_transient_failure:
        return Decision("wait", diagnostics, waiting_for="Azure to say whether the compute is in use")
    if facts.is_being_written:
        return Decision("wait", waiting_for="an operation in progress")
    return Decision("proceed", diagnostics)


def _has_error(diagnostics: tuple[Diagnostic, ...]) -> bool:
    return any(each.severity == "error" for each in diagnostics)


def _cannot_be_read(facts: GuardFacts) -> bool:
    """Return whether something is missing that no later attempt would read."""
    shortfall = facts.jobs.shortfall
    return bool(shortfall and shortfall.is_permanent) or bool(facts.uses and facts.uses.is_refused)


def _judge_jobs(facts: GuardFacts, settings: Settings, preview: bool) -> Iterator[Diagnostic]:
    if not facts.endangers_jobs:
        return
    when_busy = facts.when_busy(settings)
    running = f"The compute {facts.name!r} has {facts.jobs} running or queued."
    harm = "kill them"
    if facts.loss is Loss.ACCESS:
        running += f" This change would take away {join_with_and(facts.lost_access)}."
        if facts.busy_sharers:
            running += f" The jobs on {join_with_and([*map(repr, facts.busy_sharers)])} would lose that access too."
        harm = "take the access away anyway"
    elif facts.loss is Loss.NODES:
        running += f" This change would lower max_nodes to {facts.max_nodes}, and jobs need {facts.jobs.needed_nodes}."
        harm = "lower it anyway, which may kill jobs"
    if preview:
        effect = {"refuse": _describe_refusal(facts), "wait": "wait for them", "force": harm}[when_busy]
        cause = f"{running} If there are still jobs during `pulumi up`, it will {effect}."
        if facts.is_skipped:
            cause += " The provider cannot prevent that, because the option deleted_with is set."
        yield Diagnostic("warning", JOBS_RUNNING, cause)
    elif when_busy == "force":
        consent = "whenBusy is `force`" if settings.when_busy == "force" else "AMLCOMPUTE_FORCE names the compute"
        cause = f"{running} Because {consent}, Pulumi will {harm}."
        yield Diagnostic("warning", "revoking-access" if facts.loss is Loss.ACCESS else "killing-jobs", cause)
    elif when_busy == "refuse":
        remedy = "Let the jobs finish."
        if facts.loss is not Loss.STOP:
            remedy += " To wait for them, set AMLCOMPUTE_WHEN_BUSY or the config key amlcompute:whenBusy to `wait`."
        remedy += f" To {harm}, {_how_to_force(facts, settings)}."
        yield Diagnostic("error", JOBS_RUNNING, f"{running} {_describe_outcome(facts)}", remedy)


def _judge_uses(facts: GuardFacts, settings: Settings, preview: bool) -> Iterator[Diagnostic]:
    found = facts.uses.found if facts.uses else ()
    blocking = [use for use in found if use.blocks_deletion]
    details = tuple(f"{use}. {use.remedy}" for use in blocking)
    if blocking and facts.when_busy(settings) == "force":
        cause = f"The delete goes ahead, so these uses of {facts.name!r} will fail until they name another compute:"
        yield Diagnostic("warning", "deleting-in-use", cause, details=details)
    elif blocking and facts.is_deleted_last and preview:
        cause = f"`pulumi up` will fail to delete the old compute {facts.name!r}, because these still use it:"
        remedy = "Point them at the new compute once it exists. The next `pulumi up` then deletes the old one."
        yield Diagnostic("warning", "old-compute-stays", cause, remedy, details=details)
    elif blocking:
        cause = f"The compute {facts.name!r} cannot be deleted, because these still use it:"
        remedy = f"To delete the compute anyway, {_how_to_force(facts, settings)}."
        if facts.is_renamed:
            remedy += (
                " To rename it safely, set delete_before_replace=False. The new compute is then created first, and you "
                "can move the schedules and endpoints to it."
            )
        yield Diagnostic(
            "warning" if preview and facts.is_tentative else "error", "in-use", cause, remedy, details=details
        )
    for use in found:
        if not use.blocks_deletion:
            yield Diagnostic(
                "warning", "still-named", f"The compute {facts.name!r} is still named in {use}.", use.remedy
            )


def _judge_unread_facts(facts: GuardFacts, settings: Settings, preview: bool) -> Iterator[Diagnostic]:
    """Yield an error for each fact that is missing. A preview or a forced step gets one notice for all computes."""
    missing = []
    if shortfall := facts.jobs.shortfall:
        missing.append((JOBS_NOT_CHECKED, "for running and queued jobs", shortfall.reason))
    if facts.uses and facts.uses.unread:
        missing.append((USES_NOT_CHECKED, "what uses the workspace's computes", join_with_and(facts.uses.unread)))
    remedy = "Try again later."
    if _cannot_be_read(facts):
        remedy = "Give the login the Reader role on the workspace. If the workspace is private, run inside its network."
    for code, what, reason in missing:
        cause = f"Could not check {what}, because {reason}."
        if facts.when_busy(settings) == "force":
            yield Diagnostic("not checked", code, cause, group=cause)
        elif preview:
            cause += f" If `pulumi up` cannot check that either, it will {_describe_refusal(facts)}."
            yield Diagnostic("not checked", code, cause, remedy, group=cause)
        else:
            cause += f" {_describe_outcome(facts)}"
            yield Diagnostic("error", code, cause, f"{remedy} To go ahead unchecked, {_how_to_force(facts, settings)}.")


def _describe_hidden_facts(facts: GuardFacts) -> Iterator[Diagnostic]:
    """Yield notices of what Azure does not show. They do not name the compute, so that a run shows each once."""
    if facts.jobs.queue_error and not facts.jobs.shortfall and not facts.jobs:
        cause = f"Could not check for every kind of queued job, because {facts.jobs.queue_error}."
        yield Diagnostic("not checked", QUEUE_NOT_CHECKED, cause, group=cause)
    if facts.uses and facts.uses.hidden:
        cause = f"Azure does not show which compute is used by {join_with_and(facts.uses.hidden)}."
        remedy = "Check yourself which compute is used, because this warning does not stop the delete."
        yield Diagnostic("info", "uses-hidden", cause, remedy, group=cause)


def _describe_refusal(facts: GuardFacts) -> str:
    return "create the new compute, and fail to delete the old one" if facts.is_deleted_last else "refuse this change"


def _describe_outcome(facts: GuardFacts) -> str:
    outcomes = {
        Loss.ACCESS: "keeps its access",
        Loss.NODES: "keeps its nodes",
        Loss.STOP: "was left running",
        Loss.RESTART: "was not restarted",
    }
    return f"The step was refused, so the compute {outcomes.get(facts.loss, 'was not deleted')}."


def _how_to_force(facts: GuardFacts, settings: Settings) -> str:
    if facts.loss is Loss.STOP:
        return "use --force (force=True)"
    # Without the names that are forced already, the next run would be refused for those.
    names = ",".join([*sorted(settings.force), facts.name, *facts.busy_sharers])
    return f"run once with AMLCOMPUTE_FORCE={shlex.quote(names)}"
