"""Turns users' files into one program, whatever their formats."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date
from itertools import count
from typing import Any

from ..model.diagnostics import AmlComputeError
from ..model.schema.compute import WORKSPACE_PARTS
from ..model.values import Values, map_leaves
from ..user_files import FileError
from ..workspace import config_file
from .builder import Findings
from .documents import parse_documents
from .drafts import SHARED_SETTINGS, WORKSPACE_ID, Deferred, Draft, joined, parts_of, settings_in
from .fields import Field
from .program import Program, write_program
from .readers import az_ml, ray, rest, template

_PURPOSE = (
    "Azure Machine Learning compute, written by `amlcompute convert`.\n\n"
    "With adopt=True, `pulumi up` takes over a compute that exists and creates one that does not."
)
_FORMATS = (
    "an `az ml` compute file, the output of `az ml compute list` or `show`, a REST body, an ARM template "
    "or a Ray cluster file"
)
_WORKSPACE = ("workspace_id", *WORKSPACE_PARTS)
_LISTS = ("value", "computes")


def convert_files(
    files: Iterable[tuple[str, str]],
    today: date,
    workspace: Values | None = None,
    find_workspace: Callable[[], str | None] = lambda: None,
) -> Program:
    """Return the program for files given as (name, text). Raise for anything that is broken or ambiguous.

    `workspace` has the arguments that name the workspace of every compute. Without it, a compute is in the workspace
    that its file names, else in that of a config.json among the files, of `find_workspace`, or of stack config.
    """
    findings = Findings()
    for name, text in files:
        documents, before = parse_documents(text, name), len(findings.drafts)
        if not documents:
            raise FileError(name, f"it is empty. Give {_FORMATS}.")
        for document in documents:
            _read(Field(document, name), findings, today)
        _keep_settings_apart([draft for draft, _ in findings.drafts], before)
    if not findings.drafts:
        raise AmlComputeError("\n".join(["the files hold no compute that can be converted.", *findings.warnings]))

    drafts = [draft for draft, _ in findings.drafts]
    homeless = [draft for draft in drafts if workspace or not draft.values.keys() & set(_WORKSPACE)]
    if homeless:
        workspace = workspace or {"workspace_id": findings.workspace or find_workspace() or WORKSPACE_ID}
        for draft in homeless:
            draft.values = {name: value for name, value in draft.values.items() if name not in _WORKSPACE} | workspace
    _refuse_twins(findings)
    return Program(write_program(drafts, _PURPOSE), list(dict.fromkeys(findings.warnings)))


def _read(document: Field, findings: Findings, today: date) -> None:
    if document.is_list:
        for item in document.items():
            _read(item.as_root(), findings, today)
    elif ray.looks_like(document):
        ray.read(document, findings, today)
    elif template.looks_like(document):
        template.read(document, findings)
    elif rest.looks_like(document):
        rest.read(document, findings, {})
    elif document.has("responses") and document.has("parameters"):
        for body, named in rest.exchanged_in(document):
            rest.read(body, findings, named)
    elif key := next((key for key in _LISTS if document.has(key)), None):
        _read_list(document, key, findings, today)
    elif az_ml.looks_like(document):
        az_ml.read(document, findings)
    elif document.has("scope") or all(map(document.has, config_file.KEYS)):
        _read_config(document, findings)
    else:
        raise document.error(f"this is not {_FORMATS}. Check that it is the right file.")


def _read_list(document: Field, key: str, findings: Findings, today: date) -> None:
    for item in document[key].items():
        _read(item.as_root(), findings, today)
    for other in document.unread():
        paged = other.path.lower() == "nextlink"
        findings.warn(other, "shows that the list has more pages, which are not here." if paged else "is not read.")


def _read_config(document: Field, findings: Findings) -> None:
    config = {key: document[key].text() for key in ("scope", *config_file.KEYS)}
    workspace = str(config_file.workspace_in(config, document.file))
    if (findings.workspace or workspace).lower() != workspace.lower():
        raise document.error("it names another workspace than an earlier file does. Keep one.")
    findings.workspace = workspace


def _keep_settings_apart(drafts: list[Draft], earlier: int) -> None:
    """Rename the settings of the last file where an earlier one has the key: two templates share no parameter."""
    own = {setting.key for draft in drafts[earlier:] for setting in settings_in(draft.values)}
    if not (own := own - {"", *(setting.key for setting in SHARED_SETTINGS)}):
        return
    taken = {setting.key for draft in drafts[:earlier] for setting in settings_in(draft.values)}
    keys: dict[str, str] = {}
    for key in sorted(own & taken):
        keys[key] = next(new for number in count(2) if (new := f"{key}{number}") not in {*taken, *own, *keys.values()})

    def renamed(leaf: Any) -> Any:
        if not isinstance(leaf, Deferred):
            return leaf
        return joined(
            part if isinstance(part, str) else replace(part, key=keys.get(part.key, part.key))
            for part in parts_of(leaf)
        )

    for draft in drafts[earlier:]:
        draft.values = map_leaves(renamed, draft.values)


def _refuse_twins(findings: Findings) -> None:
    first: dict[str, Field] = {}
    for draft, place in findings.drafts:
        identity = [draft.values.get(name) for name in (*_WORKSPACE, "compute_name")]
        if all(setting.key for setting in settings_in(identity)):
            twin = first.setdefault(repr(identity).lower(), place)
            if twin is not place:
                raise place.error(
                    f"the compute has the same name as the one in {twin.file}, line {twin.node.line}. "
                    "Rename one, or convert them apart."
                )
