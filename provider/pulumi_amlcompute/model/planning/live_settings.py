"""Works out what becomes of the settings that a live compute has and its program does not declare.

A replacement keeps every one that Azure lets a create write, and names the others. An argument that is
`kept_by_replacement` becomes an input of the new compute. The rest go into its PUT alone.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ..azure.computes import LiveCompute
from ..owner_tag import OWNER_TAG_NAME
from ..schema.compute import MAX_TAGS, PROPERTIES, ComputeSpec
from ..values import Json, Values, drop_none, get_path, is_known, leaves, set_path
from .plan import by_lower_name

_READ_ONLY_KEYS = """
    allocationState allocationStateTransitionTime currentNodeCount targetNodeCount nodeStateCounts errors state
    lastOperation createdBy connectivityEndpoints applications versions osImageMetadata updateStatus containers
    sshSettings.adminUserName sshSettings.sshPort address ipAddress virtualMachineSize applicationUris imageVersion
    imageSku extensionPrincipalId extensionInstanceReleaseTrain vcName relayConnectionString serviceBusConnectionString
"""
READ_ONLY_PATHS = tuple(f"{PROPERTIES}.{key}" for key in _READ_ONLY_KEYS.split())
"""The properties that Azure fills in. Any other property counts as a setting, even one that is newer than this list."""

_WRITABLE_KEYS = """
    isolatedNetwork virtualMachineImage propertyBag customServices defaultInstanceType instanceTypes
    isNotebookInstanceCompute notebookServerPort
""".split()  # noqa: SIM905
"""The properties that have no argument, and that the schema lets a create write."""

DEFAULTS_WITHOUT_ARGUMENT = {
    f"{PROPERTIES}.isolatedNetwork": False,
    f"{PROPERTIES}.enableBatchPrivateLink": False,
    f"{PROPERTIES}.isNotebookInstanceCompute": False,
    f"{PROPERTIES}.computeInstanceAuthorizationType": "personal",
}
"""The settings that have no argument and that a new compute has too, with their values."""


def settings_without_argument(spec: type[ComputeSpec], live: LiveCompute) -> list[str]:
    """Return the ARM names of the live settings that no argument covers, unless they are empty or at their default."""
    if live.compute_type == "SynapseSpark":
        return []  # Its properties only describe the Spark pool, which stays as it is.
    covered = {*READ_ONLY_PATHS, *(arg.path for arg in spec.arguments().values() if arg.path)}

    def find(path: str, value: Any) -> Iterator[str]:
        if path in covered or value == DEFAULTS_WITHOUT_ARGUMENT.get(path):
            return
        if isinstance(value, dict) and any(each.startswith(f"{path}.") for each in covered):
            for key, inner in value.items():
                yield from find(f"{path}.{key}", inner)
        elif any(leaf not in (None, "") for leaf in leaves(value)):
            yield path.removeprefix(f"{PROPERTIES}.")

    return sorted(find(PROPERTIES, get_path(live.body, PROPERTIES)))


def azure_defaults(spec: type[ComputeSpec], names: Iterable[str]) -> Values:
    """Return the values that Azure gives a new compute for these arguments if none is sent."""
    return drop_none({name: spec.arguments()[name].azure_default for name in names})


def keepable_arguments(spec: type[ComputeSpec], declared: Values) -> list[str]:
    """Return the arguments that the program omits, and whose live values a replacement keeps."""
    return [name for name, arg in spec.arguments().items() if arg.kept_by_replacement and name not in declared]


def kept_values(spec: type[ComputeSpec], declared: Values, old: Values) -> Values:
    """Return the old compute's values that its replacement must send, or else Azure would reset them."""
    arguments = spec.arguments()
    found = {name: old[name] for name in keepable_arguments(spec, declared) if old.get(name) is not None}
    return {
        name: value for name, value in found.items() if not arguments[name].same(value, arguments[name].azure_default)
    }


@dataclass
class UndeclaredSettings:
    """What a replacement does with the old compute's settings that none of its inputs holds."""

    body: Json = field(default_factory=dict)
    """The part of the new compute's PUT that keeps them."""
    kept: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)


def sort_undeclared_settings(
    spec: type[ComputeSpec], old: Values, declared: Values, live: LiveCompute | None
) -> UndeclaredSettings:
    """`old` has the old compute's values, with only the tags that the program declared for it."""
    settings = UndeclaredSettings()
    for name, arg in spec.arguments().items():
        is_left_out = arg.left_alone and not arg.kept_by_replacement and name not in declared
        implied = spec.implied(declared).get(str(arg.path))
        # If the program now implies another value, as by opening SSH, the old one would undo that change.
        is_unaffected = implied == spec.implied(old).get(str(arg.path))
        if is_left_out and is_unaffected and old.get(name) is not None and not arg.same(old[name], implied):
            set_path(settings.body, str(arg.path), arg.encode(old[name]))
            settings.kept.append(name)
    if live is None:
        return settings
    tags = _undeclared_tags(live, old.get("tags"), declared.get("tags"))
    room = MAX_TAGS - len(by_lower_name(declared.get("tags"))) if tags else 0
    for name in tags[:room]:
        settings.body.setdefault("tags", {})[name] = live.tags[name]
    settings.kept += [f"the tag {name!r}" for name in tags[:room]]
    settings.lost += [f"the tag {name!r}" for name in tags[room:]]
    for name in settings_without_argument(spec, live):
        if name in _WRITABLE_KEYS and live.compute_type == spec.compute_type(declared):
            set_path(settings.body, f"{PROPERTIES}.{name}", get_path(live.body, f"{PROPERTIES}.{name}"))
            settings.kept.append(name)
        else:
            settings.lost.append(name)
    return settings


def add_settings(body: Json, settings: Json) -> Json:
    """Return the body of a PUT with these settings, which are a part of such a body, merged in."""
    merged = dict(body)
    for key, value in settings.items():
        merged[key] = add_settings(body[key], value) if isinstance(body.get(key), dict) else value
    return merged


def _undeclared_tags(live: LiveCompute, *declared_tags: Any) -> list[str]:
    """Return the names of the live tags that are in none of these values of the `tags` argument."""
    if not is_known(*(tags for tags in declared_tags if not isinstance(tags, dict))):
        return []
    declared = {OWNER_TAG_NAME, *(name for tags in declared_tags for name in by_lower_name(tags))}
    return sorted(name for name in live.tags if name.lower() not in declared)
