"""Converts users' files into one Pulumi program. It tells each file's format from its content and calls its reader."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import date
from itertools import count

from ..model.diagnostics import AmlComputeError, Diagnostic
from ..model.values import Values
from ..user_files import FileError
from ..workspace.config import CONFIG_KEYS, parse_workspace_id
from .builder import WORKSPACE_ARGUMENTS, Conversion, is_from_azure
from .documents import parse_documents
from .drafts import (
    CONDITIONS,
    LOCATION,
    RESOURCE_GROUP,
    SUBSCRIPTION,
    TENANT,
    WORKSPACE_ID,
    ConfigRef,
    Draft,
    ProgramSetting,
    config_refs,
    lacks_key,
    map_config_refs,
)
from .fields import Field
from .placeholders import KEY_PREFIX
from .program import Program, write_program
from .readers import az_ml, parameter_files, ray, rest, template, terraform, terraform_state
from .source_files import reject_source_file

_PURPOSE = (
    "Azure Machine Learning compute, written by `amlcompute convert`.\n\n"
    "With adopt=True, `pulumi up` takes over a compute that exists and creates one that does not.\n\n"
    "If a template or a pipeline deploys these computes today, remove them there before `pulumi up`. Take care: a "
    "deployment in complete mode, or a deployment stack, deletes what its template no longer has."
)
_FORMATS = (
    "Give an `az ml` compute file, the output of `az ml compute list` or `show`, a REST body, an ARM template, "
    "a Terraform state or a Ray cluster file."
)
# Config keys that mean the same in every file.
_SHARED_KEYS = {WORKSPACE_ID.key, RESOURCE_GROUP.key, SUBSCRIPTION.key, TENANT.key, LOCATION.key, "workspaceName"}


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
    conversion = Conversion(today=today)
    drafts: list[Draft] = []
    config_keys: set[str] = set()
    parsed = [_parse(name, text) for name, text in files]
    everything = [document for documents in parsed for document in documents]
    templates = list(filter(template.matches, everything))
    parameters = parameter_files.assign(list(filter(parameter_files.matches, everything)), templates)
    for documents in parsed:
        for document in documents:
            if document in parameters:
                template.read(document, conversion, parameters[document])
            elif not parameter_files.matches(document):
                _read(document, conversion)
        added = [draft for draft, _ in conversion.drafts[len(drafts) :]]
        _rename_clashing_config_keys(added, config_keys)
        config_keys.update(ref.key for draft in added for ref in config_refs(draft.values))
        drafts += added
    if not drafts:
        cause = "The files contain no compute that can be converted."
        raise AmlComputeError(cause, code="nothing-to-convert", details=conversion.warnings)

    terraform.reject_other_workspace(conversion, workspace)
    if to_place := [draft for draft in drafts if workspace or not draft.values.keys() & WORKSPACE_ARGUMENTS]:
        workspace = workspace or {"workspace_id": conversion.workspace_id or find_workspace() or WORKSPACE_ID}
        for draft in to_place:
            draft.values = {name: value for name, value in draft.values.items() if name not in WORKSPACE_ARGUMENTS}
            draft.values |= workspace
    _rename_parameters_that_clash_with_settings(drafts)
    _reject_duplicate_names(conversion)
    purpose = terraform.describe_move(conversion) or _PURPOSE
    return write_program(drafts, purpose, list(dict.fromkeys(conversion.warnings)))


def _parse(name: str, text: str) -> list[Field]:
    reject_source_file(name, text)
    documents = parse_documents(text, name)
    if not documents:
        raise FileError(name, "The file is empty.", remedy=_FORMATS, code="empty-file")
    return [Field(document, name) for document in documents]


def _read(document: Field, conversion: Conversion) -> None:
    if document.is_list:
        _read_items(document, conversion)
    elif ray.matches(document):
        ray.read(document, conversion)
    elif terraform_state.matches(document):
        terraform.read(document, conversion)
    elif template.matches(document):
        template.read(document, conversion, {})
    elif rest.matches(document):
        rest.read(document, conversion, {})
    elif document.has("responses") and document.has("parameters"):
        rest.read_example(document, conversion)
    elif document.has("value", "computes"):
        _read_listing(document, conversion)
    elif az_ml.matches(document):
        az_ml.read(document, conversion)
    elif document.has("scope") or all(map(document.has, CONFIG_KEYS)):
        _read_workspace_config(document, conversion)
    else:
        raise document.error("This is not a format that can be converted.", _FORMATS, code="unknown-format")


def _read_items(items: Field, conversion: Conversion) -> None:
    """Read each item of a list. A compute that exists cannot be corrected in the file, so it is left out instead."""
    for item in (each.as_root() for each in items.items()):
        try:
            _read(item, conversion)
        except AmlComputeError as error:
            if error.code != "invalid-compute" or not is_from_azure(item):
                raise
            causes = [each.cause for each in error.diagnostic.details if isinstance(each, Diagnostic)]
            problems = " ".join(causes).rstrip(".")
            because = f"this package does not accept one of its values ({problems})"
            conversion.warn_left_out(item, because, item["name"].node.value)


def _read_listing(document: Field, conversion: Conversion) -> None:
    _read_items(document["value" if document.has("value") else "computes"], conversion)
    for unread in document.unread():
        if unread.path.lower() == "nextlink":
            cause = "This list has more pages, which are not in the file."
            conversion.warn(unread, cause, "Save them, and convert all pages together.", code="incomplete-list")
        else:
            conversion.warn_ignored(unread, "it is outside the list of computes")


def _read_workspace_config(document: Field, conversion: Conversion) -> None:
    config = {key: document[key].as_text() for key in ("scope", *CONFIG_KEYS)}
    workspace_id = str(parse_workspace_id(config, document.file))
    if conversion.workspace_id and conversion.workspace_id.lower() != workspace_id.lower():
        cause = "An earlier file names a different workspace."
        raise document.error(cause, "Give only one config.json.", code="conflicting-keys")
    conversion.workspace_id = workspace_id


def _rename_clashing_config_keys(added: list[Draft], taken: set[str]) -> None:
    """Number the config keys that an earlier file also uses, because two templates do not share their parameters."""
    own = {ref.key for draft in added for ref in config_refs(draft.values) if ref.key} - _SHARED_KEYS
    own = {key for key in own if not key.startswith(KEY_PREFIX)}  # A pipeline fills in all files alike.
    if not own & taken:
        return
    renamed: dict[str, str] = {}
    for key in sorted(own & taken):
        used = {*taken, *own, *renamed.values()}
        renamed[key] = next(f"{key}{number}" for number in count(2) if f"{key}{number}" not in used)
    for draft in added:
        draft.values = map_config_refs(lambda ref: replace(ref, key=renamed.get(ref.key, ref.key)), draft.values)


def _rename_parameters_that_clash_with_settings(drafts: list[Draft]) -> None:
    """Keep `parameters('resourceGroupName')`, which may name a network's group, apart from `resourceGroup().name`."""
    refs = config_refs([draft.values for draft in drafts])
    taken = {ref.key for ref in refs if isinstance(ref, ProgramSetting)}

    def rename(ref: ConfigRef) -> ConfigRef:
        clashes = ref.key in taken and not isinstance(ref, ProgramSetting)
        return replace(ref, key=f"parameter-{ref.key}") if clashes else ref

    for draft in drafts:
        draft.values = map_config_refs(rename, draft.values)


def _reject_duplicate_names(conversion: Conversion) -> None:
    seen: dict[str, tuple[Draft, Field]] = {}
    for draft, source in conversion.drafts:
        identity = [draft.values.get(name) for name in (*WORKSPACE_ARGUMENTS, "compute_name")]
        # A reference without a key gets one of its own later, so it equals no other.
        if not lacks_key(identity):
            first_draft, first = seen.setdefault(repr(identity).lower(), (draft, source))
            if first is not source:
                cause = f"This compute has the same name as the one in {first.file}, line {first.node.line}."
                remedy = "Rename one, or convert them separately."
                if CONDITIONS in draft.values or CONDITIONS in first_draft.values:
                    cause += " Which of them is deployed depends on a condition whose value is not known."
                    remedy = "Set the condition's parameters in a parameter file, and convert it with the template."
                raise source.error(cause, remedy, code="duplicate-compute")
