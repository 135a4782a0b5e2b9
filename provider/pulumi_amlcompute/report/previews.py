"""From a preview's steps to one entry for each resource. Secret arguments go no further than this module."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import ValidationError

from ..model.diagnostics import Diagnostic
from ..model.planning.state import Inputs, State
from ..model.schema.compute import ComputeSpec, WorkspaceResourceSpec
from ..model.schema.kinds import SPECS
from ..model.values import UNKNOWN, Json, Values, is_known, leaves
from ..preflight.facts import ComputeDemand
from ..user_files import FileError
from .steps import SECRET, Digest, Step, StepState, name_in

R = TypeVar("R", Inputs, State)
_TYPE = "pulumi-python:dynamic/amlcompute:"
_MAKE_ONE = "Give the output of `pulumi preview --json --show-sames`."
# In order of precedence: one resource can have several steps, as with --show-replacement-steps.
_OPERATIONS = {
    "replace": "replace",
    "import-replacement": "replace",
    "create-replacement": "create",
    "create": "create",
    "import": "import",
    "update": "update",
    "same": "same",
    "delete": "delete",
    "delete-replaced": "delete",
    "read": "read",
}


@dataclass(frozen=True)
class Resource:
    """One of this provider's resources. The value of a secret argument is UNKNOWN."""

    stack: str
    urn: str
    op: str
    spec: type[WorkspaceResourceSpec]
    old: State | None
    new: Inputs | None
    unrefreshed: State | None
    """State as it was before the preview's refresh."""
    secrets: frozenset[str]
    replace_reasons: list[str]
    retained: bool
    """The old one stays in Azure when the stack lets go of it."""
    has_pending_dependencies: bool
    warnings: list[Diagnostic]

    @property
    def values(self) -> Values:
        latest = self.new or self.old
        return latest.values if latest else {}

    @property
    def name(self) -> str:
        name = self.values.get("compute_name")
        return name if isinstance(name, str) else name_in(self.urn)

    @property
    def compute(self) -> type[ComputeSpec] | None:
        return self.spec if issubclass(self.spec, ComputeSpec) else None

    @property
    def machines(self) -> type[ComputeSpec] | None:
        """The spec, if this kind has machines that cost money and take quota."""
        return self.compute if "vm_size" in self.spec.arguments() else None


@dataclass(frozen=True)
class Preview:
    stack: str
    errors: list[str] = field(default_factory=list)
    """Why it cannot be trusted. With any, the rest is empty."""
    resources: list[Resource] = field(default_factory=list)
    others: list[Step] = field(default_factory=list)
    """One step for each resource of another provider, changed or not."""
    lacks_sames: bool = False
    refreshed: bool = False


def preview_from(document: Any, name: str) -> Preview:
    """Raise FileError if the document is not the whole of a preview."""
    try:
        digest = Digest.model_validate(document)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the document"
        raise FileError(name, f"it is not a preview ({where}: {first['msg']}). {_MAKE_ONE}") from None
    urns = [urn for urn in (*(s.urn for s in digest.steps), *(d.urn for d in digest.diagnostics)) if "::" in urn]
    stack = "/".join(urns[0].removeprefix("urn:pulumi:").split("::")[1::-1]) if urns else name
    errors = [each.text for each in digest.said("error")]
    if errors or digest.maybe_corrupt:
        return Preview(stack, errors or ["Pulumi says that its state may be corrupt. Run `pulumi refresh`."])
    # The engine's order differs from run to run, and one change should always give one comment.
    steps = sorted(_main_steps(digest.steps), key=lambda step: step.urn)
    if not steps or not digest.change_summary:
        raise FileError(name, f"it holds no finished preview. {_MAKE_ONE}")
    listed = Counter(step.op for step in digest.steps)
    for op in ("create", "update", "replace", "delete"):
        if digest.change_summary.get(op) and not listed[op]:
            raise FileError(name, f"its summary counts a step that it lacks ({op}). {_MAKE_ONE}")
    ours, others = _divided(digest, steps, stack, name)
    return Preview(stack, [], ours, others, digest.change_summary.get("same", 0) > listed["same"], "refresh" in listed)


def _main_steps(steps: list[Step]) -> list[Step]:
    ranks = list(_OPERATIONS)
    chosen: dict[str, Step] = {}
    for step in steps:
        if step.op in ranks and ranks.index(step.op) < ranks.index(chosen.setdefault(step.urn, step).op):
            chosen[step.urn] = step
    return [_as_managed(step.model_copy(update={"op": _OPERATIONS[step.op]})) for step in chosen.values()]


def _as_managed(step: Step) -> Step:
    """Keep the managed side of a step that leads to or from `.get`, which Pulumi calls a read or a replacement."""
    old, new = step.old_state, step.new_state
    if old is None or new is None or old.external == new.external:
        return step
    if old.external:
        return step.model_copy(update={"op": "create", "old_state": None})
    # Reading the same id lets go of the resource. Reading another deletes it.
    old = old.model_copy(update={"retain_on_delete": old.retain_on_delete or step.op == "read"})
    return step.model_copy(update={"op": "delete", "old_state": old, "new_state": None})


def _divided(digest: Digest, steps: list[Step], stack: str, name: str) -> tuple[list[Resource], list[Step]]:
    unrefreshed = {step.urn: step.old_state for step in digest.steps if step.op == "refresh"}
    created = {step.urn for step in steps if step.op in ("create", "replace")}
    warnings: dict[str, list[str]] = {}
    for each in digest.said("warning"):
        warnings.setdefault(each.urn, []).append(each.text)
    ours, others = [], []
    for step in steps:
        try:
            state = _required(step.old_state if step.op == "delete" else step.new_state)
            if not state.custom or state.external or state.type.startswith("pulumi:providers:"):
                continue
            if spec := SPECS.get(state.type.removeprefix(_TYPE)):
                said = list(map(Diagnostic.from_warning, dict.fromkeys(warnings.get(step.urn, ()))))
                ours.append(_resource(stack, step, spec, unrefreshed.get(step.urn), created, said))
            else:
                others.append(step)
        except (KeyError, TypeError, ValueError, AttributeError):
            raise FileError(name, f"the step for {name_in(step.urn)!r} is damaged. {_MAKE_ONE}") from None
    return ours, others


def _required(state: StepState | None) -> StepState:
    if state is None:
        raise ValueError
    return state


def _resource(
    stack: str,
    step: Step,
    spec: type[WorkspaceResourceSpec],
    earlier: StepState | None,
    created: set[str],
    warnings: list[Diagnostic],
) -> Resource:
    old = None if step.op == "create" else _required(step.old_state).outputs
    new = None if step.op == "delete" else _required(step.new_state).inputs
    # A compute that was read with `.get` until now was not this stack's to lose.
    before = earlier.outputs if earlier and not earlier.external else None
    secrets = _secrets(spec, [each for each in (old, new, before) if each])
    return Resource(
        stack=stack,
        urn=step.urn,
        op=step.op,
        spec=spec,
        old=None if old is None else _loaded(State, spec, old, secrets),
        new=None if new is None else _loaded(Inputs, spec, new, secrets),
        unrefreshed=_loaded(State, spec, before, secrets) if before else None,
        secrets=secrets,
        replace_reasons=step.replace_reasons,
        retained=bool(step.old_state and step.old_state.retain_on_delete),
        has_pending_dependencies=bool(step.new_state and created.intersection(step.new_state.dependencies)),
        warnings=warnings,
    )


def _secrets(spec: type[WorkspaceResourceSpec], sides: list[Json]) -> frozenset[str]:
    """Pulumi's own mask is not enough: a value may be secret on one side only, or stand under a second name."""
    names = {name for name, arg in spec.arguments().items() if arg.secret}
    for side in sides:
        names.update(side.get("__secrets", ()), (name for name, value in side.items() if SECRET in leaves(value)))
    return frozenset(spec.with_id_segments(names))


def _loaded(shape: type[R], spec: type[WorkspaceResourceSpec], properties: Json, secrets: Collection[str]) -> R:
    plain: Json = {name: UNKNOWN if name in secrets else value for name, value in properties.items()}
    for name, declared in spec.model_fields.items():
        if declared.annotation is int and isinstance(plain.get(name), str):
            plain[name] = int(plain[name])
    server_overrides = plain.get("__overruled")
    server_overrides = server_overrides if isinstance(server_overrides, dict) else {}
    plain["__overruled"] = {name: held for name, held in server_overrides.items() if name not in secrets}
    plain["__version"] = int(plain.get("__version", 1))
    loaded = shape.from_properties(plain)
    # Damage shows here, where the message can still name the file.
    if loaded.values["workspace_id"] is not UNKNOWN:
        str(loaded.workspace_id)
    if issubclass(spec, ComputeSpec):
        ComputeDemand.from_inputs(spec, loaded.values)
    elif is_known(limits := loaded.values["limits"]):
        loaded.values["limits"] = {family: int(cores) for family, cores in limits.items()}
    return loaded
