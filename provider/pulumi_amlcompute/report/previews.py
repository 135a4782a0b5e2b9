"""Reads a preview file, and reduces Pulumi's steps to one entry for each resource.

The values of secret arguments are dropped here, so no other part of the report can print them.
"""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from ..model.azure.responses import describe_validation_error
from ..model.diagnostics import AmlComputeError, Diagnostic, not_checked
from ..model.planning.plan import Difference, plan
from ..model.planning.state import Inputs, State, name_in_urn
from ..model.schema.compute import ComputeSpec, WorkspaceResourceSpec
from ..model.schema.kinds import SPECS
from ..model.values import UNKNOWN, Json, Values, leaves
from ..preflight.evaluation import Unavailable
from ..user_files import FileError, name_of_input, parse_json, read_file
from .model import PREVIEW_FAILED, Finding
from .steps import SECRET, ComputeArguments, Metadata, PreviewFile, QuotaArguments, Step

Side = TypeVar("Side", Inputs, State)
_TYPE_PREFIX = "pulumi-python:dynamic/amlcompute:"
_MAX_MEGABYTES = 500
"""Each resource takes about 25 kB, and a cluster may come with an identity and many role assignments."""
_OPERATIONS = ("replace", "create", "import", "update", "same", "delete", "read")
"""In order of precedence, because one resource can have several steps, as with --show-replacement-steps."""
_SYNONYMS = {"import-replacement": "replace", "create-replacement": "create", "delete-replaced": "delete"}


class InvalidPreview(FileError):
    def __init__(self, file_name: str, cause: str) -> None:
        remedy = "Pass the unchanged output of `pulumi preview --json --show-sames`."
        super().__init__(file_name, cause, remedy=remedy, code="invalid-preview")


@dataclass(frozen=True)
class Resource:
    """One of this provider's resources in a preview. The value of a secret argument is UNKNOWN."""

    stack: str
    urn: str
    op: str
    spec: type[WorkspaceResourceSpec]
    old: State | None
    new: Inputs | None
    before_refresh: State | None
    secrets: frozenset[str]
    replace_reasons: list[str]
    retain_on_delete: bool
    has_pending_dependencies: bool
    warnings: list[Diagnostic]
    """What the provider printed during the preview. Only the code, the severity and the text are known."""

    @property
    def values(self) -> Values:
        latest = self.new or self.old
        return latest.values if latest else {}

    @property
    def name(self) -> str:
        name = self.values.get("compute_name")
        return name if isinstance(name, str) else name_in_urn(self.urn)

    @property
    def compute_spec(self) -> type[ComputeSpec] | None:
        return self.spec if issubclass(self.spec, ComputeSpec) else None

    @property
    def planned_changes(self) -> list[Difference]:
        """The arguments that an update or a replacement changes."""
        if self.op == "same" or not self.old or not self.new:
            return []
        return plan(self.spec, self.old, self.new)

    def make_finding(self, diagnostic: Diagnostic, rule: str = "") -> Finding:
        return Finding(diagnostic, self.stack, self.name, rule)

    def make_not_checked(self, what: str, fact: Unavailable) -> Finding:
        """Name this resource only if the reason is particular to it, so that a shared reason is listed once."""
        diagnostic = not_checked(what, fact.reason)
        return Finding(diagnostic) if fact.shared else self.make_finding(diagnostic)


@dataclass(frozen=True)
class Preview:
    stack: str
    errors: list[Diagnostic] = field(default_factory=list)
    """Why the preview failed or could not be read. If there are any, the other fields are empty."""
    resources: list[Resource] = field(default_factory=list)
    other_steps: list[Step] = field(default_factory=list)
    """One step for each resource of another provider, whether or not it changes."""
    omits_unchanged: bool = False
    refreshed: bool = False


def load_preview(file: Path, log: Callable[[str], None]) -> Preview:
    """Read a file, or standard input for `-`.

    Bad input gives a preview with an error and raises nothing. A report is then still printed, and replaces the
    comment about an earlier commit.
    """
    name = name_of_input(file)
    try:
        return _parse_preview(parse_json(read_file(file, _MAX_MEGABYTES), name), name)
    except AmlComputeError as error:
        log(f"error: {error}")
        return Preview(name, errors=[error.diagnostic])


def _parse_preview(json: Any, file_name: str) -> Preview:
    try:
        document = PreviewFile.model_validate(json)
    except ValidationError as error:
        cause = f"The JSON is not a Pulumi preview ({describe_validation_error(error)})."
        raise InvalidPreview(file_name, cause) from None
    stack = _find_stack_name(document) or file_name
    errors = [each.text for each in document.diagnostics if each.severity == "error"]
    if document.maybe_corrupt and not errors:
        errors = ["Pulumi reports that the stack's state may be corrupt. Run `pulumi refresh`."]
    if errors:
        return Preview(stack, [Diagnostic("error", PREVIEW_FAILED, text) for text in errors])

    steps = _choose_main_steps(document.steps)
    if not steps or not document.change_summary:
        raise InvalidPreview(file_name, "The JSON has no steps or no changeSummary, so the preview did not finish.")
    listed = Counter(step.op for step in document.steps)
    for op in ("create", "update", "replace", "delete"):
        if document.change_summary.get(op) and not listed[op]:
            raise InvalidPreview(file_name, f"The changeSummary counts a step to {op}, but no such step is listed.")
    omits_unchanged = document.change_summary.get("same", 0) > listed["same"]
    preview = Preview(stack, omits_unchanged=omits_unchanged, refreshed="refresh" in listed)
    _add_steps(preview, steps, document, file_name)
    return preview


def _find_stack_name(document: PreviewFile) -> str | None:
    """Return `project/stack` from the first URN."""
    for urn in [each.urn for each in document.steps] + [each.urn for each in document.diagnostics]:
        if "::" in urn:
            stack, project, *_ = urn.removeprefix("urn:pulumi:").split("::")
            return f"{project}/{stack}"
    return None


def _choose_main_steps(steps: list[Step]) -> list[Step]:
    """Return one step for each resource, sorted by URN because Pulumi's order differs from run to run."""
    steps = [step.model_copy(update={"op": _SYNONYMS.get(step.op, step.op)}) for step in steps]
    known_steps = [step for step in steps if step.op in _OPERATIONS]
    chosen: dict[str, Step] = {}
    for step in sorted(known_steps, key=lambda step: (step.urn, _OPERATIONS.index(step.op))):
        chosen.setdefault(step.urn, step)
    return [_keep_managed_side(step) for step in chosen.values()]


def _keep_managed_side(step: Step) -> Step:
    """Turn a switch to or from `.get`, which Pulumi calls a read or a replacement, into a delete or a create."""
    if step.old_state is None or step.new_state is None or step.old_state.external == step.new_state.external:
        return step
    if step.old_state.external:
        return step.model_copy(update={"op": "create", "old_state": None})
    # With `.get` of the same id, the resource stays in Azure. With another id, Pulumi deletes it.
    stays = step.old_state.retain_on_delete or step.op == "read"
    old_state = step.old_state.model_copy(update={"retain_on_delete": stays})
    return step.model_copy(update={"op": "delete", "old_state": old_state, "new_state": None})


def _add_steps(preview: Preview, steps: list[Step], document: PreviewFile, file_name: str) -> None:
    """Add each step to the preview's `resources` or `other_steps`. Components and providers are left out."""
    created_urns = {step.urn for step in steps if step.op in ("create", "replace")}
    # A compute that was read with `.get` until now was not managed, so it cannot have drifted.
    before_refresh = {
        step.urn: step.old_state.outputs
        for step in document.steps
        if step.op == "refresh" and step.old_state and not step.old_state.external
    }
    warnings: dict[str, list[Diagnostic]] = {}
    for message in document.diagnostics:
        if message.severity == "warning":
            warnings.setdefault(message.urn, []).append(Diagnostic.from_warning(message.text))

    for step in steps:
        damaged = f"The step for {name_in_urn(step.urn)!r} is damaged"
        state = step.old_state if step.op == "delete" else step.new_state
        if state is None:
            raise InvalidPreview(file_name, f"{damaged} (its oldState or newState is missing).")
        if not state.custom or state.external or state.type.startswith("pulumi:providers:"):
            continue
        spec = SPECS.get(state.type.removeprefix(_TYPE_PREFIX))
        if spec is None:
            preview.other_steps.append(step)
            continue
        old = step.old_state.outputs if step.old_state else {}
        new = step.new_state.inputs if step.new_state else {}
        unrefreshed = before_refresh.get(step.urn, {})
        try:
            secrets = _find_secrets(spec, [side for side in (old, new, unrefreshed) if side])
            resource = Resource(
                stack=preview.stack,
                urn=step.urn,
                op=step.op,
                spec=spec,
                old=None if step.op == "create" else _parse_side(State, spec, old, secrets),
                new=None if step.op == "delete" else _parse_side(Inputs, spec, new, secrets),
                before_refresh=_parse_side(State, spec, unrefreshed, secrets) if unrefreshed else None,
                secrets=secrets,
                replace_reasons=step.replace_reasons,
                retain_on_delete=bool(step.old_state and step.old_state.retain_on_delete),
                has_pending_dependencies=bool(step.new_state and created_urns & set(step.new_state.dependencies)),
                warnings=list(dict.fromkeys(warnings.get(step.urn, ()))),
            )
        except ValidationError as error:
            raise InvalidPreview(file_name, f"{damaged} ({describe_validation_error(error)}).") from None
        preview.resources.append(resource)


def _find_secrets(spec: type[WorkspaceResourceSpec], sides: list[Json]) -> frozenset[str]:
    """Return the names of the secret arguments.

    Pulumi's own masking is not enough: a value can be secret on one side only, or be repeated as part of an id.
    """
    names = {name for name, argument in spec.arguments().items() if argument.secret}
    for side in sides:
        names.update(Metadata.model_validate(side).secrets)
        names.update(name for name, value in side.items() if SECRET in leaves(value))
    return frozenset(spec.with_id_segments(names))


def _parse_side(side: type[Side], spec: type[WorkspaceResourceSpec], stored: Json, secrets: Collection[str]) -> Side:
    """Return a resource's inputs or state without its secret values. Raise ValidationError if they are damaged."""
    metadata = Metadata.model_validate(stored)
    overrides = metadata.server_overrides if isinstance(metadata.server_overrides, dict) else {}
    properties: Json = {name: UNKNOWN if name in secrets else value for name, value in stored.items()}
    properties["__overruled"] = {name: value for name, value in overrides.items() if name not in secrets}
    properties["__version"] = metadata.version
    parsed = side.from_properties(properties)
    model = ComputeArguments if issubclass(spec, ComputeSpec) else QuotaArguments
    arguments = model.model_validate(parsed.values)
    parsed.values.update((name, value) for name, value in arguments if name in parsed.values)
    return parsed
