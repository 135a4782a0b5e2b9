"""What the steps of one run ask of Azure, alone and together. They share quota, subnets and role assignments."""

from collections import defaultdict
from collections.abc import Mapping

from ..model.diagnostics import if_known
from ..model.planning.machines import Machines, Region
from ..model.planning.step import Step
from ..model.values import is_known


class Run:
    """The report knows every step at once. The provider knows those that the engine has shown it so far."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._planned: dict[str, Machines | None] = {}
        """By key. None means that the run deletes the compute."""
        self._added: defaultdict[Region | None, dict[str, int]] = defaultdict(dict)
        """For each compute that a region gains, how many the run adds there before it."""

    def add(self, step: Step) -> None:
        self.steps.append(step)
        if step.old and step.deletes_old_compute:
            self._planned.setdefault(step.old.key, None)
        if step.new:
            self.add_unchanged(step.new)
            if adds_compute(step):
                added = self._added[_find_region(step.new)]
                added.setdefault(step.new.key, len(added))

    def add_unchanged(self, machines: Machines) -> None:
        """Count a compute toward the limits that computes share."""
        self._planned[machines.key] = machines

    def machines_afterwards(self, live: Mapping[str, Machines]) -> list[Machines]:
        """Return these computes and the run's own, as they will be after the run."""
        return [each for each in {**live, **self._planned}.values() if each]

    def count_added_before(self, machines: Machines) -> int:
        return self._added[_find_region(machines)].get(machines.key, 0)

    def forget_additions(self) -> None:
        """Call this when Azure's own count is read again, because that includes what the run has created so far."""
        self._added.clear()


def adds_compute(step: Step) -> bool:
    """Return whether the step leaves its region with one compute more."""
    old = step.predecessor
    return step.creates and (old is None or _find_region(old) != _find_region(step.machines))


def _find_region(machines: Machines) -> Region | None:
    return if_known(lambda: machines.region)


def has_new_size(step: Step) -> bool:
    """Return whether the size is judged in full: the compute is new, is resized, or is looked at as it is."""
    old = step.predecessor
    if step.creates or step.exists or old is None:
        return True
    return not old.is_cluster and if_known(lambda: old.vm_size) != if_known(lambda: step.machines.vm_size)


def raises_minimum(step: Step) -> bool:
    return has_new_size(step) or _may_increase(step, "min_nodes")


def grows(step: Step) -> bool:
    """Return whether the compute may need more of Azure than it has. An update that does not is never blocked."""
    return raises_minimum(step) or _may_increase(step, "max_nodes")


def _may_increase(step: Step, name: str) -> bool:
    old = step.predecessor.values.get(name, 1) if step.predecessor else 0
    new = step.machines.values.get(name, 1)
    # In the report a secret is unknown on both sides, and the preview's own findings cover it.
    return old is not new and (not is_known(old, new) or new > old)
