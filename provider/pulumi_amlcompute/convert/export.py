"""Turns the computes of a workspace into a Pulumi program, or an import file, that takes them as they are."""

from collections.abc import Iterable

from ..lifecycle.session import Session
from ..model.azure.computes import LiveCompute, LiveWorkspace
from ..model.diagnostics import AmlComputeError, Diagnostic
from ..model.ids import ArmId
from ..model.planning.live_settings import settings_without_argument
from ..model.planning.wire import from_wire
from ..model.schema.cluster import ClusterSpec
from ..model.schema.compute import MAX_TAGS, ComputeSpec
from ..model.schema.kinds import spec_for_compute_type
from ..model.values import Values, drop_none
from .drafts import Draft
from .import_file import write_import_file
from .importing import CannotImport, drop_defaults, drop_reserved_tags, take_credentials_from_config
from .program import Program, write_program
from .yaml_program import write_yaml_program

_PURPOSE = (
    "Azure Machine Learning compute, written by `amlcompute export`.\n\n`pulumi up` imports each compute as it is."
)
_OWNER_TAG_NOTE = " Its only write is the tag that marks a cluster as this stack's."


def export_computes(computes: Iterable[LiveCompute], workspace_id: ArmId, workspace: LiveWorkspace) -> Program:
    """Return the program, with a warning for each compute that is left out. Raise if none remains."""
    found, warnings = _make_drafts(computes, workspace_id, workspace)
    drafts = [draft for draft, _ in found]
    purpose = _PURPOSE + (_OWNER_TAG_NOTE if any(draft.spec is ClusterSpec for draft in drafts) else "")
    return write_program(drafts, purpose, warnings, [warning.text for warning in warnings])


def export_import_file(
    session: Session, computes: Iterable[LiveCompute], workspace_id: ArmId, workspace: LiveWorkspace
) -> tuple[str, Program]:
    """Return the text of a file for `pulumi import --file`, and the YAML program that declares the same computes."""
    found, warnings = _make_drafts(computes, workspace_id, workspace)
    return write_import_file(session, found), write_yaml_program([draft for draft, _ in found], warnings)


def _make_drafts(
    computes: Iterable[LiveCompute], workspace_id: ArmId, workspace: LiveWorkspace
) -> tuple[list[tuple[Draft, LiveCompute]], list[Diagnostic]]:
    drafts = []
    warnings = []
    for live in computes:
        try:
            drafts.append((_make_draft(live, workspace_id, workspace), live))
        except CannotImport as reason:
            warnings.append(Diagnostic("warning", "left-out", f"Compute {live.name!a} is left out, because {reason}."))
    if not drafts:
        cause = f"Workspace {workspace_id.name!r} has no compute that can be exported."
        remedy = "A compute that a stack already owns needs no export." if warnings else "Check the workspace's name."
        raise AmlComputeError(cause, remedy, code="nothing-to-export", details=warnings)
    return drafts, warnings


def _make_draft(live: LiveCompute, workspace_id: ArmId, workspace: LiveWorkspace) -> Draft:
    spec = _choose_spec(live)
    try:
        reported = from_wire(spec, live)
    except AmlComputeError:
        raise CannotImport("Azure returned one of its values in an unexpected form") from None
    values = drop_none({**reported, "workspace_id": str(workspace_id), "compute_name": live.name})
    draft = Draft(spec, values, imported=True)
    if workspace.managed_network:
        values.pop("subnet_id", None)  # Azure manages this subnet, and a program may not name it.
    if "location" in values and spec.arguments()["location"].same(values["location"], workspace.location):
        del values["location"]
    drop_reserved_tags(draft)
    parsed, problems = spec.parse(values)
    if problems:
        names = dict.fromkeys(name for problem in problems for name in problem.subjects)
        raise CannotImport(f"{spec.kind} does not accept its {', '.join(names)}")
    draft.values = drop_defaults(spec, parsed)
    take_credentials_from_config(draft, live.compute_type)
    _comment_on_gaps(draft, live, reported)
    return draft


def _choose_spec(live: LiveCompute) -> type[ComputeSpec]:
    spec = spec_for_compute_type(live.compute_type)
    if live.owner_tag:
        raise CannotImport("a Pulumi stack already owns it")
    if spec is None:
        raise CannotImport(f"this provider has no resource for the type {live.compute_type!a}")
    if live.provisioning_state != "Succeeded":
        raise CannotImport(f"its provisioning state is {live.provisioning_state!a}")
    if spec.supports_put_update and len(live.tags) > MAX_TAGS:
        raise CannotImport(f"it has {len(live.tags)} tags, which leaves no room for the owner tag")
    return spec


def _comment_on_gaps(draft: Draft, live: LiveCompute, reported: Values) -> None:
    """Name the arguments that Azure did not return, and the properties that have no argument."""
    paths = {name: arg.path for name, arg in draft.spec.arguments().items() if arg.path}
    if assumed := ", ".join(name for name in draft.spec.defaults() if name in paths and name not in reported):
        draft.comments.append(f"Azure did not return {assumed}, so this program assumes the default. Check it.")
    if names := ", ".join(map(ascii, settings_without_argument(draft.spec, live))):
        draft.comments.append(f"There is no argument for {names}. The import keeps this, but a replacement loses it.")
