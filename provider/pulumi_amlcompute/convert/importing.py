"""Fits a draft to a compute that exists, so that Pulumi can import the compute without a change."""

from ..model.diagnostics import plural
from ..model.schema.attached import OWN_ARGUMENTS, AttachedSpec
from ..model.schema.cluster import ClusterSpec
from ..model.schema.compute import MAX_TAGS, ComputeSpec
from ..model.schema.instance import InstanceSpec
from ..model.values import Values
from .builder import SSH_PORT, without_azure_defaults
from .drafts import ConfigRef, Draft


class CannotImport(Exception):
    """Carries a clause that can follow "because", and perhaps a remedy. Any text from Azure in it must be escaped."""


def drop_reserved_tags(draft: Draft) -> None:
    """Drop the tags that a program may not set, such as `hidden-link:/...`. The provider leaves those alone."""

    def are_valid(tags: Values) -> bool:
        _, problems = draft.spec.parse({"tags": tags})
        return not any("tags" in problem.subjects for problem in problems)

    tags = draft.values.get("tags")
    if tags and not are_valid(tags):
        kept = [(name, value) for name, value in tags.items() if are_valid({name: value})][:MAX_TAGS]
        draft.values["tags"] = dict(kept)
        dropped = plural(len(tags) - len(kept), "more tag")
        draft.comments.append(f"This compute has {dropped} that a program may not set. Such tags stay as they are.")


def drop_defaults(spec: type[ComputeSpec], values: Values) -> Values:
    """Drop each value that the program would get anyway. Some defaults depend on other arguments."""
    needed = without_azure_defaults(spec, values)
    for name in list(needed):
        arg = spec.arguments()[name]
        # What is implied for an open SSH port depends on the key, which Azure does not return.
        if values.get(SSH_PORT) == "Disabled" and (arg.path, values[name]) in spec.implied(values).items():
            del needed[name]
        elif name in spec.defaults() or (arg.default_doc and arg.path):
            others = {other: value for other, value in needed.items() if other != name}
            if spec.complete(others).get(name) == values[name]:
                needed = others
    return needed


def take_credentials_from_config(draft: Draft, compute_type: str) -> None:
    """Read secrets, and the logins that Azure does not return, from stack config. Say so in a comment."""
    values = draft.values
    arguments = draft.spec.arguments()
    logins = []
    if draft.spec is ClusterSpec and "admin_username" in values:
        values["admin_user_password"] = ConfigRef(secret=True, optional="admin_user_ssh_key" in values)
        draft.comments.append(
            "Azure does not return the administrator's password. If the cluster has one, set it in stack config "
            "before `pulumi up`, because an update without it may remove it."
        )
    elif draft.spec is InstanceSpec and values.get(SSH_PORT):
        logins = ["admin_user_ssh_key"]
    elif draft.spec is AttachedSpec:
        own_arguments = OWN_ARGUMENTS.get(compute_type, ())
        logins = [name for name in own_arguments if name == "admin_username" or arguments[name].secret]
    missing = [name for name in logins if name not in values]
    for name, arg in arguments.items():
        if name in missing or (arg.secret and isinstance(values.get(name), str)):
            values[name] = ConfigRef(secret=arg.secret, optional=True)
    if missing:
        draft.comments.append(
            f"Azure does not return {', '.join(missing)}. The import does not need this, but a replacement does. "
            "Set it in stack config before `pulumi up`, because changing it later replaces the compute."
        )
