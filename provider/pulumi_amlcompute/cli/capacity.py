"""The verbs that list a region's VM sizes, its usage and its quota. Each calls one method of `Workspace`."""

import math
import re
from datetime import date
from typing import TYPE_CHECKING, Annotated

import typer

from .options import Output, OutputFormat, with_workspace
from .printing import print_list, print_note

if TYPE_CHECKING:
    from ..workspace import Size, Usage, Workspace

_TOTAL_TITLES = {"computes": "Computes", "dedicated": "Dedicated cores", "lowpriority": "Low-priority cores"}
_BAR_WIDTH = 20

Location = Annotated[
    str | None, typer.Option("--location", "-l", metavar="REGION", help="The Azure region. Default: the workspace's.")
]


@with_workspace
def sizes(
    workspace: "Workspace",
    gpu: Annotated[bool, typer.Option("--gpu", help="List only sizes that have a GPU.")] = False,
    low_priority: Annotated[bool, typer.Option("--low-priority", help="Show low-priority prices and quota.")] = False,
    location: Location = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """List VM sizes with their prices and free quota.

    The price is Azure's list price for one Linux node. NODES is how many more nodes the free quota allows.
    """
    from ..model.azure.capacity import SPOT_ESTIMATE

    found = sorted(workspace.sizes(location), key=_sort_key)
    if gpu:
        found = [size for size in found if size.gpus]
    if low_priority:
        found = [size for size in found if size.low_priority_capable]

    currencies = sorted({size.currency for size in found if size.prices})
    price_header = "/".join([*currencies, "HOUR"])
    headers = ("SIZE", "CPUS", "GB", "GPUS", price_header, "NODES", "RETIRES")
    rows = [_format_size(size, "lowpriority" if low_priority else "dedicated") for size in found]
    print_list(found, output, "matching sizes", headers, rows, numeric=("CPUS", "GB", price_header, "NODES"))
    if output is not Output.TABLE:
        return
    if any("?" in str(cell) for row in rows for cell in row):
        print_note("? means that the quota could not be read. See `amlcompute usage` and `amlcompute quota`.")
    if any(size.capacity_restricted for size in found):
        print_note("* means that the series is closed to new subscriptions, and gets no more quota.")
    if low_priority and found:
        print_note(SPOT_ESTIMATE)


@with_workspace
def usage(
    workspace: "Workspace",
    show_all: Annotated[bool, typer.Option("--all", help="Include unused quotas whose limit is 0 or not set.")] = False,
    location: Location = None,
    output: OutputFormat = Output.TABLE,
) -> None:
    """Show how much of the subscription's quota is in use."""
    usages = [row for row in workspace.usages(location) if show_all or row.used or row.limit]
    usages.sort(key=lambda row: (row.kind not in _TOTAL_TITLES, row.kind, row.name.lower()))
    rows = [(_format_usage_title(row), row.used, row.limit, _draw_bar(row)) for row in usages]
    noun = "quotas" if show_all else "quotas that are in use or have a limit above 0"
    print_list(usages, output, noun, ("QUOTA", "USED", "LIMIT", "SHARE"), rows, numeric=("USED", "LIMIT"))


@with_workspace
def quota(workspace: "Workspace", location: Location = None, output: OutputFormat = Output.TABLE) -> None:
    """List each VM family's limit on cores.

    The limits are the subscription's and this workspace's. To see how many cores are in use, run `amlcompute usage`.
    """
    from ..review.rules.workspace_limits import limits_by_family

    quotas = [row for row in workspace.quotas(location) if row.workspace_id is None or row.is_of(workspace.id)]
    limits = limits_by_family(quotas, workspace.id)
    rows = [(each.family, each.subscription, each.workspace) for _, each in sorted(limits.items())]
    limit_headers = ("SUBSCRIPTION", "WORKSPACE")
    print_list(quotas, output, "quotas", ("FAMILY", *limit_headers), rows, numeric=limit_headers)


def _sort_key(size: "Size") -> str:
    """Pad the numbers in the size's name, so that NC6 sorts before NC12."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(6), size.name.lower())


def _format_size(size: "Size", priority: str) -> tuple[object, ...]:
    gpus = f"{size.gpus}x{size.gpu_model}-{size.gpu_memory_gb}GB" if size.gpu_model else size.gpus
    prices = [f"{amount:.2f}" for amount in size.hourly(priority) or ()]
    price_range = "-".join(dict.fromkeys(prices))
    free_nodes = size.dedicated_nodes if priority == "dedicated" else size.lowpriority_nodes
    nodes = "?" if free_nodes is None else str(free_nodes)
    if size.capacity_restricted:
        nodes += "*"
    retires = "retired" if size.retires_on and size.retires_on <= date.today() else size.retires_on
    return size.name, size.vcpus, f"{size.memory_gb:g}", gpus or None, price_range, nodes, retires


def _format_usage_title(row: "Usage") -> str:
    if row.kind == "family_lowpriority":
        return f"{row.name} (low priority)"
    return _TOTAL_TITLES.get(row.kind, row.name)


def _draw_bar(row: "Usage") -> str | None:
    """Draw the share in use. Any use shows at least one mark, and the bar is full only at the limit."""
    if row.limit is None or not (row.limit or row.used):
        return None
    filled = _BAR_WIDTH
    if row.used < row.limit:
        filled = min(_BAR_WIDTH - 1, math.ceil(_BAR_WIDTH * row.used / row.limit))
    return f"[{'#' * filled:.<{_BAR_WIDTH}}]"
