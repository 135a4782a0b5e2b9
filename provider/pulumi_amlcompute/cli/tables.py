"""How each of the client's results is printed."""

import math
import re
from collections.abc import Iterator, Sequence
from datetime import date

from ..model.azure.computes import parse_timestamp
from ..model.spelling import family_key
from ..workspace import Compute, Node, Quota, Run, Size, Status, Usage
from .options import Output
from .printing import note, print_result, table

_KINDS = {"AmlCompute": "cluster", "ComputeInstance": "instance"}
_TOTALS = {"computes": "Computes", "dedicated": "Dedicated cores", "lowpriority": "Low-priority cores"}
_BAR = 20
_NODE_ID = 12
"""Azure's have 72 characters. As with commits, the first few tell them apart."""


def print_computes(computes: list[Compute], output: Output) -> None:
    rows = [
        (each.name, _KINDS.get(each.type, each.type), each.status.state, each.vm_size, _node_range(each))
        for each in computes
    ]
    _print_list(computes, output, "computes", ("NAME", "TYPE", "STATE", "SIZE", "NODES"), rows)
    if output is Output.TABLE and (troubled := [each.name for each in computes if each.status.errors]):
        note(f"Azure reports errors or notices for {', '.join(troubled)}. `amlcompute show NAME` prints them.")


def print_compute(compute: Compute, output: Output) -> None:
    settings = compute.model_dump(exclude={"name", "type", "status"})
    _print_fields(
        compute, {"name": compute.name, "type": compute.type, **_status_fields(compute.status), **settings}, output
    )


def print_status(status: Status, output: Output) -> None:
    _print_fields(status, _status_fields(status), output)


def print_nodes(nodes: list[Node], output: Output) -> None:
    rows = [
        (
            node.id[:_NODE_ID],
            node.state,
            f"{node.public_ip}:{node.port}" if node.public_ip and node.port else node.public_ip or node.private_ip,
            node.run_id,
        )
        for node in nodes
    ]
    _print_list(nodes, output, "nodes", ("NODE", "STATE", "ADDRESS", "RUN"), rows)


def print_runs(runs: list[Run], output: Output) -> None:
    rows = [
        (run.id, run.status, (at := parse_timestamp(run.created_on)) and f"{at:%Y-%m-%dT%H:%MZ}", run.display_name)
        for run in runs
    ]
    _print_list(runs, output, "such runs", ("RUN", "STATUS", "CREATED", "NAME"), rows)


def print_sizes(sizes: list[Size], priority: str, output: Output) -> None:
    sizes = sorted(sizes, key=lambda size: re.sub(r"\d+", lambda digits: digits[0].zfill(6), size.name.lower()))
    price = "/".join([*sorted({size.currency for size in sizes if size.prices}), "HOUR"])
    nodes = [size.dedicated_nodes if priority == "dedicated" else size.lowpriority_nodes for size in sizes]
    rows = [
        (
            size.name,
            size.vcpus,
            f"{size.memory_gb:g}",
            _gpus(size),
            _price(size, priority),
            "?" if free is None else free,
            _retirement(size),
        )
        for size, free in zip(sizes, nodes, strict=True)
    ]
    headers = ("SIZE", "CPUS", "GB", "GPUS", price, "NODES", "RETIRES")
    _print_list(sizes, output, "such sizes", headers, rows, right=("CPUS", "GB", price, "NODES"))
    if output is Output.TABLE and None in nodes:
        note("? means that the quota is not reported or not readable. See `amlcompute usage` and `amlcompute quota`.")


def print_usages(usages: list[Usage], output: Output) -> None:
    usages = sorted(usages, key=lambda row: (row.kind not in _TOTALS, row.kind, row.name.lower()))
    rows = [(_usage_title(row), row.used, row.limit, _bar(row)) for row in usages]
    _print_list(usages, output, "limits", ("QUOTA", "USED", "LIMIT", "SHARE"), rows, right=("USED", "LIMIT"))


def print_quotas(quotas: list[Quota], output: Output) -> None:
    own = {family_key(row.family): row.limit for row in quotas if row.workspace_id}
    shared = sorted((row for row in quotas if not row.workspace_id), key=lambda row: family_key(row.family))
    rows = [(row.family, row.limit, own.get(family_key(row.family), row.limit)) for row in shared]
    headers = ("FAMILY", "SUBSCRIPTION", "WORKSPACE")
    _print_list(quotas, output, "limits", headers, rows, right=headers[1:])


def _print_list(
    results: Sequence[object],
    output: Output,
    noun: str,
    headers: Sequence[str],
    rows: Sequence[Sequence[object]],
    right: Sequence[str] = (),
) -> None:
    if not rows and output is Output.TABLE:
        note(f"There are no {noun}.")
    else:
        print_result(results, output, lambda: table(headers, rows, right))


def _print_fields(result: object, fields: dict[str, object], output: Output) -> None:
    rows = [(name, line) for name, value in fields.items() for line in _lines(value)]
    print_result(result, output, lambda: table(("", ""), rows))


def _lines(value: object) -> Iterator[object]:
    """An item of a list gets a line of its own, and what is not set gets none."""
    if isinstance(value, list | tuple):
        for item in value:
            yield from _lines(item)
    elif isinstance(value, dict):
        if value:
            yield ", ".join(f"{key}={item}" for key, item in value.items())
    elif value is not None:
        yield value


def _status_fields(status: Status) -> dict[str, object]:
    fields = status.model_dump(exclude={"provisioning_state"})
    return fields | {"node_counts": {state: count for state, count in (status.node_counts or {}).items() if count}}


def _node_range(compute: Compute) -> str | None:
    now = compute.status.current_nodes
    return None if compute.max_nodes is None else f"{'?' if now is None else now}/{compute.max_nodes}"


def _gpus(size: Size) -> object:
    return f"{size.gpus}x{size.gpu_model}-{size.gpu_memory_gb}GB" if size.gpu_model else size.gpus or None


def _price(size: Size, priority: str) -> str:
    return "-".join(dict.fromkeys(f"{amount:.2f}" for amount in size.hourly(priority) or ()))


def _retirement(size: Size) -> object:
    return "retired" if size.retires_on and size.retires_on <= date.today() else size.retires_on


def _usage_title(row: Usage) -> str:
    return _TOTALS.get(row.kind) or row.name + " (low priority)" * (row.kind == "family_lowpriority")


def _bar(row: Usage) -> str | None:
    """Any use shows, and only a limit that is reached looks full."""
    if row.limit is None or not (row.limit or row.used):
        return None
    filled = _BAR if row.used >= row.limit else min(_BAR - 1, math.ceil(_BAR * row.used / row.limit))
    return f"[{'#' * filled:.<{_BAR}}]"
