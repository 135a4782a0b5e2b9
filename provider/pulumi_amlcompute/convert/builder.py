"""What the readers of all formats do with one compute: collect its arguments, then hold them to the spec."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from ..model import ids
from ..model.diagnostics import AmlComputeError
from ..model.owner_tag import OWNER_TAG_NAME, OwnerTag
from ..model.schema.attached import OWN_ARGUMENTS, compute_type_of
from ..model.schema.cluster import ClusterSpec
from ..model.schema.compute import WORKSPACE_PARTS, ComputeSpec
from ..model.schema.instance import InstanceSpec
from ..model.schema.kinds import COMPUTE_SPECS
from ..model.values import Values, map_leaves
from .drafts import WORKSPACE_ID, Deferred, Draft, Setting, as_previewed, is_plain, settings_in
from .fields import Field, is_placeholder, retyped, squeezed

_FREE_TEXT = ("tags", "description", "setup_scripts")
_IDS = ("subnet_id", "identity_ids", "resource_id")
_TYPES = {squeezed(name): (name, spec) for spec in COMPUTE_SPECS.values() for name in spec.compute_types}
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-|PuTTY-User-Key-File")
_OPEN_PORT = "The file does not close the SSH port, so Azure opens it. The default here is closed."


@dataclass
class Findings:
    """What the files hold."""

    drafts: list[tuple[Draft, Field]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    workspace: str | None = None
    """The id in a config.json."""

    def warn(self, place: Field, text: str) -> None:
        self.warnings.append(place.message(text))


def kind_named(word: str) -> tuple[str, type[ComputeSpec]] | None:
    """Return ARM's `computeType` and its spec, for the type's name as `Field.word` gives it."""
    return _TYPES.get(word)


def applies(name: str, compute_type: str) -> bool:
    """Whether an argument means anything for this type of attached compute."""
    owners = [owner for owner, names in OWN_ARGUMENTS.items() if name in names]
    return not owners or compute_type in (*owners, *ClusterSpec.compute_types, *InstanceSpec.compute_types)


class Reading:
    """One compute on its way from a file to a draft."""

    def __init__(self, source: Field, compute_type: str, spec: type[ComputeSpec], findings: Findings) -> None:
        self.source, self.compute_type, self.spec, self.findings = source, compute_type, spec, findings
        self.values: Values = {}
        self.notes: list[str] = []
        self._places: dict[str, Field] = {}

    def takes(self, name: str) -> bool:
        return name in self.spec.arguments() and applies(name, self.compute_type)

    def give(self, name: str, value: Any, place: Field) -> None:
        """Set an argument, unless the value is None. Two keys may give it only if they agree."""
        if value is None:
            return
        if name in self.values and not self.spec.arguments()[name].same(self.values[name], value):
            earlier = self._places[name]
            raise place.error(f"contradicts {earlier.path} in line {earlier.node.line}. Keep one.")
        self.values[name], self._places[name] = value, place

    def give_tags(self, tags: Field) -> None:
        if isinstance(tags.node.value, Deferred):
            self.give("tags", retyped(tags.verbatim(), object), tags)
            return
        values = {}
        for name, tag in tags.members().items():
            if isinstance(name, str):
                values[name] = tag.verbatim() or (tag.node.value if isinstance(tag.node.value, str) else "")
            else:
                tag.skip()
                self.findings.warn(tag, "is not carried over: the file does not settle the tag's name.")
        self.give("tags", values or None, tags)

    def give_identity_type(self, kind: Field) -> None:
        self.give("identity_type", None if kind.word() == "none" else kind.text(), kind)

    def give_workspace_of(self, compute_id: Field) -> None:
        if found := ids.try_parse(compute_id.text(), ids.COMPUTE):
            self.give("workspace_id", str(found.parent), compute_id)
            if "compute_name" not in self.values:
                self.give("compute_name", found.name, compute_id)
        elif compute_id:
            self.findings.warn(compute_id, "is not the id of a compute, so it does not say which workspace is meant.")

    def refuse_idle_time(self, wrong: Mapping[type[ComputeSpec], tuple[Iterable[str], str]]) -> None:
        """Answer the other kind's idle time. `wrong` has, by kind, the keys that are wrong there and the right one."""
        paths, right = wrong.get(self.spec, ((), ""))
        other = "an instance" if self.spec is ClusterSpec else "a cluster"
        for path in paths:
            if self.source[path]:
                raise self.source[path].error(f"is the idle time of {other}. For this {self.spec.noun}, use {right}.")

    def pass_over(self, reports: Iterable[str], usual: Mapping[str, str]) -> None:
        """Skip what only reports on a compute, and the settings that have the value which Azure gives them anyway."""
        for path in reports:
            self.source[path].skip()
        for path, word in usual.items():
            value = self.source[path].node.value
            if isinstance(value, str) and squeezed(value) == word:
                self.source[path].skip()

    def warn_of_the_rest(self, keys: Mapping[str, str]) -> None:
        """`keys` has the format's key for each word that may have been meant as it."""
        for each in self.source.unread():
            close = difflib.get_close_matches(each.path.lower(), keys, n=1, cutoff=0.85)
            hint = f" Is {keys[close[0]]} meant?" if close and keys[close[0]] != each.path.lower() else ""
            cause = "the format has no such key" if self.takes(each.path) else f"{self.spec.kind} has no such argument"
            self.findings.warn(each, f"is not carried over: {cause}.{hint}")

    def finish(self) -> None:
        """Add the draft to the findings, or warn that it is left out. Raise with every problem of its values."""
        if reason := self._reason_to_leave_out():
            self.findings.warn(self._places[reason[0]], f"the {self.spec.noun} is left out, because {reason[1]}.")
            return
        self._leave_the_port_to_azure()
        for name, value in self.values.items():
            self.values[name] = self._deferred(name, value)
        workspace = {} if self.values.keys() & {"workspace_id", *WORKSPACE_PARTS} else {"workspace_id": WORKSPACE_ID}
        parsed, problems = self.spec.parse(as_previewed({**workspace, **self.values}))
        faults = []
        for problem in problems:
            place = next((self._places[name] for name in problem.subjects if name in self._places), self.source)
            faults.append(place.message(problem.cause if place is not self.source else problem.text))
        if (behind := compute_type_of(self.values.get("resource_id"))) not in (None, self.compute_type):
            faults.append(self._places["resource_id"].message(f"names a {behind}, and the type is {self.compute_type}"))
        if faults:
            raise AmlComputeError("\n".join(fault.removesuffix(".") + "." for fault in faults))
        values = {name: parsed.get(name) if is_plain(value) else value for name, value in self.values.items()}
        self.findings.drafts.append((Draft(self.spec, {**values, "adopt": True}, self.notes), self.source))

    def _reason_to_leave_out(self) -> tuple[str, str] | None:
        tags, identity = self.values.get("tags"), squeezed(self.values.get("identity_type"))
        if isinstance(tags, dict) and OwnerTag.from_tags(tags):
            return "tags", f"its {OWNER_TAG_NAME} tag shows that a stack owns it"
        if "systemassigned" in identity and "userassigned" in identity:
            return "identity_type", "it has both kinds of identity, and a program can declare only one"
        return None

    def _leave_the_port_to_azure(self) -> None:
        """Every format that names the port's default has Azure's, which is not ours."""
        name = "remote_login_port_public_access"
        if self.spec is not ClusterSpec or squeezed(self.values.get(name)) != "notspecified":
            return
        subnet = self.values.get("subnet_id") or self.values.get("subnet_name")
        if subnet is None:
            self.values[name] = "Enabled"
            self.notes.append(_OPEN_PORT)
        elif not any(setting.optional for setting in settings_in(subnet)):
            del self.values[name]

    def _deferred(self, name: str, value: Any) -> Any:
        """Return the value with stack config in place of a secret, and of what the file does not really give."""
        place, arg = self._places[name], self.spec.arguments()[name]
        if name == "admin_user_ssh_key" and isinstance(value, str) and _PRIVATE_KEY.search(value):
            raise place.error("holds a private key. Give the public one, which is in the file that ends in .pub.")
        if arg.secret:
            if isinstance(value, Setting):
                return replace(value, secret=True)
            self.findings.warn(place, "is a secret, so the program reads it from stack config.")
            return Setting(secret=True)

        def unless_placeholder(leaf: Any) -> Any:
            if name in _FREE_TEXT or not isinstance(leaf, str):
                return leaf
            return Setting() if is_placeholder(leaf) or (name in _IDS and "/" not in leaf) else leaf

        value = map_leaves(unless_placeholder, value)
        if any(not setting.key for setting in settings_in(value)):
            self.findings.warn(place, f"the file does not settle it, so {name} comes from stack config. {arg.doc}")
        return value
