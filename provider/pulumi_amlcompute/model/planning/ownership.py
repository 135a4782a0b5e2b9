"""What a create may do with a compute that already has the name."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import Enum, auto

from ..azure.computes import FAILED, LiveCompute, parse_timestamp
from ..diagnostics import AmlComputeError, bulleted
from ..schema.arguments import Change
from ..schema.compute import ComputeSpec
from ..settings import Settings
from ..values import format_value, is_known
from .plan import Difference, differences_from_live, mask_secrets
from .state import Inputs
from .wire import from_wire

_YOUNG = timedelta(hours=1)


class Claim(Enum):
    RESUME = auto()
    """Left by an interrupted run of this same resource."""
    ADOPT = auto()


def has_same_owner(live: LiveCompute, declared: Inputs) -> bool:
    return live.owner_tag is not None and live.owner_tag.owner == declared.meta.owner


def claim(
    spec: type[ComputeSpec],
    declared: Inputs,
    live: LiveCompute,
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
    taking = spec.supports_put_update and live.owner_tag is not None and live.name.lower() in settings.take
    adopting = declared.values["adopt"] is not False or bool(declared.meta.import_id)
    unfinished = (was_creating or live.provisioning_state in ("Creating", *FAILED)) and not declared.meta.import_id
    young = spec.supports_put_update and now - (parse_timestamp(live.created_on) or now - _YOUNG) < _YOUNG
    # Where both apply, adoption wins over youth: it is the more careful of the two.
    made_here = same_owner and live.owner_tag is not None and not live.owner_tag.adopted
    if made_here and not busy and (unfinished or (young and not adopting)):
        return Claim.RESUME
    if taking or (adopting and (same_owner or live.owner_tag is None)):
        if live.provisioning_state in FAILED:
            raise AmlComputeError(
                f"it cannot be adopted, because it is {live.provisioning_state} ({live.failure}). Delete it with "
                f"`az ml compute delete --name {live.name}`, and the next run can create it."
            )
        return Claim.ADOPT
    raise AmlComputeError(f"the name is taken, and nothing was written. {_way_out(spec, live, same_owner)}")


def _way_out(spec: type[ComputeSpec], live: LiveCompute, same_owner: bool) -> str:
    if live.owner_tag is None:
        return f"A {spec.noun} that no stack manages has it. Pass adopt=True to manage it, or change compute_name."
    if same_owner:
        return (
            f"The {spec.noun} carries this resource's stamp but is not in this stack's state; a stack of the same "
            "name in another backend may own it. If it is yours, pass adopt=True."
        )
    take = f"run once with AMLCOMPUTE_TAKE={live.name}" if spec.supports_put_update else "use `pulumi state move`"
    return (
        f"Another resource or stack owns the {spec.noun}. If you renamed or moved this resource, add an alias to its "
        f"old name (opts.aliases). To take it from another stack, {take}. Otherwise change compute_name."
    )


def changes_to_claim(
    spec: type[ComputeSpec], declared: Inputs, live: LiveCompute, ground: Claim, managed_network: bool
) -> list[Difference]:
    """Return what claiming the live compute changes. Raise if that is impossible, or was not asked for."""
    values = {name: value for name, value in declared.values.items() if is_known(value)}
    differences = [
        each
        for each in differences_from_live(spec, values, from_wire(spec, live))
        if is_known(declared.values.get(each.name)) and not _filled_in(spec, each, ground, managed_network)
    ]
    if ground is Claim.RESUME:
        if fixed := [each for each in differences if each.change is not Change.IN_PLACE]:
            raise AmlComputeError(
                bulleted(
                    f"an interrupted run left a healthy {spec.noun} that differs from the program:",
                    mask_secrets(fixed, declared.meta.secrets),
                )
                + "\nRun once with the old values to finish it, and change them after that; "
                f"or delete it with `az ml compute delete --name {live.name}`."
            )
        return differences
    blocking = [
        each
        for each in differences
        if each.change is not Change.IN_PLACE
        or declared.meta.import_id
        or not any(declared.is_explicit(name) for name in _spelled_together(each.name))
    ]
    if blocking:
        verb = "imported" if declared.meta.import_id else "adopted"
        raise AmlComputeError(
            bulleted(
                f"it cannot be {verb} as declared, and nothing was written. Give these arguments their live values:",
                (_to_add(each, declared) for each in mask_secrets(blocking, declared.meta.secrets)),
            )
        )
    return differences


def caveats(spec: type[ComputeSpec], declared: Inputs, live: LiveCompute) -> Iterator[str]:
    """Yield what claiming the live compute has to take on trust."""
    held = from_wire(spec, live)
    arguments = spec.arguments()
    if unseen := [
        name for name in arguments if arguments[name].path and name not in held and declared.is_explicit(name)
    ]:
        yield f"Azure does not report {', '.join(unseen)}, so the program's word is taken for it."
    if spec.supports_put_update and held.get("admin_username") and "admin_user_password" not in declared.values:
        yield "If its administrator has a password, give admin_user_password: a write without it may remove it."


def _spelled_together(name: str) -> tuple[str, ...]:
    return ("identity_type", "identity_ids") if name.startswith("identity_") else (name,)


def _filled_in(spec: type[ComputeSpec], each: Difference, ground: Claim, managed_network: bool) -> bool:
    """Whether Azure itself would give a new compute of this declaration the live value."""
    if each.name == "subnet_id":
        return each.new is None and managed_network
    overridable = spec.arguments()[each.name].overridable and each.change is not Change.IN_PLACE
    return overridable and (ground is Claim.RESUME or each.old is True)


def _to_add(each: Difference, declared: Inputs) -> str:
    if each.name == "identity_type" and "," in str(each.old):
        return "identity_type: it has both kinds of identity, which cannot be declared; name the one to keep"
    now = f"the program says {format_value(each.new)}" if declared.is_explicit(each.name) else "the program omits it"
    return f"{each.name}={each.old!r}  ({now})"
