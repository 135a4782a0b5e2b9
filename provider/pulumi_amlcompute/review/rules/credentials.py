"""Checks the SSH keys, passwords and tokens with which a compute is created. No message repeats one of them."""

import re

from ...model.diagnostics import Diagnostic, Severity
from ...model.planning.step import Step
from ...model.schema.validators import is_file_path, is_private_key, public_key_algorithm
from ...model.values import Values, is_known
from ..facts import Facts
from ..registry import COMPUTES, CREATE, Findings, rule

_KEY = "admin_user_ssh_key"
_ACCEPTED_ALGORITHMS = ("ssh-rsa", "ssh-dss")
_PASS_PUBLIC_KEY = "Pass the text of the public key, as in Path('~/.ssh/id_rsa.pub').expanduser().read_text()."
_SSH_LOGIN = (("admin_username",), ("admin_user_password", "admin_user_private_key"))
_NEEDED_TO_ATTACH = {
    "VirtualMachine": _SSH_LOGIN,
    "HDInsight": _SSH_LOGIN,
    "Databricks": (("databricks_access_token",),),
    "DataLakeAnalytics": (("data_lake_store_account_name",),),
}
"""By compute type, groups of arguments. One argument of each group is needed."""

# Azure's rules for the administrator of a virtual machine, from the reference of Microsoft.Compute's `osProfile`.
_PASSWORD_LENGTHS = {"Linux": (6, 72), "Windows": (8, 123)}
_LONGEST_USERNAME = {"Linux": 64, "Windows": 20}
_KINDS_OF_CHARACTER = ("[a-z]", "[A-Z]", "[0-9]", r"[\W_]")
_REFUSED_PASSWORDS = (
    "abc@123 P@$$w0rd P@ssw0rd P@ssword123 Pa$$word pass@word1 Password! Password1 Password22 iloveyou!"
)
_REFUSED_USERNAMES = """1 123 a actuser adm admin admin1 admin2 administrator aspnet backup console david guest john
    owner root server sql support support_388945a0 sys test test1 test2 test3 user user1 user2 user3 user4 user5"""


@rule(
    "the credentials",
    "ssh-key-invalid",
    "ssh-key-format",
    "credentials-weak",
    "credentials-missing",
    on=CREATE,
    kinds=COMPUTES,
)
def check_credentials(step: Step, facts: Facts) -> Findings:
    """These checks are not part of the spec, so that they never fail a compute that exists and is left as it is."""
    values = step.resource.values
    old = step.old_state.values if step.old_state else {}
    compute_type = step.spec.compute_type(values)
    severity = step.likely_refusal_severity
    if isinstance(key := values.get(_KEY), str):
        yield from _check_public_key(key, old.get(_KEY), severity)
    if isinstance(key := values.get("admin_user_private_key"), str):
        yield from _check_private_key(key, severity)
    if compute_type == "AmlCompute":
        yield from _check_administrator(values, old, severity)
    needed = _NEEDED_TO_ATTACH.get(compute_type, ())
    if compute_type == "AmlCompute" and "admin_username" in values and is_known(values["admin_username"]):
        needed = (("admin_user_password", _KEY),)
    for names in needed:
        if not values.keys() & names:
            cause = f"The compute has no {' or '.join(names)}, so Azure is likely to refuse it."
            remedy = "Add one of them." if len(names) > 1 else "Add that argument."
            yield Diagnostic(severity, "credentials-missing", cause, remedy)


def _check_administrator(values: Values, old: Values, severity: Severity) -> Findings:
    """A refusal is not certain, because the rules are documented for virtual machines and not for Azure ML."""
    system = values.get("os_type", "Linux")
    if system not in _PASSWORD_LENGTHS:
        return
    finders = {"admin_username": _find_broken_name_rule, "admin_user_password": _find_broken_password_rule}
    for name, find_rule in finders.items():
        value = values.get(name)
        was_accepted = value == old.get(name) and system == old.get("os_type", "Linux")
        if isinstance(value, str) and not was_accepted and (broken := find_rule(value, system)):
            cause = f"Azure is likely to refuse the value, because on a {system} virtual machine it must {broken}."
            yield Diagnostic(severity, "credentials-weak", cause, "Choose another value.", (name,))


def _find_broken_name_rule(name: str, system: str) -> str | None:
    if name.lower() in _REFUSED_USERNAMES.split():
        return "not be one of the reserved names"
    if len(name) > _LONGEST_USERNAME[system]:
        return f"have at most {_LONGEST_USERNAME[system]} characters"
    return "not end in a full stop" if system == "Windows" and name.endswith(".") else None


def _find_broken_password_rule(password: str, system: str) -> str | None:
    shortest, longest = _PASSWORD_LENGTHS[system]
    if not shortest <= len(password) <= longest:
        return f"have {shortest} to {longest} characters"
    if re.search(r"[\x00-\x1f\x7f]", password):
        return "have no control character, such as a line break"
    if sum(bool(re.search(kind, password)) for kind in _KINDS_OF_CHARACTER) < 3:
        return "have three of these: a lower-case letter, an upper-case letter, a digit and a special character"
    return "not be one of the well-known values" if password in _REFUSED_PASSWORDS.split() else None


def _check_public_key(key: str, old_key: object, severity: Severity) -> Findings:
    algorithm = public_key_algorithm(key)
    if is_private_key(key):
        yield Diagnostic("error", "ssh-key-invalid", "The value holds a private key.", _PASS_PUBLIC_KEY, (_KEY,))
    elif is_file_path(key):
        yield Diagnostic("error", "ssh-key-invalid", "The value is the path of a file.", _PASS_PUBLIC_KEY, (_KEY,))
    elif key == old_key:
        return  # Azure has accepted this key before.
    elif algorithm is None:
        cause = "The value is not a public key in OpenSSH's format ('ssh-rsa AAAA...'), so Azure may refuse it."
        yield Diagnostic(severity, "ssh-key-format", cause, _PASS_PUBLIC_KEY, (_KEY,))
    elif algorithm not in (*_ACCEPTED_ALGORITHMS, public_key_algorithm(str(old_key))):
        cause = f"Azure asks for an RSA key, and may refuse one of the type {algorithm}."
        remedy = "Make a key with `ssh-keygen -t rsa`."
        yield Diagnostic(severity, "ssh-key-format", cause, remedy, (_KEY,))


def _check_private_key(key: str, severity: Severity) -> Findings:
    if is_private_key(key):
        return
    if is_file_path(key) or public_key_algorithm(key):
        cause = "The value is a public key or the path of a file, so Azure cannot log in with it."
        remedy = "Pass the text of the private key, from a secret in the stack's config."
        # A refusal is not certain, because Azure may log in with the password instead.
        yield Diagnostic(severity, "ssh-key-format", cause, remedy, ("admin_user_private_key",))


@rule("the instance's user", "no-assigned-user", "ssh-key-for-other-user", on=CREATE, kinds=["ComputeInstance"])
def check_user(step: Step, facts: Facts) -> Findings:
    """An instance with no assigned user belongs to the login that creates it."""
    values = step.resource.values
    user_id = values.get("assigned_user_object_id")
    if user_id is None and facts.login_is_application():
        cause = (
            "The login is a service principal or a managed identity, and the instance will belong to it. "
            "No person will be able to open its notebooks or its terminal, and the user cannot be changed later."
        )
        remedy = "Unless the instance only runs jobs, set assigned_user_object_id and assigned_user_tenant_id."
        yield Diagnostic("warning", "no-assigned-user", cause, remedy)
    if isinstance(user_id, str) and _KEY in values and user_id.lower() != facts.login_object_id().lower():
        cause = "Azure is reported to refuse an SSH key on an instance that is created for another user."
        remedy = f"Remove {_KEY}. The user can add a key in Azure ML studio once the instance exists."
        subjects = (_KEY, "assigned_user_object_id")
        yield Diagnostic(step.likely_refusal_severity, "ssh-key-for-other-user", cause, remedy, subjects)
