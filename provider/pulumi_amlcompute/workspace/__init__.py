"""`Workspace`, the client for scripts and notebooks, with its results and errors."""

from ..arm.deadline import TimedOut
from ..model.azure.capacity import Price, Quota, Usage
from ..model.azure.runs import Node, Run
from .client import Workspace
from .connection import NotFound
from .results import Compute, Status, Use, Uses
from .sizes import Size

__all__ = [
    "Compute",
    "Node",
    "NotFound",
    "Price",
    "Quota",
    "Run",
    "Size",
    "Status",
    "TimedOut",
    "Usage",
    "Use",
    "Uses",
    "Workspace",
]
