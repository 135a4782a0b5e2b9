"""Rules about the way from the nodes to a storage account."""

from collections.abc import Iterator

from ...model.azure.computes import LiveWorkspace
from ...model.diagnostics import Diagnostic
from ...model.values import get_path
from ...preflight.evaluation import CannotCheck, require
from ...preflight.facts import Subnet, Unavailable
from ..commands import az_target, command, level_for, title_of
from ..facts import Examination
from ..storage import StorageAccount, Store, network_of

_Obstacle = tuple[str, str, str]
"""What is lacking, the fix, and its command."""
_ENDPOINT, _GLOBAL_ENDPOINT = "Microsoft.Storage", "Microsoft.Storage.Global"


def storage_route(seen: Examination, store: Store) -> Iterator[Diagnostic]:
    datastore, account = store.datastore, require(store.account)
    if account is None:
        yield Diagnostic(
            level_for(datastore),
            "storage-missing",
            f"The account {datastore.account_name}, which is {title_of(datastore)}, does not exist.",
            "Recover it in the Azure portal, under Storage accounts, Restore.",
        )
        return
    if account.is_open:
        return
    if account.public_access not in ("enabled", "disabled"):
        raise CannotCheck(Unavailable(f"a network security perimeter guards the account {account.id.name}"))
    workspace, service = require(seen.facts.workspace), str(datastore.service)
    if workspace.managed_network:
        obstacle = _from_managed_network(seen, workspace, account, service)
    elif require(seen.footprint.subnet_id) is None:
        _doubt_address_rules(seen, account)
        obstacle = "the compute is in no subnet", "Give it a subnet_id that the account admits, which replaces it.", ""
    else:
        subnet = require(seen.facts.subnet)
        obstacle = _from_subnet(seen, subnet, store, account) if subnet else None
    if obstacle:
        closed = "has no public access" if account.public_access == "disabled" else "has a firewall"
        yield Diagnostic(
            level_for(datastore),
            "storage-firewall",
            f"The account {account.id.name}, for {title_of(datastore)}, {closed}, and {obstacle[0]}.",
            obstacle[1],
            command=obstacle[2],
        )


def _from_managed_network(
    seen: Examination, workspace: LiveWorkspace, account: StorageAccount, service: str
) -> _Obstacle | None:
    states = [
        rule.get("status")
        for rule in (get_path(workspace.body, "properties.managedNetwork.outboundRules") or {}).values()
        if str(get_path(rule, "destination.serviceResourceId")).lower() == str(account.id).lower()
        and str(get_path(rule, "destination.subresourceTarget")).lower() == service
    ]
    if "Active" in states:
        return None
    if states:
        return (
            f"the managed network's {service} endpoint for it is {states[0]}",
            "Approve the connection on the account, and provision the network:",
            command("az ml workspace provision-network", *az_target(seen.id.parent)),
        )
    rule = "--rule", f"{account.id.name}-{service}", "--service-resource-id", str(account.id)
    return (
        f"the managed network has no {service} endpoint for it",
        "Add an outbound rule:",
        command(
            "az ml workspace outbound-rule set --type private_endpoint",
            *rule,
            *("--subresource-target", service),
            *az_target(seen.id.parent, "--workspace-name"),
        ),
    )


def _from_subnet(seen: Examination, subnet: Subnet, store: Store, account: StorageAccount) -> _Obstacle | None:
    service, public = store.datastore.service, account.public_access == "enabled"
    admitted = subnet.id.lower() in account.allowed_subnets
    has_endpoint = bool({_ENDPOINT, _GLOBAL_ENDPOINT} & set(subnet.service_endpoints))
    endpoints = [each for each in store.endpoints if isinstance(each, Unavailable) or service in each.services]
    networks = [each.network_id for each in endpoints if not isinstance(each, Unavailable)]
    if (public and admitted and has_endpoint) or network_of(subnet.id) in networks:
        return None
    if endpoints:
        name = require(endpoints[0]).name
        raise CannotCheck(Unavailable(f"the private endpoint {name} is in another network, and peerings are not read"))
    if not public:
        fix = f"Create a private endpoint for its {service} service in that network, with its DNS zone."
        return f"no approved {service} endpoint is in the network of the subnet {subnet.name}", fix, ""
    _doubt_address_rules(seen, account)
    wanted = _ENDPOINT if account.location == seen.footprint.location else _GLOBAL_ENDPOINT
    add_endpoint = f"Add {wanted!r} to the subnet's service_endpoints"
    if admitted:
        return f"the subnet {subnet.name}, which it admits, has no service endpoint", f"{add_endpoint}.", ""
    return (
        f"neither a rule nor a private endpoint admits the subnet {subnet.name}",
        "Admit the subnet:" if has_endpoint else f"{add_endpoint}, then admit it:",
        command("az storage account network-rule add", *az_target(account.id, "--account-name"), "--subnet", subnet.id),
    )


def _doubt_address_rules(seen: Examination, account: StorageAccount) -> None:
    """Within the account's own region, traffic has a private source, which no address rule matches."""
    if account.public_access == "enabled" and account.has_address_rules and account.location != seen.footprint.location:
        raise CannotCheck(Unavailable(f"the account {account.id.name} admits addresses, and the nodes' are not known"))
