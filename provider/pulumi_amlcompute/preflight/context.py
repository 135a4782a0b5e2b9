"""What a preflight rule is asked about."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

from ..model.azure.capacity import VmSize
from .evaluation import require
from .facts import ComputeDemand, Facts, Unavailable


def grows(old: ComputeDemand, new: ComputeDemand) -> bool:
    return rises(old.min_nodes, new.min_nodes) or rises(old.max_nodes, new.max_nodes)


def rises(old: int | Unavailable, new: int | Unavailable) -> bool:
    """An unknown count may turn out higher."""
    return isinstance(old, Unavailable) or isinstance(new, Unavailable) or new > old


@dataclass(frozen=True)
class RuleContext:
    """A compute that is created, replaced or grown."""

    new: ComputeDemand
    facts: Facts
    today: date
    creates: bool = True
    old: ComputeDemand | None = None
    """What it replaces or grows from."""
    planned: Mapping[str, ComputeDemand | None] = field(default_factory=dict)
    """What else the run declares, by key. None: the run deletes it."""
    slots_planned: int = 0
    """The computes that the run adds to this region before this one."""
    has_pending_dependencies: bool = False
    """The run creates something first, so what is missing now may exist by then."""

    @property
    def is_cluster(self) -> bool:
        return self.new.compute_type == "AmlCompute"

    @property
    def size(self) -> VmSize | None:
        """The size, if the region offers it for this compute."""
        size = require(self.facts.sizes).get(require(self.new.vm_size))
        return size if size and size.serves(self.new.compute_type, require(self.new.priority)) else None

    @property
    def predecessor(self) -> ComputeDemand | None:
        """The live compute whose nodes this one keeps or frees."""
        live = self.facts.neighbours
        return live.get(self.old.key) if self.old and not isinstance(live, Unavailable) else None

    def fleet(self) -> Iterator[ComputeDemand]:
        """Yield the workspace's computes and the run's, this one included, as they will be."""
        gone = {self.new.key, self.old.key if self.old else ""}
        for key, footprint in {**require(self.facts.neighbours), **self.planned}.items():
            if footprint and key not in gone:
                yield footprint
        yield self.new
