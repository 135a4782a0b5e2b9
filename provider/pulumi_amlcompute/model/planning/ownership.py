"""Decides what a create may do when a compute with its name already exists: resume, adopt or refuse."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, auto

from ..azure.computes import FAILED, LiveCompute, parse_timestamp
from ..diagnostics import ADOPTING, AmlComputeError, Diagnostic
from ..schema.arguments import Change
from ..schema.cluster import ClusterSpec
from ..schema.compute import ComputeSpec
from ..settings import Settings
from ..values import format_value, is_known
from .plan import IDENTITY_ARGUMENTS, Difference, differences_from_live, mask_secrets
from .state import Inputs
from .wire import from_wire
from .write_notes import failed_compute_remains, removal_steps

_RECENT = timedelta(hours=1)


class Takeover(Enum):
    RESUME = auto()
    """An interrupted run of this same resource created the compute."""
    ADOPT = auto()
    """The program asks to manage a compute that exists."""


def has_same_owner(live: LiveCompute, inputs: Inputs) -> bool:
    return live.owner_tag is not None and live.owner_tag.owner == inputs.meta.owner


@dataclass(frozen=True)
class ExistingCompute:
    """A live compute that has the name of a resource that is being created."""

    spec: type[ComputeSpec]
    inputs: Inputs
    live: LiveCompute
    stack_mark: str = ""

    @property
    def _has_our_tag(self) -> bool:
        tag = self.live.owner_tag
        is_from_other_stack = tag is not None and tag.is_from_other_stack(self.stack_mark)
        return has_same_owner(self.live, self.inputs) and not is_from_other_stack

    @property
    def _can_be_taken(self) -> bool:
        """Whether AMLCOMPUTE_TAKE applies. The tag must be rewritable, or name this resource already."""
        return self.spec.supports_put_update or has_same_owner(self.live, self.inputs)

    @property
    def created_here(self) -> bool:
        """Whether the owner tag says that a run of this resource created the compute."""
        tag = self.live.owner_tag
        return tag is not None and self._has_our_tag and not tag.adopted

    @property
    def may_be_recreated(self) -> bool:
        """Whether the compute, if its create failed, may be deleted in a step that Pulumi shows as a create."""
        # A program that adopts asks to keep what exists, and the grants of a system identity would not come back.
        loses_identity = self._is_adopting and self.live.principal_id is not None
        return self.spec.can_be_recreated and not loses_identity

    @property
    def _is_adopting(self) -> bool:
        return bool(self.inputs.meta.import_id) or self.inputs.values.get("adopt", False) is not False

    def decide(self, settings: Settings, now: datetime, busy: bool = False, was_creating: bool = False) -> Takeover:
        """Return how the create may use the compute. Raise, with a remedy, if it may not."""
        live = self.live
        if live.compute_type not in self.spec.compute_types:
            cause = f"The name is taken by another kind of compute ({live.compute_type})."
            raise AmlComputeError(cause, "Choose another compute_name.", code="name-taken")
        same_owner = self._has_our_tag
        importing = bool(self.inputs.meta.import_id)
        adopting = self._is_adopting
        failed = live.provisioning_state in FAILED
        if failed and self.created_here and not self.spec.can_be_recreated:
            raise self._disk_kept()

        unfinished = not importing and (was_creating or failed or live.provisioning_state == "Creating")
        created_on = parse_timestamp(live.created_on)
        recent = self.spec.supports_put_update and created_on is not None and now - created_on < _RECENT
        # A recent compute is adopted rather than resumed if the program allows both, because adoption checks more.
        looks_interrupted = unfinished or (recent and not adopting)
        if self.created_here and looks_interrupted and not busy and (self.may_be_recreated or not failed):
            return Takeover.RESUME

        taking = self._can_be_taken and live.owner_tag is not None and live.name.lower() in settings.take
        may_adopt = adopting and (same_owner or live.owner_tag is None)
        if not taking and not may_adopt:
            raise self._name_taken()
        if failed:
            raise AmlComputeError(
                f"The existing compute cannot be adopted, because it is {live.provisioning_state} ({live.failure}).",
                self._how_to_replace_failed(),
                code="cannot-adopt-failed",
            )
        return Takeover.ADOPT

    def changes(self, takeover: Takeover, managed_network: bool) -> list[Difference]:
        """Return what taking the compute over changes. Raise for a change that is impossible or was not asked for."""
        known = {name: value for name, value in self.inputs.values.items() if is_known(value)}
        differences = [
            each
            for each in differences_from_live(self.spec, known, from_wire(self.spec, self.live))
            if is_known(self.inputs.values.get(each.name))
            and not self._is_set_by_azure(each, takeover, managed_network)
        ]
        masked = mask_secrets(differences, self.inputs.meta.secrets)
        if takeover is Takeover.RESUME:
            if fixed := [each for each in masked if each.change is not Change.IN_PLACE]:
                raise AmlComputeError(
                    f"An interrupted run left a healthy {self.spec.noun} that differs from the program:",
                    "Run `pulumi up` once with the old values and adopt=True, and change the values afterwards. "
                    f"Or {removal_steps(self.spec, self.inputs.compute_id)}.",
                    code="interrupted-create-differs",
                    details=map(str, fixed),
                )
        elif blocking := [each for each in masked if not self._adoption_may_change(each)]:
            verb = "imported" if self.inputs.meta.import_id else "adopted"
            raise AmlComputeError(
                f"The existing compute cannot be {verb}, because the program differs from it. Nothing was written. "
                "The live values are:",
                "Give these arguments their live values.",
                code="adoption-mismatch",
                details=map(self._describe_live_value, blocking),
            )
        return differences

    def announcement(self, takeover: Takeover, changes: list[Difference] | None) -> Diagnostic:
        """Return the warning that says what will happen. `changes` is None if they cannot be known yet."""
        state = self.live.provisioning_state
        sentences = [f"The {self.spec.noun} {self.live.name!r} already exists."]
        outcome = "It will be adopted."
        if takeover is Takeover.RESUME:
            outcome = "It has this resource's owner tag, so the interrupted create will be resumed."
        sentences.append(outcome)
        details: list[Difference] = []
        caveats: list[str] = []
        if state in FAILED:
            sentences.append(f"It is {state}, so it will be deleted and created again.")
        elif changes is None:
            sentences.append(f"It is {state}, so its values cannot be compared with the program yet.")
        else:
            sentences.append("These arguments will change:" if changes else "No argument will change.")
            details = mask_secrets(changes, self.inputs.meta.secrets)
            caveats += self._caveats()
        code = ADOPTING if takeover is Takeover.ADOPT else "resuming-create"
        return Diagnostic("warning", code, " ".join(sentences), " ".join(caveats), details=tuple(map(str, details)))

    def _disk_kept(self) -> AmlComputeError:
        cause = (
            f"The {self.spec.noun} {self.live.name!r} has this resource's owner tag, and is "
            f"{self.live.provisioning_state} ({self.live.failure}). A create never deletes it, because that would "
            "erase its disk."
        )
        remedy = failed_compute_remains(self.spec, self.inputs.compute_id, next_run_deletes=False)
        return AmlComputeError(cause, remedy, code="disk-kept")

    def _how_to_replace_failed(self) -> str:
        steps = f"Change compute_name. Or, if no one needs the {self.spec.noun}, "
        steps += f"{removal_steps(self.spec, self.inputs.compute_id)}, so that the next run can create it."
        if self.inputs.meta.import_id:
            return f"{steps} In both cases, remove the import_ option."
        return steps

    def _name_taken(self) -> AmlComputeError:
        same_owner = self._has_our_tag
        if self.live.owner_tag is None:
            owner = "no stack manages it"
            remedy = "Pass adopt=True to manage it, or change compute_name."
        elif same_owner:
            owner = "it has this resource's owner tag, although the stack's state does not hold it"
            remedy = (
                "If it is yours, for example because you went back to an earlier compute_name, pass adopt=True. "
                "Otherwise change "
                "compute_name."
            )
        else:
            owner = "another resource or stack owns it"
            take = "use `pulumi state move`"
            if self._can_be_taken:
                take = f"run once with AMLCOMPUTE_TAKE={self.live.name}"
            remedy = (
                "If you renamed or moved this resource, give its old name in the resource option aliases. "
                f"To take it from another stack, {take}. Otherwise change compute_name."
            )
        cause = f"The {self.spec.noun} {self.live.name!r} already exists, and {owner}."
        if self.live.provisioning_state in FAILED and (self.live.owner_tag is None or same_owner):
            cause = f"{cause} It is {self.live.provisioning_state} ({self.live.failure}), so it cannot be adopted."
            remedy = self._how_to_replace_failed()
        return AmlComputeError(cause, remedy, code="name-taken")

    def _caveats(self) -> Iterator[str]:
        live_values = from_wire(self.spec, self.live)
        sent = [name for name, arg in self.spec.arguments().items() if arg.path and self.inputs.is_explicit(name)]
        if unreported := ", ".join(name for name in sent if name not in live_values):
            yield f"Azure does not return {unreported}, so that could not be compared with the existing compute."
        has_administrator = self.spec.supports_put_update and live_values.get("admin_username")
        if has_administrator and "admin_user_password" not in self.inputs.values:
            yield "If its administrator has a password, give admin_user_password, or an update may remove it."

    def _adoption_may_change(self, difference: Difference) -> bool:
        """An adoption changes only what the program sets explicitly, and an import changes nothing."""
        if difference.change is not Change.IN_PLACE or self.inputs.meta.import_id:
            return False
        names = IDENTITY_ARGUMENTS if difference.name in IDENTITY_ARGUMENTS else (difference.name,)
        return any(map(self.inputs.is_explicit, names))

    def _is_set_by_azure(self, difference: Difference, takeover: Takeover, managed_network: bool) -> bool:
        """Whether Azure could give a new compute with these inputs the same live value."""
        if difference.name == "subnet_id":
            return difference.new is None and managed_network
        arg = self.spec.arguments()[difference.name]
        if arg.left_alone and difference.new is None:
            return True
        if difference.change is Change.IN_PLACE or not arg.overridable:
            return False
        if arg.azure_default is not None and arg.same(difference.old, arg.azure_default):
            return False  # The compute was created without the value, so nothing overrode it.
        # On an instance True is the usual value, and so no sign of a policy.
        is_cluster = self.spec is ClusterSpec
        is_set_by_policy = is_cluster and difference.name == "disable_local_auth" and difference.old is True
        return takeover is Takeover.RESUME or is_set_by_policy

    def _describe_live_value(self, difference: Difference) -> str:
        program = f"says {format_value(difference.new)}" if self.inputs.is_explicit(difference.name) else "omits it"
        return f"{difference.name}={difference.old!r}  (the program {program})"
