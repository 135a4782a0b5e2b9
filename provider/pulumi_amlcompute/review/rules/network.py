"""Checks that the workspace and the network can take a compute, and that no resource lock is in its way."""

from ...model import ids
from ...model.az_commands import az_command
from ...model.azure.network import NetworkRule, network_rules
from ...model.azure.network_resources import Subnet
from ...model.azure.security_groups import find_denial, find_denial_between_nodes
from ...model.diagnostics import Diagnostic, Severity, if_known, list_below, plural
from ...model.ids import name_of
from ...model.planning.machines import Machines
from ...model.planning.step import Operation, Step
from ...model.spelling import normalize_region
from ..facts import Facts
from ..quotas import machines_in_workspace
from ..registry import CREATE, CREATE_OR_EXISTS, WRITE_OR_EXISTS, Findings, grade_missing, rule
from ..run import grows

_TOPIC = "the network"
_FIREWALL_HOPS = ("virtualappliance", "virtualnetworkgateway")


def own_subnet_id(machines: Machines, facts: Facts) -> str | None:
    """Return None if the compute names no subnet, or if the workspace's managed network provides Microsoft's."""
    if machines.values.get("subnet_id") is None:
        return None
    is_managed = if_known(lambda: facts.workspace(machines.workspace_id).managed_network)
    return None if is_managed else machines.subnet_id


def own_subnet(machines: Machines, facts: Facts) -> Subnet | None:
    subnet_id = own_subnet_id(machines, facts)
    return facts.subnet(subnet_id) if subnet_id else None


def name_subnet(subnet_id: str) -> str:
    """Return the subnet's name in a report."""
    return f"subnet {'/'.join(ids.parse(subnet_id, ids.SUBNET).names)}"


@rule(_TOPIC, "workspace-kind", on=CREATE)
def check_workspace_kind(step: Step, facts: Facts) -> Findings:
    """Microsoft lists neither clusters nor virtual networks of your own as features of hub and project workspaces."""
    new = step.machines
    declared = step.declared_workspace.kind if step.declared_workspace and new.awaits_workspace else ""
    kind = declared.capitalize() or facts.workspace(new.workspace_id).kind
    if kind not in ("Hub", "Project"):
        return
    if new.is_cluster:
        cause = (
            f"Microsoft does not list clusters as supported in a {kind} workspace, "
            "so Azure is likely to refuse this one."
        )
        remedy = "Use a workspace of the kind Default, or run the jobs on serverless compute."
        yield Diagnostic("warning", "workspace-kind", cause, remedy, group=f"{new.values['workspace_id']} {cause}")
    elif "subnet_id" in new.values and not if_known(lambda: facts.workspace(new.workspace_id).managed_network):
        cause = (
            f"Microsoft does not list your own subnets as supported in a {kind} workspace, "
            "so Azure is likely to refuse this compute."
        )
        remedy = "Remove the subnet and give the hub a managed network, or use a workspace of the kind Default."
        yield Diagnostic("warning", "workspace-kind", cause, remedy, group=f"{new.values['workspace_id']} {cause}")


@rule(_TOPIC, "subnet-on-managed-network", "region-on-managed-network", on=CREATE)
def check_managed_network(step: Step, facts: Facts) -> Findings:
    """On a managed network, a compute can choose neither its subnet nor its region."""
    new = step.machines
    workspace = facts.workspace(new.workspace_id)
    if not workspace.managed_network:
        return
    if new.subnet_id:
        cause = "The compute names a subnet, but the workspace has a managed network, which provides its own subnet."
        remedy = "Remove subnet_id, or whichever argument names the subnet."
        yield Diagnostic("error", "subnet-on-managed-network", cause, remedy)
    region = normalize_region(workspace.location)
    if new.location != region:
        cause = f"The workspace has a managed network, which supports computes only in {region}."
        remedy = "Remove the location argument."
        yield Diagnostic(step.likely_refusal_severity, "region-on-managed-network", cause, remedy)


@rule(_TOPIC, "subnet-missing", "subnet-delegated", on=CREATE_OR_EXISTS)
def check_subnet(step: Step, facts: Facts) -> Findings:
    """The subnet must exist, and have no delegation."""
    if not (subnet_id := own_subnet_id(step.machines, facts)):
        return
    # A dependency that the run has yet to create or update may be the subnet itself.
    severity: Severity = "warning" if step.has_pending_dependencies else "error"
    subnet = facts.subnet(subnet_id)
    if subnet is None:
        remedy = (
            "Correct subnet_id, or vnet_name, subnet_name and vnet_resourcegroup_name. "
            "If this program creates the subnet, pass its id output as subnet_id."
        )
        if step.exists:
            # A managed network's subnet also answers 404, so without the workspace this proves nothing.
            facts.workspace(step.machines.workspace_id)
            remedy = "Create the subnet again, or change subnet_id, which replaces the compute."
        yield Diagnostic(severity, "subnet-missing", f"The subnet {subnet_id} does not exist.", remedy)
    elif subnet.delegations:
        cause = f"The subnet {subnet.name} is delegated to {', '.join(each.service for each in subnet.delegations)}."
        yield Diagnostic(severity, "subnet-delegated", cause, "Use a subnet that has no delegation.")


@rule(_TOPIC, "subnet-region", "subnet-subscription", on=CREATE, needs_region=True)
def check_subnet_place(step: Step, facts: Facts) -> Findings:
    """The subnet must be in the compute's region. Microsoft also requires it to be in the workspace's subscription."""
    new = step.machines
    if not (subnet_id := own_subnet_id(new, facts)):
        return
    subnet = ids.parse(subnet_id, ids.SUBNET)
    if subnet.subscription != new.region.subscription:
        cause = (
            f"The subnet {subnet.name} is in the subscription {subnet.subscription}, but the workspace is in "
            f"{new.region.subscription}, so Azure may refuse the compute."
        )
        remedy = "Use a virtual network in the workspace's subscription, and peer it with this one."
        yield Diagnostic("warning", "subnet-subscription", cause, remedy, group=cause)
    if facts.subnet(subnet_id) and (location := facts.virtual_network(subnet_id).location) != new.location:
        cause = f"The subnet {subnet.name} is in {location}, but the compute's nodes are in {new.location}."
        alternative = f", or set location to {location}" if new.is_cluster else ""
        yield Diagnostic("error", "subnet-region", cause, f"Use a subnet in {new.location}{alternative}.")


@rule(_TOPIC, "no-private-endpoint", "no-subnet", "subnet-policies", on=CREATE_OR_EXISTS)
def check_private_access(step: Step, facts: Facts) -> Findings:
    """A compute with no public IP address needs a private route to its workspace."""
    new = step.machines
    if new.has_public_ip or (workspace := facts.workspace(new.workspace_id)).managed_network:
        return
    if not workspace.private_endpoints:
        cause = "enable_node_public_ip is false, but the workspace has no private endpoint for the nodes to use."
        remedy = (
            "Azure will refuse the compute unless this run creates the endpoint first. Add the endpoint to depends_on."
        )
        if step.exists:
            remedy = "Create the workspace's private endpoint again, in a network that the compute's subnet reaches."
        yield grade_missing(step, "PrivateEndpoint", Diagnostic("warning", "no-private-endpoint", cause, remedy))
    if new.subnet_id is None:
        cause = "enable_node_public_ip is false, but the compute has no subnet and the workspace no managed network."
        remedy = "Set subnet_id. If it is an output of another resource or stack, check that its value is not None."
        yield Diagnostic(step.likely_refusal_severity, "no-subnet", cause, remedy)
    elif step.creates and (subnet := facts.subnet(new.subnet_id)):
        yield from _check_network_policies(subnet)


def _check_network_policies(subnet: Subnet) -> Findings:
    policies = {
        "privateEndpointNetworkPolicies": subnet.private_endpoint_policies,
        "privateLinkServiceNetworkPolicies": subnet.private_link_policies,
    }
    if enabled := " and ".join(name for name, state in policies.items() if state != "Disabled"):
        cause = f"The subnet {subnet.name} has {enabled} enabled, so Azure may refuse a compute with no public IP."
        remedy = f"If Azure refuses the compute, disable {enabled} on the subnet."
        yield Diagnostic("warning", "subnet-policies", cause, remedy, group=subnet.id.lower())


@rule(_TOPIC, "address-reach", "addresses-shared", on=WRITE_OR_EXISTS, only_if=grows)
def check_addresses(step: Step, facts: Facts) -> Findings:
    """The subnet needs one IP address for each node, of this compute and of the others in it."""
    new = step.machines
    if not (subnet := own_subnet(new, facts)):
        return
    free = max(0, subnet.usable_addresses - subnet.addresses_in_use)
    if step.predecessor and step.predecessor.counted_subnet_id == new.subnet_id:
        free += step.predecessor.nodes
    remedy = "Use a larger subnet, or lower max_nodes." if new.is_cluster else "Use a larger subnet."
    if free < new.max_nodes:
        cause = f"{new.describe_max_nodes()}, but the subnet {subnet.name} has free IP addresses for only"
        yield Diagnostic("warning", "address-reach", f"{cause} {plural(free, 'node')}.", remedy)
        return
    computes = facts.run.machines_afterwards(machines_in_workspace(new, facts))
    total = sum(each.max_nodes for each in computes if each.counted_subnet_id == new.subnet_id)
    if total > subnet.usable_addresses:
        cause = (
            f"The computes in the subnet {subnet.name} can scale to at least {total} nodes together, "
            f"but the subnet has only {subnet.usable_addresses} usable IP addresses."
        )
        subnet_id = subnet.id.lower()
        remedy = "Use a larger subnet, or lower max_nodes on some clusters."
        yield Diagnostic(
            step.advice_severity, "addresses-shared", cause, remedy, group=subnet_id, limit=name_subnet(subnet_id)
        )


@rule(_TOPIC, "security-group", on=CREATE_OR_EXISTS, needs_region=True)
def check_security_group(step: Step, facts: Facts) -> Findings:
    """The subnet's network security group must allow the traffic that Azure ML needs."""
    new = step.machines
    if not (subnet := own_subnet(new, facts)) or not subnet.security_group_id:
        return
    group = facts.security_group(subnet.security_group_id)
    denials = []
    rules_to_add = []
    remedies = []
    for traffic in network_rules(new.location, node_public_ip=new.has_public_ip):
        if denial := find_denial(group, traffic, subnet.prefixes):
            rule_name, port = denial
            denials.append(f"{rule_name} denies {traffic.direction.lower()} port {port} for {traffic.service_tag}")
            if traffic.direction == "Inbound":
                remedies.append("Set enable_node_public_ip=False. A compute with no public IP needs no inbound port.")
                if new.has_open_ssh:
                    continue  # With SSH open, this group may be all that keeps the internet out.
                remedies.append("To keep the public IP in a ComputeSubnet, set node_public_ip=True on that subnet.")
            rules_to_add.append(_describe_rule(traffic))
    has_several_nodes = if_known(lambda: new.max_nodes > 1)
    if has_several_nodes and (isolating_rule := find_denial_between_nodes(group, subnet.prefixes)):
        denials.append(f"{isolating_rule} denies traffic between the nodes, which distributed jobs need")
        directions = ("Outbound", "Inbound")
        prefixes = ", ".join(map(str, subnet.prefixes))
        rules_to_add += [f"Allow {way}, any protocol and port, from {prefixes} to {prefixes}" for way in directions]
    if rules_to_add:
        introduction = (
            "To allow the traffic yourself, add these rules to the group, or to extra_rules if it belongs to a "
            "ComputeSubnet. Give them a lower priority number than the rule that denies:"
        )
        remedies.append(list_below(introduction, rules_to_add))
    if denials:
        name = name_of(subnet.security_group_id)
        cause = f"The network security group {name} blocks traffic that the nodes need: {'; '.join(denials)}."
        yield Diagnostic("warning", "security-group", cause, " ".join(remedies), group=f"{new.subnet_id} {cause}")


def _describe_rule(traffic: NetworkRule) -> str:
    protocol = "any protocol" if traffic.protocol == "*" else traffic.protocol.upper()
    ports = ", ".join(map(str, traffic.ports))
    preposition = "from" if traffic.direction == "Inbound" else "to"
    return f"Allow {traffic.direction}, {protocol}, port {ports}, {preposition} {traffic.service_tag}"


@rule(_TOPIC, "no-outbound-access", "internet-route", on=CREATE_OR_EXISTS | {Operation.STAYS})
def check_outbound_access(step: Step, facts: Facts) -> Findings:
    """The nodes must reach Azure's public endpoints, either from an outbound address or through a firewall."""
    new = step.machines
    if not (subnet := own_subnet(new, facts)):
        return
    table = facts.route_table(subnet.route_table_id) if subnet.route_table_id else None
    # Neither of these services has a service endpoint, and a private endpoint does not replace them.
    tags = ("AzureMachineLearning", f"BatchNodeManagement.{new.location}")
    routes = [table.route_to(tag) if table else None for tag in tags]
    if dropping := {route.name for route in routes if route and route.next_hop_type == "none"}:
        cause = (
            f"The route table {name_of(subnet.route_table_id)} drops the traffic to Azure's services that the nodes "
            f"need, in routes whose next hop is None ({', '.join(sorted(dropping))})."
        )
        remedy = "Send that traffic through a firewall, or remove those routes."
        yield Diagnostic("warning", "no-outbound-access", cause, remedy, group=f"dropped {subnet.id.lower()}")
    elif subnet.has_outbound_address or new.has_public_ip:
        return
    elif table and (names := [route.name for route in table.routes if route.next_hop_type == "internet"]):
        yield _describe_internet_routes(subnet, names)
    elif not all(route and route.next_hop_type in _FIREWALL_HOPS for route in routes):
        yield _describe_private_subnet(subnet, step.has_pending_dependencies)


def _describe_internet_routes(subnet: Subnet, names: list[str]) -> Diagnostic:
    cause = (
        f"The route table {name_of(subnet.route_table_id)} has routes whose next hop is Internet "
        f"({', '.join(names)}). The nodes cannot use them, because the nodes have no public IP addresses, and the "
        f"subnet {subnet.name} has neither a NAT gateway nor default outbound access."
    )
    remedy = (
        "Attach a NAT gateway, send that traffic through the firewall, or turn default outbound access on. "
        "On a ComputeSubnet, set egress='nat' beside route_table_id, or set default_outbound_access=True."
    )
    return Diagnostic("warning", "internet-route", cause, remedy, group=f"routes {subnet.id.lower()}")


def _describe_private_subnet(subnet: Subnet, may_change: bool) -> Diagnostic:
    """This is only a warning, because a route that a gateway propagates does not show in the route table."""
    cause = (
        "The nodes have no outbound access to Azure Batch and the Machine Learning service. "
        "They have no public IP addresses, "
        f"and the subnet {subnet.name} has no NAT gateway, no default outbound access and no default route to a "
        "firewall."
    )
    remedy = (
        "Attach a NAT gateway, or a route table that sends 0.0.0.0/0 to a firewall. On a ComputeSubnet, set "
        "egress='nat'. Ignore this if a VPN, ExpressRoute or Virtual WAN gateway advertises a default route"
    )
    remedy += ", or if this run adds outbound access first." if may_change else "."
    return Diagnostic("warning", "no-outbound-access", cause, remedy, group=f"outbound {subnet.id.lower()}")


@rule(_TOPIC, "ssh-open", on=CREATE_OR_EXISTS | {Operation.STAYS})
def check_ssh(step: Step, facts: Facts) -> Findings:
    if step.machines.has_open_ssh and step.machines.has_public_ip:
        remedy = "Set remote_login_port_public_access='Disabled', or enable_node_public_ip=False."
        yield Diagnostic("warning", "ssh-open", "The SSH port is open on a public IP address.", remedy)


@rule("locks", "lock", on=WRITE_OR_EXISTS, only_if=grows)
def check_locks(step: Step, facts: Facts) -> Findings:
    """No lock may be on a resource group in which Azure creates and deletes the compute's resources."""
    new = step.machines
    resources = [ids.parse(new.workspace_id, ids.WORKSPACE)]
    # With public IP addresses, Azure creates a load balancer in the virtual network's resource group.
    may_have_public_ip = if_known(lambda: new.has_public_ip) is not False
    subnet_id = if_known(lambda: own_subnet_id(new, facts))
    if may_have_public_ip and subnet_id:
        resources.append(ids.parse(subnet_id, ids.SUBNET))
    for lock in (lock for resource in resources for lock in facts.locks(resource)):
        cause = (
            f"The {lock.level} lock {name_of(lock.id)} on {lock.scope} stops clusters from scaling, "
            "and can stop instances from being created or deleted."
        )
        remedy = "Lock individual resources in the group instead. Then remove this lock:"
        command = az_command("lock delete", lock.id, "--ids", lock.id)
        yield Diagnostic("warning", "lock", cause, remedy, command=command, group=lock.id)
