"""Works out the region and the subscription of a workspace that does not exist yet, for a preview to check."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from .. import ids
from ..diagnostics import CannotCheck
from ..spelling import normalize_region
from ..values import UNKNOWN, is_known
from .machines import Machines
from .state import Inputs

WORKSPACE_TYPE = "azure-native:machinelearningservices:Workspace"
GROUP_TYPE = "azure-native:resources:ResourceGroup"
NETWORK_TYPES = ("azure-native:network:Subnet", "azure-native:network:VirtualNetwork")
"""An update of one of these can add a subnet or remove a delegation, so it counts as a pending dependency."""
ACCESS_TYPES = (
    "azure-native:authorization:",
    "azure-native:managedidentity:",
    "pulumi-python:dynamic/amlcompute:RoleAssignment",
)
"""A resource of these types cannot be a workspace or a subnet, or contain one, so it is no pending dependency."""
WORKSPACE_ARGUMENTS = ("workspace_id", "workspace_name")
"""The arguments whose dependencies lead to the workspace's resource."""
LOCATION_KEY = "azure-native:location"
SUBSCRIPTION_KEY = "azure-native:subscriptionId"


@dataclass(frozen=True)
class DeclaredWorkspace:
    """What a program says about a compute's workspace. A value that is not set, not known or secret is empty."""

    is_created_by_this_run: bool = False
    """Whether the compute's arguments come from a workspace resource that this run creates."""
    location: str = ""
    kind: str = ""
    group_location: str = ""
    default_location: str = ""
    """The location of the workspace's explicit provider, or else the one in the stack's config."""
    subscription: str = ""
    """The subscription of the workspace's explicit provider, or else the one in the stack's config."""
    hides_subscription: bool = False
    """Whether the workspace has an explicit provider that does not reveal its subscription."""
    uses_login_subscription: bool = False
    """Whether azure-native is certain to create the workspace in the subscription of this process's login."""


def place_in_planned_workspace(
    machines: Machines, inputs: Inputs, declared: DeclaredWorkspace, read_login: Callable[[], str]
) -> Machines:
    """Return the machines with the region and the subscription that their workspace will have, if those can be told.

    Call this only if the workspace's id is not known yet, or the run is yet to create that workspace. `read_login`
    returns the login's subscription.
    """

    def placed(location: object, subscription: object, assumption: str = "") -> Machines:
        values = {**machines.values, "location": location, "subscription_id": subscription}
        return replace(machines, values=values, awaits_workspace=True, assumption=assumption)

    location, location_assumed_from = _choose_location(inputs, declared)
    if not location:
        return placed(UNKNOWN, UNKNOWN)
    try:
        subscription, subscription_assumed_from = _choose_subscription(inputs, declared, read_login)
    except CannotCheck as error:
        return placed(location, error)
    is_certain = declared.is_created_by_this_run or is_known(inputs.values["workspace_id"])
    if is_certain and not location_assumed_from and not subscription_assumed_from:
        return placed(location, subscription)
    assumption = f"a new workspace in {location}"
    if location_assumed_from:
        assumption += f" ({location_assumed_from})"
    if subscription_assumed_from:
        assumption += f", in {subscription_assumed_from}"
    return placed(location, subscription, assumption)


def _choose_location(inputs: Inputs, declared: DeclaredWorkspace) -> tuple[str, str]:
    """Return the region, or an empty string, and what it is assumed from, which is empty if it is certain.

    The region is certain if it is the `location` of the compute, or of a workspace that this run creates. It is only
    assumed if it comes from the workspace's provider, `azure-native:location` or the resource group.
    """
    if inputs.is_explicit("location"):
        location = inputs.values["location"]
        return normalize_region(location) if is_known(location) else "", ""
    if declared.location and declared.is_created_by_this_run:
        return normalize_region(declared.location), ""
    candidates = (
        (declared.location, "the location of the workspace that it depends on"),
        # azure-native prefers its provider's location to the resource group's.
        (declared.default_location, f"from {LOCATION_KEY}"),
        (declared.group_location, "the location of the resource group"),
    )
    return next(((normalize_region(location), source) for location, source in candidates if location), ("", ""))


def _choose_subscription(inputs: Inputs, declared: DeclaredWorkspace, read_login: Callable[[], str]) -> tuple[str, str]:
    """Return the subscription and what it is assumed from, which is empty if it is certain.

    A subscription in the compute's arguments is certain. One from the workspace's provider or the stack's config is
    certain if this run creates the workspace. The login's subscription also needs `uses_login_subscription`.
    """
    if workspace := ids.try_parse(inputs.values["workspace_id"], ids.WORKSPACE):
        return workspace.subscription, ""
    if isinstance(given := inputs.values.get("subscription_id"), str):
        return given, ""
    if declared.hides_subscription:
        raise CannotCheck("the workspace's provider does not reveal its subscription", is_pending=True)
    if declared.subscription:
        subscription = declared.subscription
        source = "" if declared.is_created_by_this_run else "azure-native's subscription"
    else:
        subscription = read_login()
        is_certain = declared.is_created_by_this_run and declared.uses_login_subscription
        source = "" if is_certain else "the login's subscription"
    if not re.fullmatch(ids.SEGMENT, subscription):
        raise CannotCheck(f"{SUBSCRIPTION_KEY} is not the id of a subscription")
    return subscription, source
