"""Why Ray, on Azure's plain virtual machines, sees no GPU or gets no node."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from ...model.azure.hardware import gpus_of, retirement_of
from ...model.diagnostics import plural

_GPU_SERIES = re.compile(r"(standard_)?n[cdvg]\d", re.IGNORECASE)
_SIZE_NAME = re.compile(r"[\w-]+")
_PLAIN_PUBLISHERS = ("canonical", "debian", "redhat", "openlogic", "suse", "almalinux", "resf", "oracle")
_WITH_DRIVER = re.compile(r"hpc|gpu|nvidia|cuda", re.IGNORECASE)
_INSTALLS_DRIVER = re.compile(r"nvidia-?(gpu)?driver|cuda-drivers|ubuntu-drivers|nvidia-linux|amdgpu", re.IGNORECASE)


@dataclass(frozen=True)
class Machine:
    size: str
    declared_gpus: float | None
    publisher: str
    image: str
    """Its offer and SKU."""
    has_own_image: bool
    """Nothing is known of an image that the user made."""
    commands: str
    """What Ray runs on a new node."""


def faults_of(machine: Machine, today: date) -> Iterator[tuple[bool, str]]:
    """Yield each fault, and whether it lies in the declared number of GPUs rather than in the size."""
    size, declared, gpus = machine.size, machine.declared_gpus, gpus_of(machine.size)
    if not _SIZE_NAME.fullmatch(size):
        return
    has_gpu = bool(gpus or _GPU_SERIES.match(size))
    if has_gpu and (fault := _driver_fault(machine)):
        yield False, fault
    count = gpus.count if gpus else None if has_gpu else 0
    if declared is not None and count is not None and declared != count:
        has = f"has {gpus}" if gpus else "has no GPU"
        yield True, f"declares {declared:g}, and {size} {has}. Ray believes the file; declare {plural(count, 'GPU')}."
    if gpus and gpus.model == "A10":
        yield False, "Azure ML may not offer A10 sizes for clusters. `amlcompute sizes` lists those that it does."
    if retirement := retirement_of(size):
        when = "was retired on" if retirement.on <= today else "retires on"
        yield False, f"{size} {when} {retirement.on}, and gets no nodes after. Its successor is {retirement.successor}."


def _driver_fault(machine: Machine) -> str | None:
    gpus, image = gpus_of(machine.size), machine.image
    if machine.has_own_image:
        return None
    plain = machine.publisher.strip().lower() in _PLAIN_PUBLISHERS and not _WITH_DRIVER.search(image)
    is_a10 = gpus is not None and gpus.model == "A10"
    if plain and not _INSTALLS_DRIVER.search(machine.commands):
        driver = "NVIDIA's GRID driver, which an A10 needs" if is_a10 else "a driver"
        return (
            f"{machine.size} has a GPU, and its image from {machine.publisher.strip()} has no GPU driver, so Ray sees "
            "no GPU that works, whatever the file declares. A node of an Azure ML cluster brings the driver. "
            f"To stay with `ray up`, install {driver}, or use an image that has it."
        )
    if is_a10 and not re.search(r"\bgrid\b|NvidiaGpuDriver", f"{image} {machine.commands}", re.IGNORECASE):
        return (
            f"{machine.size} has an A10, which needs NVIDIA's GRID driver. With the usual CUDA driver, which the "
            "data science and HPC images have, the GPU does not work. To stay with `ray up`, install the GRID driver."
        )
    return None
