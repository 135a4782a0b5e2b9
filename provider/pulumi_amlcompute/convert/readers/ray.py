"""Reads a cluster file of Ray's launcher for Azure (`ray up`), and makes an Azure ML cluster for each node type."""

import math
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from ...model.azure.hardware import check_retirement_date, find_gpus, is_retired
from ...model.diagnostics import Diagnostic
from ...model.schema.cluster import ClusterSpec
from ...model.spelling import normalize_word
from ...user_files import file_location
from ..builder import Conversion, DraftBuilder
from ..drafts import RESOURCE_GROUP, ConfigRef, Explained
from ..fields import Field
from ..lookalikes import PRIORITY_SWITCHES, by_spelling, find_meant, misplaced_key_error
from ..placeholders import config_in_place_of, is_placeholder

# Ray's own defaults for Azure.
_DEFAULT_MAX_WORKERS = 2
_DEFAULT_IDLE_MINUTES = 5
_DEFAULT_SIZE = "Standard_D2s_v3"
_MAX_NAME_LENGTH = 32
_DECISIVE_KEYS = by_spelling(
    {
        "min_workers in a node type": ["min_workers"],
        "max_workers": ["max_workers"],
        "idle_timeout_minutes": ["idle_timeout_minutes"],
        "provider.location": ["location", "region"],
        "provider.subscription_id": ["subscription_id"],
        "azure_arm_parameters.vmSize": ["vmSize"],
        "azure_arm_parameters.priority": ["priority", "vmPriority", *PRIORITY_SWITCHES],
    }
)
"""The keys that decide a place or a price, and the names by which to know one that is misspelt or misplaced."""
_GPU_SERIES = re.compile(r"(standard_)?n[cdvg]\d", re.IGNORECASE)
_PLAIN_OS_PUBLISHERS = ("canonical", "debian", "redhat", "openlogic", "suse", "almalinux", "resf", "oracle")
_IMAGE_WITH_DRIVER = re.compile(r"hpc|gpu|nvidia|cuda", re.IGNORECASE)
_INSTALLS_DRIVER = re.compile(r"nvidia-?(gpu)?driver|cuda-drivers|ubuntu-drivers|nvidia-linux|amdgpu", re.IGNORECASE)
_GRID_DRIVER = re.compile(r"\bgrid\b|NvidiaGpuDriver", re.IGNORECASE)


@dataclass(frozen=True)
class _NodeType:
    name: str
    is_head: bool
    settings: Field
    """The mapping with `min_workers` and `max_workers`. In the older layout, that is the whole document."""
    node_config: Field
    resources: Field


def matches(document: Field) -> bool:
    layout_keys = ("available_node_types", "head_node", "worker_nodes", "cluster_name")
    return document.has("provider") and document.has(*layout_keys)


def read(document: Field, conversion: Conversion) -> None:
    if document["provider.type"].as_keyword() != "azure":
        raise document["provider.type"].error("This cluster file is not for Azure.", "Give one whose type is azure.")
    names: set[str] = set()
    cluster_name = document["cluster_name"]
    if cluster_name and not _split_words(cluster_name.as_text()):
        because = "a compute's name can have only Latin letters and digits"
        conversion.warn_ignored(cluster_name, because, "Check that no other cluster has the names in the program.")
    worker_limits: dict[DraftBuilder, int | ConfigRef] = {}
    for node_type in _list_node_types(document):
        builder = DraftBuilder(node_type.node_config, "AmlCompute", ClusterSpec, conversion)
        if is_placeholder(cluster_name.as_text()):
            builder.set("compute_name", config_in_place_of(cluster_name.as_text()), cluster_name)
        else:
            builder.set("compute_name", _choose_name(cluster_name.as_text() or "", node_type, names), document)
        builder.set("location", document["provider.location"].as_text(), document["provider.location"])
        _set_subscription(builder, document["provider.subscription_id"])
        _reject_zone_and_price_limit(document, node_type)
        _set_machine(builder, document, node_type)
        _check_machine(builder, document, node_type)
        worker_limits[builder] = _set_node_counts(builder, document, node_type)
        _set_idle_time(builder, node_type.settings["idle_timeout_minutes"] or document["idle_timeout_minutes"])
        builder.set_tags(node_type.node_config["tags"])
    _share_overall_limit(document, worker_limits, conversion)
    for builder in worker_limits:
        builder.finish()
    document["idle_timeout_minutes"].skip()  # Every node type may have its own.
    for field in document.unread():
        if field.node.value != "0" and (right_key := find_meant(field, _DECISIVE_KEYS)):
            raise misplaced_key_error(field, right_key)
    # Name each of the machine's parameters once, however many node types have it.
    unread = (re.sub(r"(?i)^.*\.(?=azure_arm_parameters\.)", "", each.path) for each in document.unread())
    if keys := ", ".join(dict.fromkeys(unread)):
        cause = f"These keys are ignored, because an Azure ML cluster has no such setting: {keys}."
        conversion.warn(document, cause, code="ignored-key")


def _list_node_types(document: Field) -> list[_NodeType]:
    if not document["available_node_types"]:  # This is the older layout.
        return [
            _NodeType(name, name == "head", document, document[key], document[key]["resources"])
            for name, key in (("head", "head_node"), ("worker", "worker_nodes"))
        ]
    types = document["available_node_types"].members()
    head = str(document["head_node_type"].as_text()).lower()
    if head not in map(str.lower, types):
        raise document["head_node_type"].error("This is not one of available_node_types.", "Name the head's type.")
    return [
        _NodeType(name, name.lower() == head, each, each["node_config"], each["resources"])
        for name, each in types.items()
    ]


def _choose_name(cluster_name: str, node_type: _NodeType, taken: set[str]) -> str:
    """Return a new name, and add it to `taken`. `gpu-docker` and `ray.worker.gpu` give `ray-gpu-docker-worker`."""
    prefix_words = dict.fromkeys(_split_words(f"ray {cluster_name}"))
    suffix = "".join(f"-{word}" for word in _split_words(node_type.name) if word not in prefix_words)[:20]
    stem = _append("-".join(prefix_words), suffix)
    name = stem
    number = 1
    while name in taken:
        number += 1
        name = _append(stem, f"-{number}")
    taken.add(name)
    return name


def _append(name: str, suffix: str) -> str:
    """Append a suffix, and shorten the name if there is no room for it."""
    return (name[: _MAX_NAME_LENGTH - len(suffix)].rstrip("-") + suffix).rstrip("-")


def _split_words(text: str) -> list[str]:
    without_accents = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.findall(r"[a-z0-9]+", without_accents.lower())


def _set_subscription(builder: DraftBuilder, subscription: Field) -> None:
    """Keep the clusters in the file's subscription. Ray has no workspace, so its names come from config."""
    if subscription:
        builder.set("subscription_id", subscription.as_text(), subscription)
        builder.set("resource_group_name", RESOURCE_GROUP, subscription)
        builder.set("workspace_name", ConfigRef("workspaceName"), subscription)


def _reject_zone_and_price_limit(document: Field, node_type: _NodeType) -> None:
    parameters = node_type.node_config["azure_arm_parameters"]
    zone = parameters["availability_zone"] or document["provider.availability_zone"]
    if normalize_word(_peek(zone)) not in ("", "auto", "none"):
        cause = "An Azure ML cluster cannot be kept in an availability zone."
        raise zone.error(cause, "If any zone of the region will do, remove this key.", code="cannot-keep")
    price = parameters["billingProfile.maxPrice"]
    if not re.fullmatch(r"(-1(\.0*)?)?", _peek(price).strip()):  # -1 sets no limit.
        cause = "An Azure ML cluster cannot limit the price of its nodes."
        raise price.error(cause, "If you accept the low-priority price, remove this key.", code="cannot-keep")
    parameters["billingProfile"].skip()


def _set_machine(builder: DraftBuilder, document: Field, node_type: _NodeType) -> None:
    size = node_type.node_config["azure_arm_parameters.vmSize"]
    priority = node_type.node_config["azure_arm_parameters.priority"]
    may_omit_size = node_type.settings is document and not node_type.node_config  # The older layout has defaults.
    if not size and not may_omit_size:
        raise size.missing_error()
    if is_placeholder(priority.as_text()):
        builder.set("vm_priority", config_in_place_of(priority.as_text()), priority)
    elif priority.as_keyword() not in ("", "regular", "spot", "low"):
        raise priority.error("This is not a priority.", "Use Regular or Spot.")
    builder.set("vm_size", size.as_text() or _DEFAULT_SIZE, size)
    # A file that does not describe its workers gets Ray's default workers, which are Spot.
    if priority.as_keyword() in ("spot", "low") or not (size or node_type.is_head):
        builder.set("vm_priority", "lowpriority", priority)
    node_type.resources["CPU"].skip()  # The size implies it.


def _check_machine(builder: DraftBuilder, document: Field, node_type: _NodeType) -> None:
    """Warn about whatever keeps Ray from getting this type of node, or from using its GPUs."""
    size = builder.values["vm_size"]
    parameters = node_type.node_config["azure_arm_parameters"]
    gpu_count = _read_decimal(node_type.resources["GPU"])
    if is_placeholder(size):
        return
    role = "head" if node_type.is_head else "worker"
    commands = [document[key] for key in ("initialization_commands", "setup_commands", f"{role}_setup_commands")]
    commands += [node_type.settings[key] for key in ("initialization_commands", "worker_setup_commands")]
    publisher = _peek(parameters["imagePublisher"]).strip()
    image = _peek(parameters["imageOffer"], parameters["imageSku"])
    # What a custom image contains is not known.
    driver_warnings = () if parameters["imageId"] else _check_driver(size, publisher, image, _peek(*commands))
    for origin, warnings in [
        (parameters["vmSize"], driver_warnings),
        (node_type.resources["GPU"], _check_gpu_count(size, gpu_count)),
        (parameters["vmSize"], _check_size(size, builder.conversion.today)),
    ]:
        subjects = file_location(origin.file, origin.node.line, node_type.settings.path.partition(".")[2] or role)
        builder.conversion.warnings += [replace(warning, subjects=subjects) for warning in warnings]


def _set_node_counts(builder: DraftBuilder, document: Field, node_type: _NodeType) -> int | ConfigRef:
    """Set the cluster's limits, and return how many of its nodes Ray would count as workers."""
    settings = node_type.settings
    total = _first_set(document["max_workers"].as_int(), _DEFAULT_MAX_WORKERS)
    minimum = 0
    maximum: int | ConfigRef = 0 if node_type.is_head else total
    if not (node_type.is_head and settings is document):  # The older layout's limits apply only to the workers.
        minimum = _first_set(settings["min_workers"].as_int(), minimum)
        maximum = _first_set(settings["max_workers"].as_int(), maximum)
    if isinstance(total, int):
        cause = f"This is more than the {total} workers that the top-level max_workers, or its default, allows."
        if isinstance(minimum, int) and minimum > total:
            raise settings["min_workers"].error(cause, "Raise the top-level max_workers.", code="conflicting-keys")
        if isinstance(maximum, int) and maximum > total:
            cause += " The cluster gets the lower limit, as it does with Ray."
            builder.conversion.warn(settings["max_workers"], cause, code="limit-lowered")
            maximum = total
    workers = maximum
    if node_type.is_head and isinstance(maximum, int):
        maximum += 1
    if node_type.is_head and minimum == 0:
        builder.comments.append("This was Ray's head node. An Azure ML job starts its own head, so no node is kept on.")
    builder.set("min_nodes", minimum, settings["min_workers"])
    builder.set("max_nodes", maximum, settings["max_workers"])
    return workers


def _share_overall_limit(document: Field, limits: dict[DraftBuilder, int | ConfigRef], conversion: Conversion) -> None:
    """Leave each cluster's limit to config, if together they could have more workers than Ray allowed."""
    total = _first_set(document["max_workers"].as_int(), _DEFAULT_MAX_WORKERS)
    known = sum(limit for limit in limits.values() if isinstance(limit, int))
    if known <= (total if isinstance(total, int) else 0):
        return
    for builder, limit in limits.items():
        if limit:
            builder.values["max_nodes"] = Explained(kind=int)
    cause = f"Azure ML has no limit across clusters, and together the node types allow {known} workers."
    remedy = "Divide the overall limit among the clusters, whose max_nodes the program reads from stack config."
    conversion.warn(document["max_workers"], cause, remedy, code="limit-not-shared")


def _set_idle_time(builder: DraftBuilder, timeout: Field) -> None:
    if is_placeholder(timeout.as_text()):
        builder.set("idle_seconds_before_scaledown", config_in_place_of(timeout.as_text(), int), timeout)
        return
    exact = _first_set(_read_decimal(timeout), _DEFAULT_IDLE_MINUTES) * 60
    seconds = round(exact)
    if not math.isclose(seconds, exact):
        cause = f"This is not a whole number of seconds, so the program has {seconds}."
        builder.conversion.warn(timeout, cause, code="value-rounded")
    builder.set("idle_seconds_before_scaledown", seconds, timeout)


def _first_set(*values: Any) -> Any:
    return next(value for value in values if value is not None)


def _read_decimal(field: Field) -> float | None:
    if is_placeholder(field.as_text()):
        return None
    if field and not re.fullmatch(r"[0-9]{1,9}(\.[0-9]*)?|\.[0-9]+", field.as_text()):
        raise field.error(f"{field.as_text()[:40]!r} is not a number.", "Write digits only, with no unit.")
    return float(field.as_text()) if field else None


def _peek(*fields: Field) -> str:
    """Return the text of values and lists without marking them as read, so that they are still reported as ignored."""
    items = [item for each in fields for item in Field(each.node, each.file).items()]
    return "\n".join(item.node.value for item in items if isinstance(item.node.value, str))


def _check_driver(size: str, publisher: str, image: str, commands: str) -> Iterator[Diagnostic]:
    """Warn if neither the image (its offer and SKU) nor the setup commands bring the driver that the GPU needs."""
    has_gpu = find_gpus(size) or _GPU_SERIES.match(size)
    is_plain_image = publisher.lower() in _PLAIN_OS_PUBLISHERS and not _IMAGE_WITH_DRIVER.search(image)
    if has_gpu and is_plain_image and not _INSTALLS_DRIVER.search(commands):
        cause = f"{size} has a GPU, but its image from {publisher} has no GPU driver, so Ray cannot use the GPU."
        driver = "NVIDIA's GRID driver, which an A10 needs" if _has_a10(size) else "a driver"
        remedy = f"Azure ML clusters have a driver. To keep using `ray up`, install {driver}, or change the image."
        yield Diagnostic("warning", "no-gpu-driver", cause, remedy)
    elif _has_a10(size) and not _GRID_DRIVER.search(f"{image} {commands}"):
        cause = f"{size} has an A10 GPU, which does not work with the CUDA driver of the data science and HPC images."
        yield Diagnostic("warning", "no-grid-driver", cause, "To keep using `ray up`, install NVIDIA's GRID driver.")


def _check_gpu_count(size: str, declared: float | None) -> Iterator[Diagnostic]:
    """Warn if the file declares a number of GPUs that the size does not have."""
    gpus = find_gpus(size)
    if gpus is None and _GPU_SERIES.match(size):  # This is a GPU size that we do not know.
        return
    count = gpus.count if gpus else 0
    if declared not in (None, count):
        cause = f"The file declares GPU: {declared:g}, which Ray trusts, but {size} has {gpus or 'no GPU'}."
        yield Diagnostic("warning", "wrong-gpu-count", cause, f"Declare GPU: {count}, or change the size.")


def _check_size(size: str, today: date) -> Iterator[Diagnostic]:
    """Warn if a cluster of this size may get no nodes."""
    if _has_a10(size):
        cause = "Azure ML may not offer A10 sizes for clusters."
        yield Diagnostic("warning", "a10-size", cause, "Run `amlcompute sizes` to see which sizes it offers.")
    if not is_retired(size, today):  # The builder reports a retired size, for every format.
        yield from check_retirement_date(size, today)


def _has_a10(size: str) -> bool:
    gpus = find_gpus(size)
    return gpus is not None and gpus.model == "A10"
