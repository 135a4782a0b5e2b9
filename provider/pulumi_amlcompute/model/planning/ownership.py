"""What a create may do with a compute that already has the name."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import Enum, auto

from ..azure.computes import FAILED, Observed, instant
from ..diagnostics import AmlComputeError, bulleted
from ..schema.arguments import Change
from ..schema.compute import ComputeSpec
from ..settings import Settings
from ..values import known, shown
from .plan import Difference, against_live, masked
from .state import Declared
from .wire import from_wire

_YOUNG = timedelta(hours=1)


class Claim(Enum):
    RESUME = auto()
    """Left by an interrupted run of this same resource."""
    ADOPT = auto()


def has_same_owner(live: Observed, declared: Declared) -> bool:
    return live.stamp is not None and live.stamp.owner == declared.book.owner


def claim(
    spec: type[ComputeSpec],
    declared: Declared,
    live: Observed,
    settings: Settings,
    now: datetime,
    busy: bool = False,
    was_creating: bool = False,
) -> Claim:
    """Decide on what ground a create may use the live compute. Raise, naming the way out, if on none."""
    if live.compute_type not in spec.compute_types:
        raise AmlComputeError(
            f"the name is taken by another kind of compute ({live.compute_type}). Choose another compute_name."
        )
    same_owner = has_same_owner(live, declared)
    taking = spec.rewritable and live.stamp is not None and live.name.lower() in settings.take
    adopting = declared.values["adopt"] is not False or bool(declared.book.import_id)
    unfinished = (was_creating or live.state in ("Creating", *FAILED)) and not declared.book.import_id
    young = spec.rewritable and now - (instant(live.created_on) or now - _YOUNG) < _YOUNG
    # Where both apply, adoption wins over youth: it is the more careful of the two.
    made_here = same_owner and live.stamp is not None and not live.stamp.adopted
    if made_here and not busy and (unfinished or (young and not adopting)):
        return Claim.RESUME
    if taking or (adopting and (same_owner or live.stamp is None)):
        if live.state in FAILED:
            raise AmlComputeError(
                f"it cannot be adopted, because it is {live.state} ({live.failure}). Delete it with "
                f"`az ml compute delete --name {live.name}`, and the next run can create it."
            )
        return Claim.ADOPT
    raise AmlComputeError(f"the name is taken, and nothing was written. {_way_out(spec, live, same_owner)}")


def _way_out(spec: type[ComputeSpec], live: Observed, same_owner: bool) -> str:
    if live.stamp is None:
        return f"A {spec.noun} that no stack manages has it. Pass adopt=True to manage it, or change compute_name."
    if same_owner:
        return (
            f"The {spec.noun} carries this resource's stamp but is not in this stack's state; a stack of the same "
            "name in another backend may own it. If it is yours, pass adopt=True."
        )
    take = f"run once with AMLCOMPUTE_TAKE={live.name}" if spec.rewritable else "use `pulumi state move`"
    return (
        f"Another resource or stack owns the {spec.noun}. If you renamed or moved this resource, add an alias to its "
        f"old name (opts.aliases). To take it from another stack, {take}. Otherwise change compute_name."
    )


def changes_to_claim(
    spec: type[ComputeSpec], declared: Declared, live: Observed, ground: Claim, managed_network: bool
) -> list[Difference]:
    """Return what claiming the live compute changes. Raise if that is impossible, or was not asked for."""
    values = {name: value for name, value in declared.values.items() if known(value)}
    differences = [
        each
        for each in against_live(spec, values, from_wire(spec, live))
        if known(declared.values.get(each.name)) and not _filled_in(spec, each, ground, managed_network)
    ]
    if ground is Claim.RESUME:
        if fixed := [each for each in differences if each.change is not Change.IN_PLACE]:
            raise AmlComputeError(
                bulleted(
                    f"an interrupted run left a healthy {spec.noun} that differs from the program:",
                    masked(fixed, declared.book.secrets),
                )
                + "\nRun once with the old values to finish it, and change them after that; "
                f"or delete it with `az ml compute delete --name {live.name}`."
            )
        return differences
    blocking = [
        each
        for each in differences
        if each.change is not Change.IN_PLACE
        or declared.book.import_id
        or not any(declared.spells_out(name) for name in _spelled_together(each.name))
    ]
    if blocking:
        verb = "imported" if declared.book.import_id else "adopted"
        raise AmlComputeError(
            bulleted(
                f"it cannot be {verb} as declared, and nothing was written. Give these arguments their live values:",
                (_to_add(each, declared) for each in masked(blocking, declared.book.secrets)),
            )
        )
    return differences


def caveats(spec: type[ComputeSpec], declared: Declared, live: Observed) -> Iterator[str]:
    """Yield what claiming the live compute has to take on trust."""
    held = from_wire(spec, live)
    arguments = spec.arguments()
    if unseen := [
        name for name in arguments if arguments[name].path and name not in held and declared.spells_out(name)
    ]:
        yield f"Azure does not report {', '.join(unseen)}, so the program's word is taken for it."
    if spec.rewritable and held.get("admin_username") and "admin_user_password" not in declared.values:
        yield "If its administrator has a password, give admin_user_password: a write without it may remove it."


def _spelled_together(name: str) -> tuple[str, ...]:
    return ("identity_type", "identity_ids") if name.startswith("identity_") else (name,)


def _filled_in(spec: type[ComputeSpec], each: Difference, ground: Claim, managed_network: bool) -> bool:
    """Whether Azure itself would give a new compute of this declaration the live value."""
    if each.name == "subnet_id":
        return each.new is None and managed_network
    overridable = spec.arguments()[each.name].overridable and each.change is not Change.IN_PLACE
    return overridable and (ground is Claim.RESUME or each.old is True)


def _to_add(each: Difference, declared: Declared) -> str:
    if each.name == "identity_type" and "," in str(each.old):
        return "identity_type: it has both kinds of identity, which cannot be declared; name the one to keep"
    now = f"the program says {shown(each.new)}" if declared.spells_out(each.name) else "the program omits it"
    return f"{each.name}={each.old!r}  ({now})"
