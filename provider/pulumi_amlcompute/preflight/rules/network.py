"""Rules about the subnet, public addresses and locks."""

from collections.abc import Iterable, Iterator

from ...model.azure.network import network_rules
from ...model.diagnostics import Diagnostic, plural
from ..context import RuleContext
from ..evaluation import require
from ..facts import Lock, Subnet, Unavailable
from .security_groups import blocker


def _own_subnet(case: RuleContext) -> Subnet | None:
    """Return the subnet, unless there is none or `subnet_usable` has refused it for the managed network."""
    workspace = case.facts.workspace
    if case.new.subnet_id is None or (not isinstance(workspace, Unavailable) and workspace.managed_network):
        return None
    return require(case.facts.subnet)


def managed_network(case: RuleContext) -> Iterator[Diagnostic]:
    if not case.creates or not (workspace := require(case.facts.workspace)).managed_network:
        return
    if require(case.new.subnet_id):
        yield Diagnostic(
            "error",
            "subnet-on-managed-network",
            "The workspace has a managed network, which places computes in a subnet of its own.",
            "Remove the subnet arguments.",
        )
    if require(case.new.location) != workspace.location:
        yield Diagnostic(
            "warning",
            "region-on-managed-network",
            f"A managed network does not support computes outside its region, {workspace.location}.",
            "Remove location.",
        )


def subnet_usable(case: RuleContext) -> Iterator[Diagnostic]:
    workspace = case.facts.workspace
    if (
        not case.creates
        or not case.new.subnet_id
        or (not isinstance(workspace, Unavailable) and workspace.managed_network)
    ):
        return
    subnet = require(case.facts.subnet)
    if subnet is None:
        yield Diagnostic(
            "warning" if case.has_pending_dependencies else "error",
            "subnet-missing",
            f"The subnet {case.new.subnet_id} does not exist.",
            "Correct subnet_id, or the names and vnet_resourcegroup_name. If this program creates it, pass its id.",
            blocks_replacement=True,
        )
        return
    if subnet.delegations:
        yield Diagnostic(
            "warning" if case.has_pending_dependencies else "error",
            "subnet-delegated",
            f"The subnet {subnet.name} is delegated to {', '.join(subnet.delegations)}.",
            "Use a subnet with no delegation.",
        )
    if require(subnet.location) != require(case.new.location):
        yield Diagnostic(
            "error",
            "subnet-region",
            f"The subnet {subnet.name} is in {subnet.location}, and the nodes are in {case.new.location}.",
            f"Use a subnet in {case.new.location}" + (", or set location." if case.is_cluster else "."),
        )


def private_access(case: RuleContext) -> Iterator[Diagnostic]:
    if not case.creates or require(case.new.public_ip) or (workspace := require(case.facts.workspace)).managed_network:
        return
    if not workspace.private_endpoints:
        yield Diagnostic(
            "warning",
            "no-private-endpoint",
            "enable_node_public_ip is false, and the workspace has no private endpoint.",
            "It fails unless this run creates one first: name the endpoint in depends_on.",
            blocks_replacement=True,
        )
    if case.new.subnet_id is None:
        yield Diagnostic(
            "warning",
            "no-subnet",
            "enable_node_public_ip is false with neither a subnet nor a managed network.",
            "Give subnet_id.",
        )
    elif (subnet := _own_subnet(case)) and subnet.policies_on:
        yield Diagnostic(
            "warning",
            "subnet-policies",
            f"The subnet {subnet.name} has {' and '.join(subnet.policies_on)} enabled, for which Azure "
            "has refused computes with no public address.",
            "If it is refused, disable that setting.",
            group=f"policies {case.new.subnet_id}",
        )


def open_ssh(case: RuleContext) -> Iterator[Diagnostic]:
    if case.creates and require(case.new.ssh_open) and require(case.new.public_ip):
        yield Diagnostic(
            "warning",
            "ssh-open",
            "The SSH port is open on a public address.",
            "Set remote_login_port_public_access='Disabled', or enable_node_public_ip=False.",
        )


def addresses(case: RuleContext) -> Iterator[Diagnostic]:
    if not (subnet := _own_subnet(case)):
        return
    most, old = require(case.new.max_nodes), case.predecessor
    free = subnet.free_addresses + (old.nodes if old and old.subnet_id == case.new.subnet_id else 0)
    fix = "Use a larger subnet" + (", or lower max_nodes." if case.is_cluster else ".")
    if free < most:
        yield Diagnostic(
            "warning",
            "address-reach",
            f"The free addresses of the subnet {subnet.name} reach only {free} of {plural(most, 'node')}.",
            fix,
        )
    elif (promised := promised_addresses(case)) > subnet.usable_addresses:
        yield Diagnostic(
            "warning",
            "addresses-shared",
            f"Together the computes promise at least {promised} nodes, and the subnet {subnet.name} has "
            f"{subnet.usable_addresses} addresses.",
            fix,
            group=f"shared {case.new.subnet_id}",
        )


def promised_addresses(case: RuleContext) -> int:
    sharing = (each.max_nodes for each in case.fleet() if each.subnet_id == case.new.subnet_id)
    return sum(nodes for nodes in sharing if isinstance(nodes, int))


def security_group(case: RuleContext) -> Iterator[Diagnostic]:
    if not case.creates or not (subnet := _own_subnet(case)) or not (group := require(subnet.security_group)):
        return
    blocked = [
        f"{found[0]} denies {rule.direction.lower()} port {found[1]} for {rule.service_tag}"
        for rule in network_rules(require(case.new.location), node_public_ip=require(case.new.public_ip))
        if (found := blocker(group, rule, subnet.prefixes))
    ]
    if blocked:
        yield Diagnostic(
            "warning",
            "security-group",
            f"The security group {group['name']} blocks what nodes need: {'; '.join(blocked)}.",
            "Allow these; pulumi_amlcompute_components.network_rules lists them all.",
            group=f"blocked {case.new.subnet_id} {case.new.public_ip}",
        )


def lock_findings(locks: Iterable[Lock]) -> Iterator[Diagnostic]:
    for lock in locks:
        yield Diagnostic(
            "warning",
            "lock",
            f"The {lock.level} lock {lock.id.rpartition('/')[2]} on {lock.scope} stops clusters from scaling.",
            "Lock single resources in the group instead.",
            group=lock.id,
        )


def scaling_locks(case: RuleContext) -> Iterator[Diagnostic]:
    if case.is_cluster:
        yield from lock_findings(require(case.facts.locks))
