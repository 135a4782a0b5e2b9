"""Reads a cluster file of Ray's launcher for Azure, and gives a cluster for each node type."""

import re
import unicodedata
from dataclasses import dataclass
from datetime import date
from typing import Any

from ...model.schema.cluster import ClusterSpec
from ..builder import Findings, Reading
from ..fields import Field
from .ray_machines import Machine, faults_of

# Ray's own defaults for Azure.
_MAX_WORKERS, _IDLE_MINUTES, _SIZE = 2, 5, "Standard_D2s_v3"
_PRIORITIES = {"": "dedicated", "regular": "dedicated", "spot": "lowpriority", "low": "lowpriority"}
_LONGEST_NAME = 32
_HEAD = "Ray's head. A job on Azure ML starts its own head on its first node, so this keeps no node running."


@dataclass(frozen=True)
class _NodeType:
    name: str
    is_head: bool
    limits: Field
    """Where its numbers of workers stand."""
    config: Field
    resources: Field


def looks_like(document: Field) -> bool:
    layout = ("available_node_types", "head_node", "worker_nodes", "cluster_name")
    return document.has("provider") and document.has(*layout)


def read(document: Field, findings: Findings, today: date) -> None:
    if document["provider.type"].word() != "azure":
        raise document["provider.type"].error("is not azure. Only a cluster file for Azure names Azure's sizes.")
    names: set[str] = set()
    for node_type in _node_types(document):
        reading = Reading(node_type.config, "AmlCompute", ClusterSpec, findings)
        reading.give("compute_name", _name(document["cluster_name"].text() or "", node_type.name, names), document)
        reading.give("location", document["provider.location"].text(), document["provider.location"])
        _give_machine(reading, document, node_type, today)
        _give_limits(reading, document, node_type)
        reading.give_tags(node_type.config["tags"])
        reading.finish()
    if rest := dict.fromkeys(_short(each.path) for each in document.unread()):
        findings.warn(
            document, f"these keys are not carried over, as a cluster has no such setting: {', '.join(rest)}."
        )


def _short(path: str) -> str:
    """Name a key of a node's configuration once, however many node types have it."""
    return re.sub(r"^.*\.(?=azure_arm_parameters\.)", "", path, flags=re.IGNORECASE)


def _node_types(document: Field) -> list[_NodeType]:
    declared, head = document["available_node_types"], document["head_node_type"]
    if not declared:
        return [
            _NodeType(name, name == "head", document, document[key], document[f"{key}.resources"])
            for name, key in (("head", "head_node"), ("worker", "worker_nodes"))
        ]
    types, head_name = declared.members(), str(head.text()).lower()
    if head_name not in map(str.lower, types):
        raise head.error("does not name one of available_node_types. Give it the head's type.")
    return [
        _NodeType(name, name.lower() == head_name, each, each["node_config"], each["resources"])
        for name, each in types.items()
    ]


def _name(cluster: str, node_type: str, taken: set[str]) -> str:
    """`gpu-docker` and `ray.worker.gpu` give `ray-gpu-docker-worker`."""
    start = dict.fromkeys(_words(f"ray {cluster}"))
    end = "".join(f"-{word}" for word in _words(node_type) if word not in start)[:20]
    stem = name = ("-".join(start)[: _LONGEST_NAME - len(end)].rstrip("-") + end).rstrip("-")
    number = 1
    while name in taken:
        number += 1
        name = f"{stem[: _LONGEST_NAME - len(str(number)) - 1].rstrip('-')}-{number}"
    taken.add(name)
    return name


def _words(text: str) -> list[str]:
    return re.findall(r"[a-z0-9]+", unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().lower())


def _give_machine(reading: Reading, document: Field, node_type: _NodeType, today: date) -> None:
    parameters = node_type.config["azure_arm_parameters"]
    size, priority, gpus = parameters["vmSize"], parameters["priority"], node_type.resources["GPU"]
    if not size and (node_type.config or node_type.limits is not document):
        raise size.error("is missing. Add the size of this node type.")
    if priority.word() not in _PRIORITIES:
        raise priority.error("is neither Regular nor Spot. Use one of the two.")
    # A file that says nothing of its workers gets Ray's own, which are Spot.
    spot = _PRIORITIES[priority.word()] == "lowpriority" or not (size or node_type.is_head)
    reading.give("vm_size", size.text() or _SIZE, size)
    reading.give("vm_priority", "lowpriority" if spot else None, priority)
    node_type.resources["CPU"].skip()  # It repeats what the size has.

    role = "head" if node_type.is_head else "worker"
    commands = [document[key] for key in ("initialization_commands", "setup_commands", f"{role}_setup_commands")]
    commands += [node_type.limits[key] for key in ("initialization_commands", "worker_setup_commands")]
    machine = Machine(
        size=size.text() or _SIZE,
        declared_gpus=_decimal(gpus),
        publisher=_peek(parameters["imagePublisher"]),
        image=f"{_peek(parameters['imageOffer'])} {_peek(parameters['imageSku'])}",
        has_own_image=bool(parameters["imageId"]),
        commands="\n".join(map(_peek, commands)),
    )
    for about_the_count, text in faults_of(machine, today):
        place = gpus if about_the_count else size
        reading.findings.warn(Field(place.node, place.file, node_type.limits.path.partition(".")[2] or role), text)


def _give_limits(reading: Reading, document: Field, node_type: _NodeType) -> None:
    limits = node_type.limits
    overall = _first(document["max_workers"].number(), _MAX_WORKERS)
    if node_type.is_head and limits is document:
        least, most = 0, 0
    else:
        least = _first(limits["min_workers"].number(), 0)
        most = _first(limits["max_workers"].number(), 0 if node_type.is_head else overall)
    if isinstance(overall, int):
        cap = f"is above the {overall} workers that the file allows in all, by max_workers at its top or by default."
        if isinstance(least, int) and least > overall:
            raise limits["min_workers"].error(f"{cap} Raise that.")
        if isinstance(most, int) and most > overall:
            reading.findings.warn(limits["max_workers"], f"{cap} The cluster gets that limit, as it does with Ray.")
            most = overall
    if isinstance(most, int):
        most += node_type.is_head
    if node_type.is_head and least == 0:
        reading.notes.append(_HEAD)
    reading.give("min_nodes", least, limits["min_workers"])
    reading.give("max_nodes", most, limits["max_workers"])
    idle = _first(_decimal(limits["idle_timeout_minutes"]), _decimal(document["idle_timeout_minutes"]), _IDLE_MINUTES)
    reading.give("idle_seconds_before_scaledown", round(idle * 60), document["idle_timeout_minutes"])


def _first(*values: Any) -> Any:
    return next(value for value in values if value is not None)


def _decimal(field: Field) -> float | None:
    if field and not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", field.text()):
        raise field.error(f"{field.text()[:40]!r} is not a number. Write digits only, with no unit.")
    return float(field.text()) if field else None


def _peek(field: Field) -> str:
    """Return the text of a value or a list, and leave it unread: it is judged, and not carried over."""
    nodes = field.node.value if isinstance(field.node.value, list) else [field.node]
    return "\n".join(node.value for node in nodes if isinstance(node.value, str) and not node.null)
