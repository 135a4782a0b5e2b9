"""Builds the draft of one compute. The reader of each format sets the arguments, and the builder validates them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from typing import Any

from ..model import ids
from ..model.azure.hardware import check_retirement_date, is_retired
from ..model.azure.responses import parse_as
from ..model.diagnostics import AmlComputeError, Diagnostic, invalid_argument, join_with_and, plural
from ..model.owner_tag import OWNER_TAG_NAME, OwnerTag
from ..model.planning.live_settings import azure_defaults
from ..model.schema.attached import OWN_ARGUMENTS, AttachedSpec, compute_type_of
from ..model.schema.cluster import ClusterSpec
from ..model.schema.compute import WORKSPACE_PARTS, ComputeSpec
from ..model.schema.kinds import COMPUTE_SPECS
from ..model.schema.validators import is_file_path, is_private_key, public_key_algorithm
from ..model.spelling import normalize_word
from ..model.values import UNKNOWN, Values, leaves, map_leaves
from .credentials import SCRIPT_TEXTS
from .drafts import (
    WORKSPACE_ID,
    ConfigRef,
    Draft,
    Explained,
    Interpolation,
    config_refs,
    is_literal,
    lacks_key,
    parts_of,
)
from .fields import Field
from .lookalikes import DECISIVE_ARGUMENTS, PRICE_ARGUMENTS, by_spelling, find_meant, misplaced_key_error, spellings_of
from .placeholders import (
    config_in_place_of,
    fill_name_from_config,
    fill_prose_from_config,
    fill_script_from_config,
    is_placeholder,
    may_have_placeholder,
)

COMPUTE_TYPES = {normalize_word(name): (name, spec) for spec in COMPUTE_SPECS.values() for name in spec.compute_types}
"""ARM's `computeType` and its spec, by the type's normalized name."""
WORKSPACE_ARGUMENTS = frozenset({"workspace_id", *WORKSPACE_PARTS})
SSH_PORT = "remote_login_port_public_access"

_FREE_TEXT_ARGUMENTS = ("tags", "description", "setup_scripts")
_ID_ARGUMENTS = ("subnet_id", "identity_ids", "resource_id")
_MAX_TYPES_NAMED = 8
_PUBLIC_KEY = "admin_user_ssh_key"
_DURATION_UNITS = {"idle_seconds_before_scaledown": "seconds", "idle_minutes_before_shutdown": "minutes"}


def without_azure_defaults(spec: type[ComputeSpec], values: Values) -> Values:
    """Drop what Azure gives a new compute anyway. `az ml` prints these values even if Azure did not return them."""
    defaults = azure_defaults(spec, values)
    return {name: value for name, value in values.items() if (name, value) not in defaults.items()}


def is_from_azure(compute: Field) -> bool:
    """Whether Azure returned this compute, which shows in its ARM id."""
    return compute.has("id") and ids.try_parse(compute["id"].node.value, ids.COMPUTE) is not None


@dataclass
class Conversion:
    """What has been read from the files so far."""

    drafts: list[tuple[Draft, Field]] = field(default_factory=list)
    warnings: list[Diagnostic] = field(default_factory=list)
    workspace_id: str | None = None
    """The workspace that a config.json among the files names."""
    today: date = field(default_factory=date.today)

    def warn(self, where: Field, cause: str, remedy: str = "", *, code: str) -> None:
        self.warnings.append(Diagnostic("warning", code, cause, remedy, where.location))

    def warn_ignored(self, where: Field, because: str, remedy: str = "") -> None:
        self.warn(where, f"This key is ignored, because {because}.", remedy, code="ignored-key")

    def warn_left_out(self, where: Field, because: str, name: object = None) -> None:
        """Report a compute that is not in the program, by its name if that is known."""
        subject = f"The compute {name[:200]!r}" if isinstance(name, str) else "This compute"
        self.warn(where, f"{subject} is left out, because {because}.", code="left-out")

    def warn_other_resources(self, where: Field, types: Counter[str]) -> None:
        """Sum up the resources that are not computes, if there are any, from the number of each type."""
        if not types:
            return
        listed = [f"{name[:80]!r} ({count})" for name, count in types.most_common(_MAX_TYPES_NAMED)]
        if len(types) > len(listed):
            listed.append(plural(len(types) - len(listed), "more type"))
        left_out = plural(types.total(), "resource")
        cause = f"Only computes are converted, so the program leaves out {left_out}: {join_with_and(listed)}."
        self.warn(where, cause, code="left-out")


class DraftBuilder:
    """Collects the arguments of one compute, and remembers which field of the file gave each."""

    def __init__(self, source: Field, compute_type: str, spec: type[ComputeSpec], conversion: Conversion) -> None:
        self.source = source
        self.compute_type = compute_type
        self.spec = spec
        self.conversion = conversion
        self.values: Values = {}
        self.comments: list[str] = []
        self._key_warnings: list[tuple[str, Diagnostic]] = []
        self._origins: dict[str, Field] = {}
        self._no_identity: Field | None = None

    def accepts(self, name: str) -> bool:
        """Whether this type of compute has the argument."""
        if self.spec is AttachedSpec and any(name in names for names in OWN_ARGUMENTS.values()):
            return name in OWN_ARGUMENTS.get(self.compute_type, ())
        return name in self.spec.arguments()

    def set(self, name: str, value: Any, origin: Field) -> None:
        """Set an argument, unless the value is None. Two keys may set the same one only if they agree."""
        if value is None:
            return
        if name in self.values and not self.spec.arguments()[name].same(self.values[name], value):
            earlier = self._origins[name]
            cause = f"This key contradicts {earlier.path} in line {earlier.node.line}."
            raise origin.error(cause, "Remove one of the two.", code="conflicting-keys")
        self.values[name] = value
        self._origins[name] = origin

    def set_default(self, name: str, value: Any, origin: Field | None = None) -> None:
        """Set an argument that the file does not give."""
        if name not in self.values:
            self.set(name, value, self.source if origin is None else origin)

    def set_tags(self, tags: Field) -> None:
        if tags.is_from_config:
            self.set("tags", tags.as_shape({str: str}), tags)
            return
        if is_placeholder(tags.node.value):
            tags.skip()
            self.set("tags", config_in_place_of(tags.node.value, object), tags)
            return
        values = {}
        for name, tag in tags.members().items():
            if isinstance(name, str):
                # A tag whose value is `null` or only spaces keeps that spelling.
                values[name] = tag.as_exact_text() or tag.node.value or ""
            else:
                tag.skip()
                self.conversion.warn_ignored(tag, "the tag's name is not known until the template is deployed")
        self.set("tags", values or None, tags)

    def set_identity_type(self, identity_type: Field) -> None:
        if identity_type.as_keyword() != "none":
            self.set("identity_type", identity_type.as_text(), identity_type)
        else:
            self._no_identity = identity_type

    def set_workspace_from_id(self, compute_id: Field) -> None:
        if parsed := ids.try_parse(compute_id.as_text(), ids.COMPUTE):
            self.set("workspace_id", str(parsed.parent), compute_id)
            self.set_default("compute_name", parsed.name, compute_id)
        elif compute_id and not self.values.keys() & WORKSPACE_ARGUMENTS:
            self.set("workspace_id", WORKSPACE_ID, compute_id)
            cause = "This is not the ARM id of a compute, so the program reads the workspace from stack config."
            self.conversion.warn(compute_id, cause, code="value-from-config")

    def require_hidden_password(self, origin: Field) -> None:
        """Azure never returns the password of a cluster's administrator, so read it from stack config."""
        if "admin_username" in self.values:
            password = ConfigRef(secret=True, optional="admin_user_ssh_key" in self.values)
            self.set_default("admin_user_password", password, origin)

    def reject_wrong_idle_time(self, wrong_paths: Iterable[str], right_key: str) -> None:
        """Raise if a cluster has an instance's key for the idle time, or the reverse."""
        for path in wrong_paths:
            if self.source[path]:
                cause = f"This key does not set the idle time of this {self.spec.noun}."
                raise self.source[path].error(cause, f"Use {right_key}.", code="wrong-idle-key")

    def skip(self, read_only_paths: Iterable[str], azure_defaults: Mapping[str, object]) -> None:
        """Do not report read-only keys, nor keys that have the value which Azure gives them anyway."""
        for path in read_only_paths:
            self.source[path].skip()
        for path, default in azure_defaults.items():
            if normalize_word(self.source[path].node.value) == normalize_word(default):
                self.source[path].skip()

    def report_unread_keys(self, right_keys: Mapping[str, str]) -> None:
        """Warn of each key that was not read, or raise if it seems to decide the compute's place or price.

        `right_keys` has the format's key for each argument that has one.
        """
        accepted = {name: arg for name, arg in self.spec.arguments().items() if self.accepts(name)}
        arguments = by_spelling({name: spellings_of(name, arg) for name, arg in accepted.items()})
        for unread in self.source.unread():
            meant = find_meant(unread, arguments)
            right_key = right_keys.get(meant or "")
            # Azure misspells nothing, but it may return a new property.
            if meant in DECISIVE_ARGUMENTS and right_key and not is_from_azure(self.source):
                raise misplaced_key_error(unread, right_key)
            remedy = f"Did you mean {right_key}, which sets {meant}?" if right_key else ""
            owner = "this file format" if self.accepts(unread.path) else self.spec.kind
            self.conversion.warn_ignored(unread, f"{owner} has no such setting", remedy)

    def finish(self) -> None:
        """Add the draft to the conversion, or warn that it is left out. Raise with all problems of its values."""
        tags = self.values.get("tags")
        if isinstance(tags, dict) and OwnerTag.from_tags(tags):
            because = f"its {OWNER_TAG_NAME} tag shows that a Pulumi stack already owns it"
            self.conversion.warn_left_out(self._origins["tags"], because, self.values.get("compute_name"))
        else:
            self._resolve_ssh_port()
            values = self._validate({name: self._move_to_config(name, value) for name, value in self.values.items()})
            self._warn_about_retired_size()
            self._check_durations()
            self._warn_about_unwanted_identities()
            values = without_azure_defaults(self.spec, values)
            draft = Draft(self.spec, {**values, "adopt": True}, self.comments, self._key_warnings)
            self.conversion.drafts.append((draft, self.source))

    def _warn_about_retired_size(self) -> None:
        """A size that is only due to retire is left to the preview, because the default size of `az ml` is one."""
        size = self.values.get("vm_size")
        if isinstance(size, str) and is_retired(size, self.conversion.today):
            for warning in check_retirement_date(size, self.conversion.today):
                self.conversion.warn(self._origins["vm_size"], warning.cause, warning.remedy, code=warning.code)

    def _check_durations(self) -> None:
        """Compare each idle time with the duration from which a reader took it."""
        for name, unit in _DURATION_UNITS.items():
            value = self.values.get(name)
            if not isinstance(value, int):
                continue
            origin = self._origins[name]
            duration = str(origin.node.value).strip().upper()
            if not re.fullmatch(r"[+-]?P[\dYMWDTHS.,]+|[\d.]+:[\d:.]+", duration):
                continue
            if re.match(r"[^T]*[YM]", duration):
                cause = f"{duration} counts months or years, which have no fixed number of {unit}."
                raise origin.error(cause, "For minutes, write a T first, as in PT5M.", code="cannot-keep")
            if parse_as(timedelta, duration) != timedelta(**{unit: value}):
                cause = f"{duration} is not a whole number of {unit}, so the program has {value}."
                self.conversion.warn(origin, cause, code="value-rounded")

    def _warn_about_unwanted_identities(self) -> None:
        identities = self.values.get("identity_ids")
        if self._no_identity and isinstance(identities, list):
            remedy = "If the compute should have no identity, remove identity_ids from the program."
            self.conversion.warn_ignored(self._no_identity, "the file also lists user-assigned identities", remedy)

    def _resolve_ssh_port(self) -> None:
        """Spell out what Azure does with NotSpecified: it opens a cluster's SSH port unless there is a subnet."""
        if self.spec is not ClusterSpec or normalize_word(self.values.get(SSH_PORT)) != "notspecified":
            return
        subnet = self.values.get("subnet_id") or self.values.get("subnet_name")
        if subnet is None:
            self.values[SSH_PORT] = "Enabled"
            self.comments.append(
                "By default, Azure opens the SSH port of a cluster with no subnet. The file keeps that default, so "
                f"this program does too. To close the port, remove {SSH_PORT}."
            )
        elif not any(ref.optional for ref in config_refs(subnet)):
            del self.values[SSH_PORT]

    def _move_to_config(self, name: str, value: Any) -> Any:
        """Return the value with a reference to stack config in place of a secret or a placeholder."""
        origin = self._origins[name]
        arg = self.spec.arguments()[name]
        if name == _PUBLIC_KEY and is_private_key(value):
            raise origin.error("This is a private key.", "Give the public key, from the file that ends in .pub.")
        is_key = name in (_PUBLIC_KEY, "admin_user_private_key") and isinstance(value, str)
        if is_key and is_file_path(value) and not is_placeholder(value) and not is_private_key(value):
            cause = f"This is the path of a file, not a key, so the program reads {name} from stack config."
            self.conversion.warn(origin, cause, "Set it to the text of that file.", code="value-from-config")
            return ConfigRef(secret=arg.secret)
        if arg.secret and isinstance(value, ConfigRef):
            return replace(value, secret=True)
        if arg.secret:
            cause = "This value is a secret, so the program reads it from stack config."
            self.conversion.warn(origin, cause, code="value-from-config")
            return ConfigRef(secret=True)

        def replace_placeholder(leaf: Any) -> Any:
            is_bare_name = name in _ID_ARGUMENTS and isinstance(leaf, str) and "/" not in leaf
            return config_in_place_of(leaf) if is_bare_name or is_placeholder(leaf) else leaf

        if name in PRICE_ARGUMENTS and isinstance(value, ConfigRef):
            value = replace(value, optional=False)  # Our default is no substitute for a value that is not known.
        elif name in _FREE_TEXT_ARGUMENTS:
            value = self._fill_free_text(name, value)
        elif name == "compute_name" and is_placeholder(value):
            value = fill_name_from_config(value)
            self._warn_about_placeholder_keys(name, value)
        elif not (is_key and public_key_algorithm(value)):  # A key ends in a comment, which may be any text.
            value = map_leaves(replace_placeholder, value)
        if lacks_key([ref for ref in config_refs(value) if not isinstance(ref, Explained)]):
            cause = f"The value is a placeholder, or is not complete here, so the program reads {name} from config."
            self.conversion.warn(origin, cause, arg.doc, code="value-from-config")
        return value

    def _fill_free_text(self, name: str, value: Any) -> Any:
        """Return tags, a description or scripts with config for their placeholders, and warn about doubtful ones."""
        if is_from_azure(self.source):  # Azure gave these values, so they are what the compute has.
            return value
        origin = self._origins[name]
        if name == "setup_scripts" and isinstance(value, dict):
            filled = map_leaves(fill_script_from_config, value)
            scripts = {event: script for event, script in filled.items() if isinstance(script, dict)}
            for event, script in scripts.items():
                if any(map(is_placeholder, parts_of(script.get("path", "")))):
                    script["path"] = config_in_place_of(script["path"])
                for key, label in SCRIPT_TEXTS.items():
                    if isinstance(script.get(key), Interpolation) or lacks_key(script.get(key)):
                        script[key] = self._ask_for_whole_text(event + label, origin)
            kept = [script.get("arguments", "") for script in scripts.values()]
        else:
            filled = map_leaves(fill_prose_from_config, value)
            tag_names = list(filled) if isinstance(filled, dict) else []
            kept = [*tag_names, *leaves(filled)]
        self._warn_about_placeholder_keys(name, filled)
        if any(may_have_placeholder(part) for text in kept for part in parts_of(text)):
            cause = "Some of this text looks like a placeholder, and it is kept as it is written."
            remedy = "If a pipeline fills it in, put the value in its place."
            self.conversion.warn(origin, cause, remedy, code="placeholder-kept")
        return filled

    def _ask_for_whole_text(self, key_ending: str, origin: Field) -> ConfigRef:
        cause = (
            "A part of a script or of its arguments is not known. The rest may hold a token, so the program reads "
            "all of the text from one secret."
        )
        remedy = "Set {keys} to the whole finished text, with each parameter or placeholder filled in."
        warning = Diagnostic("warning", "value-from-config", cause, remedy, origin.location)
        self._key_warnings.append((key_ending, warning))
        return Explained(secret=True)

    def _warn_about_placeholder_keys(self, name: str, filled: Any) -> None:
        earlier = set(config_refs(self.values[name]))
        if keys := dict.fromkeys(ref.key for ref in config_refs(filled) if ref.key and ref not in earlier):
            cause = f"This has placeholders, so the program reads {', '.join(keys)} from stack config."
            self.conversion.warn(self._origins[name], cause, code="value-from-config")

    def _validate(self, values: Values) -> Values:
        """Return the values in the spec's normal form. Those from config count as unknown, as in a preview."""
        workspace = {} if values.keys() & WORKSPACE_ARGUMENTS else {"workspace_id": WORKSPACE_ID}
        parsed, problems = self.spec.parse(map_leaves(lambda x: x if is_literal(x) else UNKNOWN, workspace | values))
        attached_type = compute_type_of(values.get("resource_id"))
        if attached_type not in (None, self.compute_type):
            cause = f"This is the id of a {attached_type} resource, but the compute's type is {self.compute_type}."
            problems.append(invalid_argument("resource_id", cause, "Correct the id or the type."))
        if problems:
            cause = f"This {self.spec.noun} cannot be converted."
            raise AmlComputeError(cause, code="invalid-compute", details=map(self._locate, problems))
        return {name: parsed.get(name) if is_literal(value) else value for name, value in values.items()}

    def _locate(self, problem: Diagnostic) -> Diagnostic:
        """Point a problem at the key that set its argument, or else at the compute."""
        origin = next((self._origins[name] for name in problem.subjects if name in self._origins), self.source)
        arguments = problem.subjects if origin is self.source else ()
        return replace(problem, subjects=(*origin.location, *arguments))
