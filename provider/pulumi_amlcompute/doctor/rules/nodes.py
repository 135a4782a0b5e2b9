"""Rules about getting nodes: the preflight's, asked of a compute that exists, and the caller's rights."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

from ...model.azure.roles import allows
from ...model.diagnostics import Diagnostic
from ...preflight.context import RuleContext
from ...preflight.evaluation import require
from ...preflight.facts import Unavailable
from ...preflight.rules import network, quota, sizes
from ..commands import command
from ..facts import Examination

_SUBNET_ACTIONS = {
    "read": "Microsoft.Network/virtualNetworks/subnets/read",
    "join": "Microsoft.Network/virtualNetworks/subnets/join/action",
}


@dataclass(frozen=True)
class NodeRules:
    seen: Examination
    today: date

    @property
    def _as_it_is(self) -> RuleContext:
        return RuleContext(self.seen.footprint, self.seen.facts, self.today, creates=False, old=self.seen.footprint)

    @property
    def _as_if_new(self) -> RuleContext:
        """Each scaling from zero makes new machines, which meet what a new compute would."""
        return replace(self._as_it_is, creates=True)

    def size(self) -> Iterator[Diagnostic]:
        case = self._as_if_new
        retired = [each for each in sizes.size_lifetime(case) if each.code == "size-retired"]
        for finding in retired or sizes.size_offered(case):
            fix = f"Change vm_size, which replaces the compute. {finding.remedy}"
            yield replace(finding, remedy=fix)

    def quota(self) -> Iterator[Diagnostic]:
        case = self._as_it_is
        if require(case.new.max_nodes) == 0:
            yield Diagnostic("error", "no-nodes", "max_nodes is 0.", "Raise max_nodes.")
        one_node = replace(case, new=replace(case.new, max_nodes=1))
        for finding in quota.quota_reach(case):
            if any(quota.quota_reach(one_node)):
                fix = f"{quota.MORE_QUOTA}, free some cores, or change vm_size."
                yield Diagnostic("error", "no-quota", finding.cause, fix)
            else:
                yield finding
        # For a compute that does not grow, these two only say which limit could not be read.
        yield from quota.subscription_quota(case)
        yield from quota.workspace_quota(case)

    def subnet(self) -> Iterator[Diagnostic]:
        subnet_id = require(self.seen.footprint.subnet_id)
        if subnet_id and require(self.seen.facts.subnet) is None:
            require(self.seen.facts.workspace)  # The subnet of a managed network is hidden, and not missing.
            yield Diagnostic(
                "error",
                "subnet-missing",
                f"The subnet {subnet_id} does not exist.",
                "Create it again, or change subnet_id, which replaces the compute.",
            )

    def addresses(self) -> Iterator[Diagnostic]:
        # Computes that together promise more than there is are usual, and no fault.
        return (each for each in network.addresses(self._as_it_is) if each.code == "address-reach")

    def security_group(self) -> Iterator[Diagnostic]:
        return network.security_group(self._as_if_new)

    def subnet_rights(self) -> Iterator[Diagnostic]:
        subnet_id = require(self.seen.footprint.subnet_id)
        if not subnet_id or self.seen.facts.subnet is None:
            return
        held = require(self.seen.subnet_rights)
        if lacking := {verb: action for verb, action in _SUBNET_ACTIONS.items() if not allows(held, action)}:
            subnet = self.seen.facts.subnet
            scope = subnet_id if isinstance(subnet, Unavailable) else subnet.id
            yield Diagnostic(
                "warning",
                "subnet-rights",
                f"This login may not {' or '.join(lacking)} the subnet {scope.rpartition('/')[2]}: it lacks "
                f"{' and '.join(lacking.values())}. It cannot create or replace a compute there.",
                "If this login deploys, have the network's owner run this, with the login's object id:",
                command=command(
                    "az role assignment create --assignee OBJECT_ID", "--role", "Network Contributor", "--scope", scope
                ),
            )

    def locks(self) -> Iterator[Diagnostic]:
        if not self._as_it_is.is_cluster:
            return
        locks = require(self.seen.facts.locks)
        for lock, finding in zip(locks, network.lock_findings(locks), strict=True):
            fix = f"{finding.remedy} Then remove this lock:"
            yield replace(finding, remedy=fix, command=command("az lock delete", "--ids", lock.id))
