"""Warns in a preview of a virtual network whose next update would delete a ComputeSubnet.

An update of a network that has the argument `subnets` removes every subnet that is not in that list.
"""

from typing import Any

import pulumi

from pulumi_amlcompute._component_support import Diagnostic, find_inputs, not_checked

_NETWORK_TYPE = "azure-native:network:VirtualNetwork"
_INLINE_SUBNETS = Diagnostic(
    "warning",
    "inline-subnets",
    "The virtual network has the argument subnets. Its next update would delete this subnet, and will be refused.",
    "Remove that argument, and declare each of those subnets as a resource of its own. Import each one that "
    "exists already.",
    ("virtual_network_id",),
)
_IMPORTED_TOO_LATE = not_checked(
    "whether the virtual network has the argument subnets, with which its next update would delete this subnet",
    "Pulumi registered the network before the program imported this package. Import it at the top of the program",
    code="inline-subnets-not-checked",
)


def warn_of_inline_subnets(component: pulumi.Resource, network_id: pulumi.Output[str]) -> None:
    """In a preview, log a warning for the component if the id comes from a virtual network that lists its subnets."""

    async def warn() -> Any:
        sources = await network_id.resources()
        for network in (each for each in sources if getattr(each, "pulumi_resource_type", "") == _NETWORK_TYPE):
            inputs = await find_inputs(network)
            if inputs is None:
                pulumi.log.warn(_IMPORTED_TOO_LATE.as_warning(), component)
            # An empty list counts too, because it deletes every subnet.
            elif inputs.get("subnets") is not None:
                pulumi.log.warn(_INLINE_SUBNETS.as_warning(), component)

    if pulumi.runtime.is_dry_run():
        # Pulumi waits for every Output before the program ends.
        pulumi.Output.from_input(warn())
