"""The work of `amlcompute doctor`: read and judge."""

from collections.abc import Sequence

from ..model.azure.computes import LiveCompute
from ..model.diagnostics import AmlComputeError
from ..model.spelling import did_you_mean
from ..preflight.facts import Unavailable
from ..workspace.connection import Connection
from .diagnosis import Diagnosis, diagnose, diagnose_absence
from .reader import DoctorReader, side_by_side


def check_up(connection: Connection, name: str | None, datastores: Sequence[str] = ()) -> list[Diagnosis]:
    """Diagnose one compute, or all. Raise AmlComputeError if the computes themselves cannot be read."""
    examiner, today = DoctorReader(connection.computes, connection.id), connection.arm.clock.now().date()
    if name is None:
        found = connection.all()
        examiner.remember_computes(found)
    elif live := connection.computes.get(connection.compute_id(name), connection.deadline()):
        found = [live]
    else:
        return [diagnose_absence(examiner.look_for(name))]
    _require_datastores(examiner, datastores)

    def diagnosis(live: LiveCompute) -> Diagnosis:
        seen = examiner.examine(live, datastores)
        return diagnose(connection.compute_id(live.name), live, seen, today, named=name is not None)

    return side_by_side(diagnosis, found)


def _require_datastores(examiner: DoctorReader, wanted: Sequence[str]) -> None:
    """A mistyped name must not pass as a datastore with no fault."""
    if not wanted or isinstance(datastores := examiner.datastores(), Unavailable):
        return
    names = [each.name for each in datastores]
    for name in wanted:
        if name.lower() not in map(str.lower, names):
            hint = did_you_mean(name, names) or "`az ml datastore list` shows those that it has."
            raise AmlComputeError(f"the workspace has no datastore {name!r}. {hint}")
