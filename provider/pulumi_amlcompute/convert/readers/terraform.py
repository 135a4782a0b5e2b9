"""Reads the computes that Terraform's azurerm provider manages, and says how Terraform lets go of them.

A state describes computes that exist, so the program imports them. Passwords are never read.
"""

import shlex
from collections import Counter

from ...model import ids
from ...model.diagnostics import AmlComputeError, Diagnostic
from ...model.owner_tag import OWNER_TAG_NAME, OwnerTag
from ...model.schema.attached import AttachedSpec
from ...model.schema.cluster import ClusterSpec
from ...model.schema.compute import ComputeSpec
from ...model.schema.instance import InstanceSpec
from ...model.values import Values
from ..builder import SSH_PORT, Conversion, DraftBuilder
from ..drafts import ConfigRef, Draft, is_literal
from ..fields import Field
from ..importing import CannotImport, drop_defaults, drop_reserved_tags, take_credentials_from_config
from .terraform_state import Resource, list_resources

_COMPUTES: dict[str, tuple[str, type[ComputeSpec]]] = {
    "azurerm_machine_learning_compute_cluster": ("AmlCompute", ClusterSpec),
    "azurerm_machine_learning_compute_instance": ("ComputeInstance", InstanceSpec),
    "azurerm_machine_learning_synapse_spark": ("SynapseSpark", AttachedSpec),
}
# Each attribute's path, with its argument and its shape. A compute has only some of them.
_ATTRIBUTES: dict[tuple[str, ...], tuple[str, object]] = {
    ("vm_size",): ("vm_size", str),
    ("virtual_machine_size",): ("vm_size", str),
    ("vm_priority",): ("vm_priority", str),
    ("location",): ("location", str),
    ("subnet_resource_id",): ("subnet_id", str),
    ("node_public_ip_enabled",): ("enable_node_public_ip", bool),
    ("synapse_spark_pool_id",): ("resource_id", str),
    ("scale_settings", "min_node_count"): ("min_nodes", int),
    ("scale_settings", "max_node_count"): ("max_nodes", int),
    ("identity", "type"): ("identity_type", str),
    ("identity", "identity_ids"): ("identity_ids", [str]),
    ("assign_to_user", "object_id"): ("assigned_user_object_id", str),
    ("assign_to_user", "tenant_id"): ("assigned_user_tenant_id", str),
    ("ssh", "admin_username"): ("admin_username", str),
    ("ssh", "key_value"): ("admin_user_ssh_key", str),
    ("ssh", "public_key"): ("admin_user_ssh_key", str),
}

_INTRODUCTION = (
    "Azure Machine Learning compute, written by `amlcompute convert`.\n\n"
    "`pulumi up` imports the computes from Terraform's state as they are. Terraform can change or delete them until it "
    "has let go, so keep to this order, and let no one apply until step 4 is done. A compute that has no command "
    "below stays in Terraform.\n\n"
    "1. Run `pulumi preview`, and go on only if it succeeds.\n\n"
    "2. Make Terraform forget the computes, in the folder and the Terraform workspace that the state came from. "
    "This changes nothing in Azure. The commands are quoted for a POSIX shell."
)
_LAST_STEPS = (
    "3. Only now remove these computes, and no others, from Terraform's configuration. An apply deletes whatever is "
    "in the state and not in the configuration.\n\n"
    "4. Check that Terraform's plan creates and destroys nothing.\n\n"
    "5. Run `pulumi up`."
)
_ADOPTED = "The computes with adopt=True come from other files. Each is taken over if it exists, and created if not."


def read(document: Field, conversion: Conversion) -> None:
    """Add a draft for each compute in a state. Name each compute that is left out, and sum up the other resources."""
    resources = sorted(list_resources(document), key=lambda resource: resource.address)
    managed_networks = {_id_of(each).lower() for each in resources if _has_managed_network(each)}
    others: Counter[str] = Counter()
    for resource in resources:
        if resource.type not in _COMPUTES and not ids.try_parse(_id_of(resource), ids.COMPUTE):
            others[resource.type] += 1
            continue
        try:
            _read_compute(resource, conversion, managed_networks)
        except CannotImport as refusal:
            because, remedy = refusal.args
            cause = f"{resource.address} is left out, because {because}."
            conversion.warn(resource.attributes, cause, remedy, code="left-out")
    conversion.warn_other_resources(document, others)


def describe_move(conversion: Conversion) -> str:
    """Return the steps for the program's docstring, or "" if no compute comes from Terraform."""
    commands: dict[str, list[str]] = {}
    for draft, source in conversion.drafts:
        if draft.release_command:
            commands.setdefault(source.file, []).append(f"    {draft.release_command}")
    if not commands:
        return ""
    paragraphs = [_INTRODUCTION]
    for number, lines in enumerate(commands.values(), 1):
        if len(commands) > 1:
            paragraphs.append(
                f"For state {number} of the {len(commands)} that had computes, in the order of the files:"
            )
        paragraphs.append("\n".join(lines))
    paragraphs.append(_LAST_STEPS)
    if not all(draft.imported for draft, _ in conversion.drafts):
        paragraphs.append(_ADOPTED)
    return "\n\n".join(paragraphs)


def reject_other_workspace(conversion: Conversion, workspace: Values | None) -> None:
    """Raise if options name a workspace, since Pulumi must import the very computes that Terraform forgets."""
    for draft, source in conversion.drafts:
        if workspace and draft.release_command:
            cause = "A Terraform state names the workspace of each compute, so you cannot choose another."
            raise source.error(cause, "Remove the command-line options that name a workspace.", code="conflicting-keys")


def _id_of(resource: Resource) -> str:
    value = resource.attributes.members().get("id")
    return value.node.value if value and isinstance(value.node.value, str) else ""


def _has_managed_network(resource: Resource) -> bool:
    if resource.type != "azurerm_machine_learning_workspace":
        return False
    return _find(resource, "managed_network", "isolation_mode").as_keyword() not in ("", "disabled")


def _find(resource: Resource, *path: str) -> Field:
    """Return an attribute, or an attribute of a block. The state holds a block as a list of at most one item."""
    field = resource.attributes[path[0]]
    for key in path[1:]:
        field = next(iter(field.items()), field)[key]
    return field


def _read_compute(resource: Resource, conversion: Conversion, managed_networks: set[str]) -> None:
    _check_importable(resource)
    builder = DraftBuilder(resource.attributes, *_COMPUTES[resource.type], conversion)
    builder.set_workspace_from_id(resource.attributes["id"])
    _set_arguments(builder, resource)
    if builder.values["workspace_id"].lower() in managed_networks:
        builder.values.pop("subnet_id", None)  # Azure manages this subnet, and a program may not name it.
    elif builder.spec is InstanceSpec:
        _correct_public_address(builder)
    if OwnerTag.from_tags(builder.values.get("tags", {})):
        because = f"its {OWNER_TAG_NAME} tag shows that a Pulumi stack already owns it"
        remedy = (
            f"Run {_release_command(resource)} and then remove it from the configuration. "
            "Until then, Terraform can change or delete it."
        )
        raise CannotImport(because, remedy)
    drop_reserved_tags(Draft(builder.spec, builder.values, builder.comments))
    try:
        builder.finish()
    except AmlComputeError as error:
        if error.code != "invalid-compute":
            raise
        raise _explain_invalid_values(error, resource, builder.spec) from None
    draft, _ = conversion.drafts[-1]
    if not is_literal([draft.values["workspace_id"], draft.values["compute_name"]]):
        raise resource.attributes["id"].error(
            "This id contains a placeholder.", "Convert the state as Terraform wrote it."
        )
    del draft.values["adopt"]
    draft.values = drop_defaults(draft.spec, draft.values)
    draft.imported = True
    draft.release_command = _release_command(resource)
    take_credentials_from_config(draft, builder.compute_type)
    _hide_sensitive_text(draft, resource)


def _check_importable(resource: Resource) -> None:
    if resource.deposed:
        because = "it is a deposed object, which an unfinished replacement left behind"
        raise CannotImport(because, "Apply first, so that Terraform deletes it, and convert the new state.")
    if resource.type not in _COMPUTES:
        remedy = "`amlcompute export` can import it if this provider has a resource for its kind of compute."
        raise CannotImport(f"the type {resource.type} cannot be converted", remedy)
    if resource.tainted:
        untaint = f"{resource.program} untaint {shlex.quote(resource.address)}"
        remedy = f"If the compute is healthy, run {untaint} and convert the new state."
        raise CannotImport("it is tainted, so the next apply replaces it", remedy)
    if not ids.try_parse(_id_of(resource), ids.COMPUTE):
        remedy = "Convert the state as Terraform wrote it."
        raise resource.attributes["id"].error("This is not the ARM id of a compute.", remedy)


def _explain_invalid_values(error: AmlComputeError, resource: Resource, spec: type[ComputeSpec]) -> CannotImport:
    problems = [problem for problem in error.diagnostic.details if isinstance(problem, Diagnostic)]
    keys = [problem.subjects[-1].rpartition(".")[2] for problem in problems]
    names = dict.fromkeys("name" if key == "id" else key for key in keys)  # The name is read from the id.
    # A problem's text can quote the value.
    texts = [] if resource.sensitive else [f"{problem.cause} {problem.remedy}" for problem in problems]
    return CannotImport(f"{spec.kind} does not accept its {', '.join(names)}", " ".join(texts))


def _release_command(resource: Resource) -> str:
    return f"{resource.program} state rm {shlex.quote(resource.address)}"


def _set_arguments(builder: DraftBuilder, resource: Resource) -> None:
    attributes = resource.attributes
    for path, (name, shape) in _ATTRIBUTES.items():
        if builder.accepts(name):
            field = _find(resource, *path)
            builder.set(name, field.as_shape(shape), field)
    builder.set("description", attributes["description"].as_exact_text(), attributes["description"])
    builder.set_tags(attributes["tags"])
    if builder.spec is AttachedSpec:
        return
    # Before azurerm had this attribute, it left Azure's default, which allows local logins.
    local_auth = attributes["local_auth_enabled"]
    builder.set("disable_local_auth", local_auth.as_bool() is False, local_auth)
    if builder.spec is InstanceSpec:
        builder.set(SSH_PORT, "Enabled" if attributes["ssh"] else "Disabled", attributes["ssh"])
        return
    if attributes["scale_settings"] and "max_nodes" not in builder.values:
        raise _find(resource, "scale_settings", "max_node_count").missing_error()
    ssh_port = attributes["ssh_public_access_enabled"]
    builder.set(SSH_PORT, {True: "Enabled", False: "Disabled"}.get(ssh_port.as_bool(), "NotSpecified"), ssh_port)
    if idle := _find(resource, "scale_settings", "scale_down_nodes_after_idle_duration"):
        name = "idle_seconds_before_scaledown"
        try:
            builder.set(name, builder.spec.arguments()[name].decode(idle.as_text()), idle)
        except ValueError:
            raise idle.error("This is not a duration.", "Use a duration such as PT30M.") from None


def _correct_public_address(builder: DraftBuilder) -> None:
    """azurerm records false whenever Azure shows no address, but only an instance in a network can do without one."""
    if builder.values.get("enable_node_public_ip") is False:
        builder.values["enable_node_public_ip"] = "subnet_id" not in builder.values
        builder.comments.append(
            "Terraform saw no public address, which is also so while an instance is not running. This program "
            "assumes that only an instance in a subnet has none. Check enable_node_public_ip."
        )


def _hide_sensitive_text(draft: Draft, resource: Resource) -> None:
    """Read the description, tags and SSH settings that Terraform marks as sensitive from secret stack config."""
    values = draft.values
    paths = {path: name for path, (name, _) in _ATTRIBUTES.items() if path[0] == "ssh"}
    for path, name in {**paths, ("description",): "description"}.items():
        if name in values and resource.is_sensitive(*path):
            values[name] = ConfigRef(secret=True)
    for tag in values.get("tags") or ():
        if resource.is_sensitive("tags", tag):
            values["tags"][tag] = ConfigRef(secret=True)
