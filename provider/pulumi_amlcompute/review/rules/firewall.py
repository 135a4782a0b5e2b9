"""Checks that a compute's nodes can reach each datastore's storage account through the account's firewall."""

from typing import NamedTuple

from ...model.az_commands import az_command, az_ml
from ...model.azure.network_resources import ServiceEndpoint, Subnet
from ...model.azure.storage import StorageAccount
from ...model.diagnostics import CannotCheck
from ...model.planning.step import Step
from ..data import Data, for_all_data, list_granted_data
from ..facts import Facts
from ..registry import Findings, Outcomes, each_of
from .roles import access_rule

_REGIONAL_ENDPOINT = "Microsoft.Storage"
_GLOBAL_ENDPOINT = "Microsoft.Storage.Global"


class _Obstacle(NamedTuple):
    """Why the nodes cannot get through a storage account's firewall."""

    cause: str
    remedy: str
    command: str = ""


@access_rule("storage-missing", "storage-firewall")
def check_routes(step: Step, facts: Facts) -> Outcomes:
    """Each storage account must exist, and must be open to all networks or to the compute's."""
    yield from for_all_data(step, facts, _check_route)
    yield from each_of(_check_route(step, facts, data) for data in list_granted_data(step, facts))


def _check_route(step: Step, facts: Facts, data: Data) -> Findings:
    # A cluster mounts no file share, but the workspace's blobs are behind the same firewall.
    if data.store.service == "file" and step.machines.is_cluster:
        return
    account = data.find_account(facts)
    if account is None:
        cause = f"The storage account {data.store.account_name}, which holds {data.title}, does not exist."
        remedy = "Recover the account in the Azure portal, under Storage accounts, Restore."
        if data.grant:
            remedy = f"Correct the account's id in {data.grant.argument}."
        if not (data.grant and data.grant.scope_is_pending):
            yield data.problem(step, "storage-missing", cause, remedy)
        return
    if account.is_open:
        return
    if account.public_access not in ("enabled", "disabled"):
        raise CannotCheck(f"the storage account {account.id.name} is behind a network security perimeter")
    if facts.workspace(step.machines.workspace_id).managed_network:
        obstacle = _obstacle_from_managed_network(step, facts, account, data)
    elif subnet_id := step.machines.subnet_id:
        if step.has_pending_dependencies:
            raise CannotCheck("this run may change the network first", is_pending=True)
        # A missing subnet is reported as `subnet-missing`.
        subnet = facts.subnet(subnet_id)
        obstacle = _obstacle_from_subnet(step, facts, subnet, account, data) if subnet else None
    else:
        _require_no_applicable_ip_rules(step, account)
        remedy = (
            "Set subnet_id, or subnet on a TrainingCluster, to a subnet that the account allows. "
            "If the compute exists already, that replaces it."
        )
        obstacle = _Obstacle("The compute is not in a subnet.", remedy)
    if obstacle:
        restriction = "has public access disabled" if account.public_access == "disabled" else "has a firewall"
        cause = f"The storage account {account.id.name}, which holds {data.title}, {restriction}. {obstacle.cause}"
        yield data.problem(step, "storage-firewall", cause, obstacle.remedy, obstacle.command)


def _obstacle_from_managed_network(step: Step, facts: Facts, account: StorageAccount, data: Data) -> _Obstacle | None:
    service = data.store.service
    workspace = facts.workspace_storage(step.machines.workspace_id)
    rules = workspace.outbound_rules.values()
    statuses = [rule.status for rule in rules if (rule.resource_id, rule.service) == (str(account.id).lower(), service)]
    if "Active" in statuses:
        return None
    will_provision_network = not step.exists and workspace.network_status != "active"
    if will_provision_network and (statuses or data.store.is_system):
        # The first compute provisions the network, which activates its rules and adds those for its own storage.
        return None
    if statuses:
        cause = f"The managed network's private endpoint for the account's {service} service is {statuses[0]}."
        command = az_ml("workspace provision-network", step.resource.workspace_id, workspace_option="--name")
        return _Obstacle(cause, "Approve the connection on the storage account, then provision the network:", command)
    command = az_ml(
        "workspace outbound-rule set --type private_endpoint",
        step.resource.workspace_id,
        *("--rule", f"{account.id.name}-{service}"),
        *("--service-resource-id", str(account.id)),
        *("--subresource-target", service),
    )
    cause = f"The managed network has no private endpoint for the account's {service} service."
    return _Obstacle(cause, "Add an outbound rule:", command)


def _obstacle_from_subnet(
    step: Step, facts: Facts, subnet: Subnet, account: StorageAccount, data: Data
) -> _Obstacle | None:
    service = data.store.service
    is_allowed = any(rule.id == subnet.id.lower() for rule in account.subnet_rules)
    is_in_same_region = account.location == step.machines.location
    has_endpoint = any(_reaches(each, account, is_in_same_region) for each in subnet.service_endpoints)
    if account.public_access == "enabled" and is_allowed and has_endpoint:
        return None
    uncertain = None
    for endpoint_id in (each.endpoint_id for each in account.connections if each.status == "Approved"):
        try:
            endpoint = facts.private_endpoint(endpoint_id)
        except CannotCheck as error:
            uncertain = error
            continue
        if endpoint.serves(service):
            if _network_of(endpoint.subnet_id) == _network_of(subnet.id):
                return None
            reason = f"the private endpoint {endpoint.name} is in another network, and peerings are not read"
            uncertain = CannotCheck(reason)
    if uncertain:
        raise uncertain
    if account.public_access == "disabled":
        cause = f"The virtual network of the subnet {subnet.name} has no approved private endpoint for it."
        remedy = f"In that network, create a private endpoint for the account's {service} service, with its DNS zone."
        return _Obstacle(cause, remedy)

    if not has_endpoint:
        # Traffic through a service endpoint has a private source address, which no IP rule matches.
        _require_no_applicable_ip_rules(step, account)
    add_endpoint = _advise_endpoint(subnet, is_in_same_region)
    if is_allowed:
        cause = f"The firewall allows the subnet {subnet.name}, which has no service endpoint for {account.location}."
        return _Obstacle(cause, add_endpoint)
    cause = f"Neither a firewall rule nor a private endpoint lets in the subnet {subnet.name}."
    remedy = "Allow the subnet:" if has_endpoint else f"{add_endpoint} Then allow the subnet:"
    command = az_command(
        "storage account network-rule add",
        account.id,
        *("--account-name", account.id.name),
        *("--resource-group", account.id.group),
        *("--subnet", subnet.id),
    )
    return _Obstacle(cause, remedy, command)


def _reaches(endpoint: ServiceEndpoint, account: StorageAccount, is_in_same_region: bool) -> bool:
    """The regional endpoint reaches the subnet's region and the region that is paired with it."""
    if endpoint.service == _REGIONAL_ENDPOINT.lower():
        return is_in_same_region or account.location in endpoint.locations
    return endpoint.service == _GLOBAL_ENDPOINT.lower()


def _advise_endpoint(subnet: Subnet, is_in_same_region: bool) -> str:
    """Return the change that gives the subnet a service endpoint which reaches the account."""
    if any(each.service == _REGIONAL_ENDPOINT.lower() for each in subnet.service_endpoints):
        return (
            f"In the subnet's service_endpoints, replace {_REGIONAL_ENDPOINT!r}, which does not reach the account's "
            f"region, with {_GLOBAL_ENDPOINT!r}. A subnet cannot have both."
        )
    endpoint = _REGIONAL_ENDPOINT if is_in_same_region else _GLOBAL_ENDPOINT
    return f"Add {endpoint!r} to the subnet's service_endpoints."


def _network_of(subnet_id: str) -> str:
    return subnet_id.lower().rpartition("/subnets/")[0]


def _require_no_applicable_ip_rules(step: Step, account: StorageAccount) -> None:
    """Raise CannotCheck if one of the firewall's IP rules might let the nodes in."""
    # Traffic from the account's own region has a private source address, which no IP rule matches.
    if account.public_access == "enabled" and account.ip_rules and account.location != step.machines.location:
        reason = f"the storage account {account.id.name} has IP rules, and the nodes' IP addresses are not known"
        raise CannotCheck(reason)
