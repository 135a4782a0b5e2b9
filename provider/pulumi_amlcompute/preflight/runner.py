"""The preflight rules, and what they must remember from one compute to the next."""

from collections.abc import Callable, Iterable
from datetime import date

from ..model.diagnostics import Diagnostic
from .context import RuleContext
from .evaluation import run_rules
from .facts import ComputeDemand, Facts
from .rules import cost, network, quota, sizes

RULES: dict[str, Callable[[RuleContext], Iterable[Diagnostic]]] = {
    "the size": sizes.size_offered,
    "its retirement": sizes.size_lifetime,
    "quota": quota.subscription_quota,
    "the workspace's quota": quota.workspace_quota,
    "room to scale": quota.quota_reach,
    "shared quota": quota.combined_quota,
    "a free slot": quota.compute_slot,
    "the managed network": network.managed_network,
    "the subnet": network.subnet_usable,
    "private access": network.private_access,
    "free addresses": network.addresses,
    "the security group": network.security_group,
    "SSH": network.open_ssh,
    "locks": network.scaling_locks,
    "the cost of idle nodes": cost.idle_cost,
}

PREFLIGHT_CODES = frozenset(
    [
        "address-reach",
        "addresses-shared",
        "idle-cost",
        "lock",
        "no-private-endpoint",
        "no-quota",
        "no-slot",
        "no-subnet",
        "not-checked",
        "quota-reach",
        "quota-shared",
        "region-on-managed-network",
        "security-group",
        "size-not-offered",
        "size-retired",
        "size-retiring",
        "ssh-open",
        "subnet-delegated",
        "subnet-missing",
        "subnet-on-managed-network",
        "subnet-policies",
        "subnet-region",
        "workspace-quota",
    ]
)
"""Every code that these rules can give."""


def run_preflight_rules(case: RuleContext) -> list[Diagnostic]:
    return run_rules(RULES, case)


class PlannedComputes:
    """The computes of one run, and what has been said about them."""

    def __init__(self) -> None:
        self.planned: dict[str, ComputeDemand | None] = {}
        """By key. None: the run deletes it."""
        self._added: dict[tuple[object, ...], set[str]] = {}
        self._said: set[object] = set()

    def case(
        self,
        new: ComputeDemand,
        old: ComputeDemand | None,
        creates: bool,
        facts: Facts,
        today: date,
        follows: bool = False,
    ) -> RuleContext:
        """Enter a compute that is created, replaced or grown, and return the question for the rules."""
        added = self._added.setdefault((*str(new.workspace_id).split("/")[:3], new.location), set())
        earlier = len(added) - (new.key in added)
        if creates and (old is None or old.location != new.location):
            added.add(new.key)
        if old:
            self.planned.setdefault(old.key, None)
        self.planned[new.key] = new
        return RuleContext(new, facts, today, creates, old, self.planned, earlier, follows)

    def take_unreported(self, compute: ComputeDemand, findings: Iterable[Diagnostic]) -> list[Diagnostic]:
        """Return the findings that are news, and count them as said."""
        news = {each.group or (compute.key, each): each for each in findings}
        fresh = [finding for key, finding in news.items() if key not in self._said]
        self._said.update(news)
        return fresh
