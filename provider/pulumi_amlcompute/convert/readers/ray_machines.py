"""Rules that say why Ray, on Azure's plain virtual machines, finds no GPU or gets no nodes."""

import re
from collections.abc import Iterator
from datetime import date

from ...model.azure.hardware import check_retirement_date, find_gpus, is_retired
from ...model.diagnostics import Diagnostic

_GPU_SERIES = re.compile(r"(standard_)?n[cdvg]\d", re.IGNORECASE)
_PLAIN_OS_PUBLISHERS = ("canonical", "debian", "redhat", "openlogic", "suse", "almalinux", "resf", "oracle")
_IMAGE_WITH_DRIVER = re.compile(r"hpc|gpu|nvidia|cuda", re.IGNORECASE)
_INSTALLS_DRIVER = re.compile(r"nvidia-?(gpu)?driver|cuda-drivers|ubuntu-drivers|nvidia-linux|amdgpu", re.IGNORECASE)
_GRID_DRIVER = re.compile(r"\bgrid\b|NvidiaGpuDriver", re.IGNORECASE)


def check_driver(size: str, publisher: str, image: str, commands: str) -> Iterator[Diagnostic]:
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


def check_gpu_count(size: str, declared: float | None) -> Iterator[Diagnostic]:
    """Warn if the file declares a number of GPUs that the size does not have."""
    gpus = find_gpus(size)
    if gpus is None and _GPU_SERIES.match(size):  # This is a GPU size that we do not know.
        return
    count = gpus.count if gpus else 0
    if declared not in (None, count):
        cause = f"The file declares GPU: {declared:g}, which Ray trusts, but {size} has {gpus or 'no GPU'}."
        yield Diagnostic("warning", "wrong-gpu-count", cause, f"Declare GPU: {count}, or change the size.")


def check_size(size: str, today: date) -> Iterator[Diagnostic]:
    """Warn if a cluster of this size may get no nodes."""
    if _has_a10(size):
        cause = "Azure ML may not offer A10 sizes for clusters."
        yield Diagnostic("warning", "a10-size", cause, "Run `amlcompute sizes` to see which sizes it offers.")
    if not is_retired(size, today):  # The builder reports a retired size, for every format.
        yield from check_retirement_date(size, today)


def _has_a10(size: str) -> bool:
    gpus = find_gpus(size)
    return gpus is not None and gpus.model == "A10"
