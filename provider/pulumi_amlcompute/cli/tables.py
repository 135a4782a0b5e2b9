"""The columns and rows in which each of the client's results is printed."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date
from typing import TYPE_CHECKING

from ..model.spelling import family_key
from .options import Output
from .printing import Rows, format_table, print_note, print_result

if TYPE_CHECKING:
    from ..workspace import Compute, Node, Quota, Run, Size, Status, Usage

_TYPE_NAMES = {"AmlCompute": "cluster", "ComputeInstance": "instance"}
_TOTAL_TITLES = {"computes": "Computes", "dedicated": "Dedicated cores", "lowpriority": "Low-priority cores"}
_BAR_WIDTH = 20
_NODE_ID_LENGTH = 12
"""Azure's node ids have 72 characters, and the first few are enough to tell them apart."""


def print_computes(computes: list[Compute], output: Output) -> None:
    rows = [
        (each.name, _TYPE_NAMES.get(each.type, each.type), each.status.state, each.vm_size, _format_nodes(each))
        for each in computes
    ]
    _print_list(computes, output, "computes", ("NAME", "TYPE", "STATE", "SIZE", "NODES"), rows)
    with_errors = ", ".join(each.name for each in computes if each.status.errors)
    if output is Output.TABLE and with_errors:
        print_note(f"Azure reports errors or notices for {with_errors}. Run `amlcompute show NAME` to see them.")


def print_compute(compute: Compute, output: Output) -> None:
    settings = compute.model_dump(exclude={"name", "type", "status"})
    fields = {"name": compute.name, "type": compute.type, **_list_status_fields(compute.status), **settings}
    _print_fields(compute, fields, output)


def print_status(status: Status, output: Output) -> None:
    _print_fields(status, _list_status_fields(status), output)


def print_nodes(nodes: list[Node], output: Output) -> None:
    rows = [(node.id[:_NODE_ID_LENGTH], node.state, _format_address(node), node.run_id) for node in nodes]
    _print_list(nodes, output, "nodes", ("NODE", "STATE", "ADDRESS", "RUN"), rows)


def print_runs(runs: list[Run], output: Output) -> None:
    rows = [(run.id, run.status, _format_time(run.created_on), run.display_name) for run in runs]
    _print_list(runs, output, "matching runs", ("RUN", "STATUS", "CREATED", "NAME"), rows)


def print_sizes(sizes: list[Size], priority: str, output: Output) -> None:
    # Padding the numbers sorts NC6 before NC12.
    sizes = sorted(sizes, key=lambda size: re.sub(r"\d+", lambda digits: digits[0].zfill(6), size.name.lower()))
    currencies = sorted({size.currency for size in sizes if size.prices})
    price_header = "/".join([*currencies, "HOUR"])
    headers = ("SIZE", "CPUS", "GB", "GPUS", price_header, "NODES", "RETIRES")
    rows = [_format_size(size, priority) for size in sizes]
    _print_list(sizes, output, "matching sizes", headers, rows, numeric=("CPUS", "GB", price_header, "NODES"))
    if output is Output.TABLE and any("?" in row for row in rows):
        print_note("? means that the quota could not be read. See `amlcompute usage` and `amlcompute quota`.")


def print_usages(usages: list[Usage], output: Output) -> None:
    usages = sorted(usages, key=lambda row: (row.kind not in _TOTAL_TITLES, row.kind, row.name.lower()))
    rows = [(_format_usage_title(row), row.used, row.limit, _draw_bar(row)) for row in usages]
    _print_list(usages, output, "limits", ("QUOTA", "USED", "LIMIT", "SHARE"), rows, numeric=("USED", "LIMIT"))


def print_quotas(quotas: list[Quota], output: Output) -> None:
    workspace_limits = {family_key(row.family): row.limit for row in quotas if row.workspace_id}
    families = sorted((row for row in quotas if not row.workspace_id), key=lambda row: family_key(row.family))
    rows = [(row.family, row.limit, workspace_limits.get(family_key(row.family), row.limit)) for row in families]
    limit_headers = ("SUBSCRIPTION", "WORKSPACE")
    _print_list(quotas, output, "limits", ("FAMILY", *limit_headers), rows, numeric=limit_headers)


def _print_list(
    results: Sequence[object],
    output: Output,
    noun: str,
    headers: Sequence[str],
    rows: Rows,
    numeric: Sequence[str] = (),
) -> None:
    if not rows and output is Output.TABLE:
        print_note(f"There are no {noun}.")
    else:
        print_result(results, output, lambda: format_table(headers, rows, numeric))


def _print_fields(result: object, fields: dict[str, object], output: Output) -> None:
    rows = [(name, line) for name, value in fields.items() for line in _split_into_lines(value)]
    print_result(result, output, lambda: format_table(("", ""), rows))


def _split_into_lines(value: object) -> Iterator[object]:
    """Yield one line for each item of a list, and no line for a value that is not set."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _split_into_lines(item)
    elif isinstance(value, dict) and value:
        yield ", ".join(f"{key}={item}" for key, item in value.items())
    elif value not in (None, {}):
        yield value


def _list_status_fields(status: Status) -> dict[str, object]:
    fields = status.model_dump(exclude={"provisioning_state"})
    return fields | {"node_counts": {state: count for state, count in (status.node_counts or {}).items() if count}}


def _format_nodes(compute: Compute) -> str | None:
    current = "?" if compute.status.current_nodes is None else compute.status.current_nodes
    return None if compute.max_nodes is None else f"{current}/{compute.max_nodes}"


def _format_address(node: Node) -> str | None:
    if node.public_ip and node.port:
        return f"{node.public_ip}:{node.port}"
    return node.public_ip or node.private_ip


def _format_time(timestamp: str | None) -> str | None:
    from ..model.azure.computes import parse_timestamp

    time = parse_timestamp(timestamp)
    return f"{time:%Y-%m-%dT%H:%MZ}" if time else None


def _format_size(size: Size, priority: str) -> tuple[object, ...]:
    gpus = f"{size.gpus}x{size.gpu_model}-{size.gpu_memory_gb}GB" if size.gpu_model else size.gpus
    price_range = "-".join(dict.fromkeys(f"{amount:.2f}" for amount in size.hourly(priority) or ()))
    free_nodes = size.dedicated_nodes if priority == "dedicated" else size.lowpriority_nodes
    nodes = "?" if free_nodes is None else free_nodes
    retires = "retired" if size.retires_on and size.retires_on <= date.today() else size.retires_on
    return size.name, size.vcpus, f"{size.memory_gb:g}", gpus or None, price_range, nodes, retires


def _format_usage_title(row: Usage) -> str:
    if row.kind == "family_lowpriority":
        return f"{row.name} (low priority)"
    return _TOTAL_TITLES.get(row.kind, row.name)


def _draw_bar(row: Usage) -> str | None:
    """Draw the share in use. Any use shows at least one mark, and the bar is full only at the limit."""
    if row.limit is None or not (row.limit or row.used):
        return None
    filled = _BAR_WIDTH
    if row.used < row.limit:
        filled = min(_BAR_WIDTH - 1, math.ceil(_BAR_WIDTH * row.used / row.limit))
    return f"[{'#' * filled:.<{_BAR_WIDTH}}]"
