"""Turns the computes of a workspace into a program that imports them as they are."""

from collections.abc import Iterable

from ..model.azure.computes import LiveCompute, LiveWorkspace
from ..model.diagnostics import AmlComputeError, bulleted, plural
from ..model.ids import ArmId
from ..model.planning.wire import from_wire
from ..model.schema.attached import OWN_ARGUMENTS, AttachedSpec
from ..model.schema.cluster import ClusterSpec
from ..model.schema.compute import ComputeSpec
from ..model.schema.instance import InstanceSpec
from ..model.schema.kinds import spec_for_compute_type
from ..model.values import Values, drop_none, get_path
from .drafts import Draft, Setting
from .program import Program, write_program

_PURPOSE = (
    "Azure Machine Learning compute, written by `amlcompute export`.\n\n"
    "`pulumi up` imports each compute as it is. Its only write is the tag that marks a cluster as this stack's."
)
_MOST_TAGS = 50
_OWN = "properties.properties"
# Settings with no argument, by the values that a new compute has.
_UNDECLARED = {
    "isolatedNetwork": False,
    "virtualMachineImage": None,
    "customServices": None,
    "enableOSPatching": False,
    "releaseQuotaOnStop": False,
    "enableSSO": True,
    "enableRootAccess": True,
}


class _LeftOut(Exception):
    """Why a compute cannot be imported, in words that hold no text from Azure."""


def export_computes(computes: Iterable[LiveCompute], workspace_id: ArmId, workspace: LiveWorkspace) -> Program:
    """Return the program. Raise if it would declare nothing."""
    drafts, left_out = [], []
    for live in computes:
        try:
            drafts.append(_draft(live, workspace_id, workspace))
        except _LeftOut as reason:
            left_out.append(f"Left out {live.name!a}: {reason}.")
    if not drafts:
        raise AmlComputeError(bulleted(f"the workspace {workspace_id.name!r} has nothing to export.", left_out))
    return Program(write_program(drafts, _PURPOSE, left_out), left_out)


def _draft(live: LiveCompute, workspace_id: ArmId, workspace: LiveWorkspace) -> Draft:
    spec = _spec_for(live)
    try:
        held = from_wire(spec, live)
    except AmlComputeError:
        raise _LeftOut("Azure reports a value that cannot be read") from None
    values = drop_none({**held, "workspace_id": str(workspace_id), "compute_name": live.name})
    draft = Draft(spec, values, imported=True)
    if "," in values.get("identity_type", ""):
        raise _LeftOut("it has both kinds of identity, and a program can declare only one")
    if workspace.managed_network:
        values.pop("subnet_id", None)  # Azure's own, which a program may not name.
    if "location" in values and spec.arguments()["location"].same(values["location"], workspace.location):
        del values["location"]
    _keep_declarable_tags(draft)
    parsed, problems = spec.parse(values)
    if problems:
        names = dict.fromkeys(name for problem in problems for name in problem.subjects)
        raise _LeftOut(f"{spec.kind} does not accept its {', '.join(names)}")
    draft.values = _without_defaults(spec, parsed)
    _add_what_is_withheld(draft, live, held)
    if others := [
        key for key, usual in _UNDECLARED.items() if get_path(live.body, f"{_OWN}.{key}") not in (None, [], usual)
    ]:
        draft.notes.append(f"It keeps its {', '.join(others)}, with no argument here. A replacement would not.")
    return draft


def _spec_for(live: LiveCompute) -> type[ComputeSpec]:
    spec = spec_for_compute_type(live.compute_type)
    if live.owner_tag:
        raise _LeftOut("a stack owns it")
    if spec is None:
        raise _LeftOut(f"no resource covers its type, {live.compute_type!a}")
    if live.provisioning_state != "Succeeded":
        raise _LeftOut(f"its state is {live.provisioning_state!a}")
    if spec.supports_put_update and len(live.tags) >= _MOST_TAGS:
        raise _LeftOut(f"it has {len(live.tags)} tags, which leaves no room for the owner's")
    return spec


def _keep_declarable_tags(draft: Draft) -> None:
    """Azure has tags that a program may not set, such as `hidden-link:/...`. Undeclared ones are left alone."""

    def declarable(tags: Values) -> bool:
        return not any("tags" in problem.subjects for problem in draft.spec.parse({"tags": tags})[1])

    tags = draft.values.get("tags")
    if tags and not declarable(tags):
        kept = [(name, value) for name, value in tags.items() if declarable({name: value})][: _MOST_TAGS - 1]
        draft.values["tags"] = dict(kept)
        draft.notes.append(
            f"Not listed, and left alone: {plural(len(tags) - len(kept), 'tag')} that only Azure may set."
        )


def _without_defaults(spec: type[ComputeSpec], values: Values) -> Values:
    """Drop each value that the program gets without saying so. Some defaults depend on other arguments."""
    needed = dict(values)
    for name in values:
        if name in spec.defaults() or (spec.arguments()[name].default_doc and spec.arguments()[name].path):
            others = {other: value for other, value in needed.items() if other != name}
            if spec.complete(others).get(name) == values[name]:
                needed = others
    return needed


def _add_what_is_withheld(draft: Draft, live: LiveCompute, held: Values) -> None:
    """Make config look-ups of the values that Azure never returns, and say which they are."""
    spec, values = draft.spec, draft.values
    if spec is ClusterSpec and "admin_username" in values:
        has_key = "admin_user_ssh_key" in values
        values["admin_user_password"] = Setting(secret=True, optional=has_key)
        draft.notes.append(
            "Azure does not return the administrator's password. "
            + ("If there is one, set it" if has_key else "Set it")
            + " before `pulumi up`: a write without it may remove it."
        )
    unseen = []
    if spec is InstanceSpec and values.get("remote_login_port_public_access") and "admin_user_ssh_key" not in values:
        unseen = ["admin_user_ssh_key"]
    elif spec is AttachedSpec:
        unseen = [name for name in OWN_ARGUMENTS.get(live.compute_type, ()) if _is_login(name) and name not in values]
    for name, arg in spec.arguments().items():
        if name in unseen or (arg.secret and isinstance(values.get(name), str)):
            values[name] = Setting(secret=arg.secret, optional=True)
    if unseen:
        draft.notes.append(
            f"Azure does not return {', '.join(unseen)}. The import works without; a replacement does not. "
            "Set what applies before `pulumi up`, since a later change counts as one."
        )
    if assumed := [name for name in spec.defaults() if spec.arguments()[name].path and name not in held]:
        draft.notes.append(f"Azure does not report {', '.join(assumed)}, so the default is assumed. Check it.")


def _is_login(name: str) -> bool:
    return name == "admin_username" or AttachedSpec.arguments()[name].secret
