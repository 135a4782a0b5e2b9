"""One interface to every kind of resource, for a front end to drive."""

from typing import Any, Protocol

from ..model import ids
from ..model.diagnostics import AmlComputeError
from ..model.planning.state import Inputs, State
from ..model.schema.compute import ComputeSpec, WorkspaceResourceSpec
from ..model.schema.kinds import COMPUTE_SPECS
from ..model.values import Json, Values
from . import check as review
from . import create, delete, inputs, preflight, read, update
from .check import Verdict
from .quota import QuotaLifecycle
from .session import Call


class Lifecycle(Protocol):
    @property
    def spec(self) -> type[WorkspaceResourceSpec]: ...

    def check(self, call: Call[Any], given: Values, earlier: Inputs | None) -> tuple[Inputs, Json]:
        """Return the inputs to store, and the outputs that an update would leave as they are."""

    def diff(self, call: Call[Any], stored: State, declared: Inputs, checked: bool) -> Verdict: ...
    def create(self, call: Call[Any], declared: Inputs) -> State: ...
    def read(self, call: Call[Any], resource_id: str, stored: State) -> State | None: ...
    def update(self, call: Call[Any], stored: State, declared: Inputs) -> State: ...
    def delete(self, call: Call[Any], stored: State) -> None: ...
    def id_of(self, stored: State) -> str: ...


class ComputeLifecycle:
    def __init__(self, spec: type[ComputeSpec]) -> None:
        self.spec = spec

    def check(self, call: Call[ComputeSpec], given: Values, earlier: Inputs | None) -> tuple[Inputs, Json]:
        declared = inputs.completed(call, given, earlier)
        review.register(call, declared)
        if earlier:
            preflight.count_in(call, declared)
            if declared.has_known_id and declared.compute_id.canonical == earlier.compute_id.canonical:
                call.session.claims[declared.compute_id.canonical] = call.meta.urn
            return declared, review.lasting_outputs(call, declared, earlier)
        review.review_create(call, declared)
        if declared.has_known_id:
            call.session.claims[declared.compute_id.canonical] = call.meta.urn
        return declared, {}

    def read(self, call: Call[ComputeSpec], resource_id: str, stored: State) -> State | None:
        if not call.meta.external:
            return read.read(call, stored)
        found = read.read_external(call, ids.parse(resource_id, ids.COMPUTE))
        if found is None and not stored.outputs:
            raise AmlComputeError(f"{resource_id} does not exist. Correct the id.")
        return found

    def id_of(self, stored: State) -> str:
        return stored.compute_id.canonical

    diff = staticmethod(review.review_change)
    create = staticmethod(create.create)
    update = staticmethod(update.update)
    delete = staticmethod(delete.delete)


LIFECYCLES: dict[str, Lifecycle] = {kind: ComputeLifecycle(spec) for kind, spec in COMPUTE_SPECS.items()}
LIFECYCLES[QuotaLifecycle.spec.kind] = QuotaLifecycle()
