"""Finds what a change newly opens on a cluster or an instance: a public address, SSH or local authentication."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ..model.diagnostics import if_known
from ..model.planning.machines import Machines
from ..model.planning.step import Step

_PUBLIC_IP = "enable_node_public_ip"
_SSH = "remote_login_port_public_access"
_LOCAL_AUTH = "disable_local_auth"


class Opening(NamedTuple):
    noun: str
    open_value: object
    closed_value: object
    is_open: Callable[[Machines], bool]
    """Raises CannotCheck if an argument that decides this is secret or not known yet."""


def _has_public_ssh(machines: Machines) -> bool:
    """Without a public address, the port can be reached only from the subnet or the managed network."""
    if if_known(lambda: machines.has_public_ip) is False:
        return False
    return machines.has_open_ssh and machines.has_public_ip


def _has_local_auth(machines: Machines) -> bool:
    if machines.is_cluster or _LOCAL_AUTH in machines.values:
        return not machines.value(_LOCAL_AUTH, False)
    return _uses_ssh_key(machines)


def _uses_ssh_key(instance: Machines) -> bool:
    """Such an instance is created with local authentication, unless the program says otherwise."""
    return "admin_user_ssh_key" in instance.values and instance.has_open_ssh


OPENINGS = {
    _PUBLIC_IP: Opening("a public IP address", True, False, lambda machines: machines.has_public_ip),
    _SSH: Opening("open SSH", "Enabled", "Disabled", _has_public_ssh),
    _LOCAL_AUTH: Opening("local authentication", False, True, _has_local_auth),
}
"""By the argument that decides each."""


def find_openings(step: Step) -> dict[str, bool]:
    """For each thing that the step may open, map its argument to whether it certainly opens."""
    new = step.new
    is_untouched = not step.awaits_create and not any(each.name in OPENINGS for each in step.changes)
    if new is None or is_untouched:
        return {}
    old = step.predecessor if step.adopted else step.old
    found = {}
    for name, opening in OPENINGS.items():
        if name == _LOCAL_AUTH and old and _keeps_local_auth(step, old, new):
            continue
        was_open = if_known(partial(opening.is_open, old)) if old else False
        will_be_open = if_known(partial(opening.is_open, new))
        if not was_open and will_be_open is not False:
            found[name] = None not in (was_open, will_be_open)
    return found


def _keeps_local_auth(step: Step, old: Machines, new: Machines) -> bool:
    """An adoption never writes the setting. An instance's replacement copies it, unless it turns SSH on or off."""
    if step.adopted:
        return True
    return _LOCAL_AUTH not in new.values and bool(if_known(lambda: _uses_ssh_key(old) == _uses_ssh_key(new)))
