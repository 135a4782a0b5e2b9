"""Azure Machine Learning compute for Pulumi."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .model.diagnostics import AmlComputeError
    from .model.schema.schedules import Schedule
    from .model.schema.scripts import Script, SetupScripts
    from .resources.attached import AttachedCompute
    from .resources.cluster import AmlCompute
    from .resources.instance import ComputeInstance
    from .resources.quota import WorkspaceQuota
    from .workspace import Workspace

__all__ = [
    "AmlCompute",
    "AmlComputeError",
    "AttachedCompute",
    "ComputeInstance",
    "Schedule",
    "Script",
    "SetupScripts",
    "Workspace",
    "WorkspaceQuota",
]

# Loaded on first use: the provider's process and the command each need only a part of the package.
_HOMES = {
    "AmlCompute": ".resources.cluster",
    "AmlComputeError": ".model.diagnostics",
    "AttachedCompute": ".resources.attached",
    "ComputeInstance": ".resources.instance",
    "Schedule": ".model.schema.schedules",
    "Script": ".model.schema.scripts",
    "SetupScripts": ".model.schema.scripts",
    "Workspace": ".workspace",
    "WorkspaceQuota": ".resources.quota",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_HOMES[name], __name__), name)

    def __dir__() -> list[str]:
        return [*globals(), *__all__]
