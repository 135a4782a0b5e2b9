"""Reads a preview file, and reduces Pulumi's steps to one entry for each resource.

The values of secret arguments are dropped here, so no other part of the report can print them.
"""

import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..model import ids
from ..model.azure.responses import describe_validation_error
from ..model.diagnostics import PREFLIGHT_FAILED, REFUSAL_TYPE, AmlComputeError, Diagnostic
from ..model.planning.plan import Difference, plan
from ..model.planning.planned_workspace import ACCESS_TYPES, NETWORK_TYPES, DeclaredWorkspace
from ..model.planning.state import Inputs, State, name_in_urn, type_in_urn
from ..model.schema.compute import ComputeSpec, WorkspaceResourceSpec
from ..model.schema.kinds import SPECS
from ..model.schema.role_assignment import RoleAssignmentSpec
from ..model.settings import Settings
from ..model.values import UNKNOWN, Values, is_known
from ..user_files import FileError, name_of_input, parse_json, read_file
from .main_steps import choose_main_steps, separate_pending_deletes
from .model import PREVIEW_FAILED, Finding
from .other_outputs import advise_on_errors, describe_other_output, describe_refresh, is_closing_error
from .planned_workspaces import WorkspaceFinder
from .steps import SECRET, PreviewFile, Step, StepState, find_secrets, parse_side

_TYPE_PREFIX = "pulumi-python:dynamic/amlcompute:"
_STATE_ONLY_OPERATIONS = ("refresh", "discard", "discard-replaced", "remove-pending-replace", "diff")
"""These change nothing in Azure, so they are no resource's main step."""
_MAX_MEGABYTES = 100
"""Each resource takes about 25 kB, and a cluster may come with an identity and many role assignments."""


class InvalidPreview(FileError):
    def __init__(self, file_name: str, cause: str, advice: str = "") -> None:
        remedy = f"Pass the unchanged output of `pulumi preview --json --show-sames`. {advice}".strip()
        super().__init__(file_name, cause, remedy=remedy, code="invalid-preview")


@dataclass(frozen=True)
class Resource:
    """One of this provider's resources in a preview. The value of a secret argument is UNKNOWN."""

    stack: str
    urn: str
    op: str
    spec: type[WorkspaceResourceSpec]
    old: State | None
    old_inputs: Inputs | None
    new: Inputs | None
    before_refresh: State | None
    secrets: frozenset[str]
    replace_reasons: list[str]
    retain_on_delete: bool
    is_pending_delete: bool
    """Whether this is an old compute that an earlier run replaced and could not delete."""
    is_deleted_with_another: bool
    has_pending_dependencies: bool
    settings: Settings
    messages: list[Diagnostic]
    """What the provider printed during the preview. Only the code, the severity and the text are known."""
    declared_workspace: DeclaredWorkspace = field(default_factory=DeclaredWorkspace)

    @property
    def values(self) -> Values:
        latest = self.new or self.old
        return latest.values if latest else {}

    @property
    def name(self) -> str:
        name = self.values.get("compute_name")
        return name if isinstance(name, str) else name_in_urn(self.urn)

    @property
    def old_id(self) -> str | None:
        return _find_compute_id(self.old)

    @property
    def new_id(self) -> str | None:
        return _find_compute_id(self.new)

    @property
    def compute_spec(self) -> type[ComputeSpec] | None:
        return self.spec if issubclass(self.spec, ComputeSpec) else None

    @property
    def planned_changes(self) -> list[Difference]:
        """The arguments that an update or a replacement changes."""
        if self.op == "same" or not self.old or not self.new:
            return []
        return plan(self.spec, self.old, self.new)

    def is_hidden(self, difference: Difference) -> bool:
        """Whether an argument is secret before and after, so that the two values cannot be compared."""
        return difference.name in self.secrets and difference.old is difference.new


def _find_compute_id(side: Inputs | State | None) -> str | None:
    """Return the compute's canonical id, or None if there is none, or if it is secret or not known yet."""
    if side and is_known(side.values["workspace_id"], side.values.get("compute_name", UNKNOWN)):
        return side.compute_id.canonical
    return None


@dataclass(frozen=True)
class Preview:
    stack: str
    errors: list[Finding] = field(default_factory=list)
    """Why the preview failed or could not be read. If there are any, the other fields are empty."""
    resources: list[Resource] = field(default_factory=list)
    other_steps: list[Step] = field(default_factory=list)
    """One step for each role assignment and each resource of another provider, whether or not it changes."""
    external_grants: list[StepState] = field(default_factory=list)
    """The grants that the components leave to someone else."""
    read_ids: set[str] = field(default_factory=set)
    """The canonical ids of the computes that the program reads with this provider's `.get`."""
    other_messages: list[Finding] = field(default_factory=list)
    """What this package printed about anything but `resources`, such as a component or a role assignment."""
    settings: Settings = field(default_factory=Settings)
    types_to_be_written: set[str] = field(default_factory=set)
    """The types of the resources that are created, updated or replaced."""
    deleted_urns: set[str] = field(default_factory=set)
    omits_unchanged: bool = False
    refreshed: bool = False
    shows_replacement_steps: bool = False


def load_preview(file: Path, log: Callable[[str], None]) -> Preview:
    """Read a file, or standard input for `-`.

    Bad input gives a preview with an error and raises nothing. A report is then still printed, and replaces the
    comment about an earlier commit.
    """
    name = name_of_input(file)
    try:
        return _parse_text(read_file(file, _MAX_MEGABYTES), name)
    except AmlComputeError as error:
        log(f"error: {error}")
        return Preview(name, errors=[Finding(error.diagnostic, name)])


def _parse_text(text: str, file_name: str) -> Preview:
    try:
        return _parse_preview(parse_json(text, file_name), file_name)
    except FileError:
        if cause := describe_other_output(text):
            raise InvalidPreview(file_name, cause) from None
        raise


def _parse_preview(json: Any, file_name: str) -> Preview:
    try:
        document = PreviewFile.model_validate(json)
    except ValidationError as error:
        cause = f"The JSON is not a Pulumi preview ({describe_validation_error(error)})."
        raise InvalidPreview(file_name, cause) from None
    stack = _find_stack_name(document) or file_name
    errors = _list_errors(document)
    # After refusals, the program fails only once the engine has planned every step.
    causes = [each for each in errors if not is_closing_error(each)]
    is_refused = len(causes) == 1 and causes[0].startswith(f"[{PREFLIGHT_FAILED}]") and bool(document.steps)
    if errors and not is_refused:
        messages = _list_messages(_read_messages(document), stack)
        failures = [
            Finding(Diagnostic("error", PREVIEW_FAILED, each, advise_on_errors(errors)), stack) for each in errors
        ]
        return Preview(stack, [each for each in messages if each.diagnostic.severity == "error"] + failures)
    if description := describe_refresh(document.steps):
        raise InvalidPreview(file_name, description, "Add `--refresh` to that command to see drift.")

    steps = choose_main_steps(document.steps)
    if not steps or not document.change_summary:
        raise InvalidPreview(file_name, "The JSON has no steps or no changeSummary, so it is not a finished preview.")
    listed = Counter(step.op for step in document.steps)
    for op in ("create", "update", "replace", "delete"):
        if document.change_summary.get(op) and not listed[op]:
            raise InvalidPreview(file_name, f"The changeSummary counts a step to {op}, but no such step is listed.")
    for step in document.steps:
        if step.op not in _STATE_ONLY_OPERATIONS and not choose_main_steps([step]):
            cause = (
                f"The step for {name_in_urn(step.urn)!r} has the op {step.op[:40]!r}, which the report does not know."
            )
            raise InvalidPreview(file_name, cause, "If Pulumi wrote this step, upgrade pulumi-amlcompute.")
    omits_unchanged = document.change_summary.get("same", 0) > listed["same"]
    preview = Preview(
        stack,
        settings=_read_settings(document),
        types_to_be_written={step.new_state.type for step in steps if step.new_state and step.op != "same"},
        deleted_urns={step.urn for step in steps if step.op in ("delete", "replace")},
        read_ids=_list_read_ids(document.steps),
        omits_unchanged=omits_unchanged,
        refreshed="refresh" in listed,
        shows_replacement_steps="delete-replaced" in listed,
    )
    _add_steps(preview, steps, document, WorkspaceFinder(document, steps, json), file_name)
    return preview


def _list_errors(document: PreviewFile) -> list[str]:
    """Return why the preview failed. The list is empty if it did not."""
    errors = (each for each in document.diagnostics if each.severity == "error")
    texts = list(dict.fromkeys(each.text for each in errors if type_in_urn(each.urn) != REFUSAL_TYPE))
    if document.maybe_corrupt and not texts:
        return ["Pulumi reports that the stack's state may be corrupt. Run `pulumi refresh`."]
    return texts


def _read_messages(document: PreviewFile) -> dict[str, list[Diagnostic]]:
    """Return, by URN, the warnings that have a code, and the other warnings and notices of this package's resources."""
    messages: dict[str, list[Diagnostic]] = {}
    for each in document.diagnostics:
        is_warning = each.severity == "warning"
        diagnostic = Diagnostic.from_printed(each.text, "warning" if is_warning else "info")
        is_ours = "amlcompute:" in type_in_urn(each.urn)
        is_wanted = (
            (diagnostic.code or is_ours) if is_warning else (diagnostic.code and is_ours and each.severity == "info")
        )
        diagnostic = replace(diagnostic, code=diagnostic.code or "pulumi-warning")
        if is_wanted and diagnostic not in messages.setdefault(each.urn, []):
            messages[each.urn].append(diagnostic)
    return messages


def _list_messages(messages: dict[str, list[Diagnostic]], stack: str) -> list[Finding]:
    return [Finding(each, stack, name_in_urn(urn) or None) for urn in sorted(messages) for each in messages[urn]]


def _find_stack_name(document: PreviewFile) -> str | None:
    """Return `project/stack` from the first URN."""
    for urn in [each.urn for each in document.steps] + [each.urn for each in document.diagnostics]:
        if "::" in urn.removeprefix("urn:pulumi:"):
            stack, project, *_ = urn.removeprefix("urn:pulumi:").split("::")
            return f"{project}/{stack}"
    return None


def _list_read_ids(steps: list[Step]) -> set[str]:
    states = [step.new_state for step in steps if step.new_state and step.op != "refresh"]
    read = [ids.try_parse(each.id, ids.COMPUTE) for each in states if each.external and _TYPE_PREFIX in each.type]
    return {each.canonical for each in read if each}


def _read_settings(document: PreviewFile) -> Settings:
    """Return the settings from the preview's config and the report's own variables. A secret counts as not set."""
    config = {key: value for key, value in document.config.items() if value != SECRET}
    # The report runs the preflight checks even where the preview was told not to.
    return replace(Settings.read(config.get, os.environ), preflight="error")


def _may_provide_something(step: Step) -> bool:
    """Return whether what is missing now, such as a subnet, may exist after this step."""
    resource_type = step.new_state.type if step.new_state else ""
    is_new = step.op in ("create", "replace") and not resource_type.startswith(ACCESS_TYPES)
    return is_new or (step.op == "update" and resource_type in NETWORK_TYPES)


def _add_steps(
    preview: Preview, steps: list[Step], document: PreviewFile, workspaces: WorkspaceFinder, file_name: str
) -> None:
    """Add each step to the preview's `resources` or `other_steps`. Components and providers are left out."""
    pending_urns = {step.urn for step in steps if _may_provide_something(step)}
    # A compute that was read with `.get` until now was not managed, so it cannot have drifted.
    _, current_steps = separate_pending_deletes(document.steps)
    before_refresh = {
        step.urn: step.old_state.outputs
        for step in current_steps
        if step.op == "refresh" and step.old_state and not step.old_state.external
    }
    messages = _read_messages(document)
    for step in steps:
        damaged = f"The step for {name_in_urn(step.urn)!r} is damaged"
        state = step.old_state if step.op == "delete" else step.new_state
        if state is None:
            raise InvalidPreview(file_name, f"{damaged} (its oldState or newState is missing).")
        if state.type == f"{_TYPE_PREFIX}ExternalGrant":
            preview.external_grants.append(state)
        if not state.custom or state.external or state.type.startswith(("pulumi:providers:", REFUSAL_TYPE)):
            continue
        spec = SPECS.get(state.type.removeprefix(_TYPE_PREFIX))
        if spec is None or spec is RoleAssignmentSpec:
            preview.other_steps.append(step)
            continue
        old = step.old_state.outputs if step.old_state else {}
        if step.op == "same" and step.old_state and not step.old_state.id and not old:
            continue  # This is how Pulumi lists a new resource that `--target` leaves out.
        new = step.new_state.inputs if step.new_state else {}
        old_inputs = step.old_state.inputs if step.old_state and step.op not in ("create", "delete") else {}
        # For a pending delete, the drift and the warnings under its URN are those of its replacement.
        is_pending_delete = step.is_pending_delete
        unrefreshed = {} if is_pending_delete else before_refresh.get(step.urn, {})
        try:
            secrets = find_secrets(spec, [side for side in (old, old_inputs, new, unrefreshed) if side])
            resource = Resource(
                stack=preview.stack,
                urn=step.urn,
                op=step.op,
                spec=spec,
                old=None if step.op == "create" else parse_side(State, spec, old, secrets),
                old_inputs=parse_side(Inputs, spec, old_inputs, secrets) if old_inputs else None,
                new=None if step.op == "delete" else parse_side(Inputs, spec, new, secrets),
                before_refresh=parse_side(State, spec, unrefreshed, secrets) if unrefreshed else None,
                secrets=secrets,
                replace_reasons=step.replace_reasons,
                retain_on_delete=bool(step.old_state and step.old_state.retain_on_delete),
                is_pending_delete=is_pending_delete,
                is_deleted_with_another=bool(step.old_state and step.old_state.deleted_with in preview.deleted_urns),
                has_pending_dependencies=bool(step.new_state and pending_urns & set(step.new_state.dependencies)),
                settings=preview.settings,
                messages=[] if is_pending_delete else messages.pop(step.urn, []),
                declared_workspace=workspaces.describe(state),
            )
        except ValidationError as error:
            raise InvalidPreview(file_name, f"{damaged} ({describe_validation_error(error)}).") from None
        preview.resources.append(resource)
    preview.other_messages.extend(_list_messages(messages, preview.stack))
