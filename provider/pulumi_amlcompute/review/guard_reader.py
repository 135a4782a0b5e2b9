"""Reads the facts that the guard needs, and reads them again for as long as the guard says to wait."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..arm.clients import Clients
from ..arm.deadline import Deadline, TimedOut
from ..arm.partial_lists import FRESH_SECONDS, RETRY_SECONDS
from ..model.azure.computes import IN_PROGRESS, LiveCompute
from ..model.ids import ArmId
from ..model.schema.kinds import spec_for_compute_type
from ..model.settings import Settings
from .guard import Decision, GuardFacts, Loss, decide

_RETRY_GROWTH = 4
"""After a transient failure, the next reading retries each request this many times as long."""


@dataclass(frozen=True)
class GuardReader:
    """Reads for one step on one compute."""

    azure: Clients
    compute: ArmId
    step: GuardFacts
    """What the step takes away. The facts from Azure are added to this."""

    def read(
        self, live: LiveCompute, deadline: Deadline, max_age: float = math.inf, retry_seconds: float = RETRY_SECONDS
    ) -> GuardFacts:
        """Read once. What could not be read is among the facts. A list up to `max_age` seconds old may be used."""
        if self.step.loss is Loss.NODES:
            jobs = self.azure.jobs.jobs_on_nodes(self.compute, live, deadline, retry_seconds)
        else:
            jobs = self.azure.jobs.jobs_on(self.compute, live, deadline, max(max_age, FRESH_SECONDS), retry_seconds)
        uses = None
        if self.step.loss is Loss.REMOVAL:
            # While there are jobs the step does not go ahead, so a wait for them need not read the lists at each poll.
            uses = self.azure.uses.uses_of(self.compute, deadline, math.inf if jobs else max_age, retry_seconds)
            if max_age < math.inf and any(use.blocks_deletion for use in uses.found):
                # If the lists were read before this step began, the same run may have changed a schedule since.
                uses = self.azure.uses.uses_of(self.compute, deadline, deadline.elapsed, retry_seconds)
        spec = spec_for_compute_type(live.compute_type)
        return replace(
            self.step,
            jobs=jobs,
            uses=uses,
            has_disk=bool(spec and not spec.can_be_recreated),
            is_being_written=bool(spec and spec.supports_put_update) and live.provisioning_state in IN_PROGRESS,
        )

    def wait_for_decision(
        self, read_compute: Callable[[], LiveCompute | None], settings: Settings, deadline: Deadline, hint: str = ""
    ) -> Decision:
        """Return the decision to proceed or to refuse. Raise TimedOut if jobs or an operation outlast the deadline.

        `read_compute` returns None if there is nothing left to guard. `hint` is added to the progress messages.
        """
        is_forced = settings.when_busy_for(self.step.name) == "force"
        max_age: float = FRESH_SECONDS
        retry_seconds: float = RETRY_SECONDS
        is_second_reading = False
        while live := read_compute():
            began = deadline.elapsed
            facts = self.read(live, deadline, max_age, retry_seconds)
            decision = decide(facts, settings)
            if decision.action == "wait":
                activity = f"waiting for {decision.waiting_for}"
                seconds = deadline.poll_interval() * 2
                try:
                    deadline.pause_before_read(seconds, activity, "The compute was left as it is.", hint)
                except TimedOut:
                    if not decision.reasons_to_refuse:
                        raise
                    return replace(decision, action="refuse")
                max_age = 0
                is_second_reading = False
                if facts.has_transient_failure:
                    retry_seconds *= _RETRY_GROWTH
                continue
            was_slow = deadline.elapsed - began > FRESH_SECONDS
            if decision.action == "refuse" or is_forced or is_second_reading or not was_slow:
                return decision
            # A job may have started while a list was being read. Lists that are always slow are read only twice.
            is_second_reading = True
        return Decision("proceed")
