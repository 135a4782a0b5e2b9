"""Finds in a preview's steps what the program says about a compute's workspace, as its constructor does."""

from collections.abc import Iterable, Sequence

from ..model.planning.planned_workspace import (
    GROUP_TYPE,
    LOCATION_KEY,
    SUBSCRIPTION_KEY,
    WORKSPACE_ARGUMENTS,
    WORKSPACE_TYPE,
    DeclaredWorkspace,
)
from ..model.values import Json, get_path
from .steps import SECRET, PreviewFile, Step, StepState


class WorkspaceFinder:
    """Follows the dependencies between the steps of one preview."""

    def __init__(self, document: PreviewFile, steps: Sequence[Step], json: Json) -> None:
        """`json` is the valid JSON that `document` was parsed from."""
        self._config = document.config
        self._providers = {each.get("urn"): get_path(each, "newState.provider") for each in json.get("steps") or ()}
        self._steps = {step.urn: step for step in steps if step.new_state}

    def describe(self, compute: StepState) -> DeclaredWorkspace:
        source = self._find_only(WORKSPACE_TYPE, _list_dependencies(compute, *WORKSPACE_ARGUMENTS))
        step = source or self._find_only(WORKSPACE_TYPE, compute.dependencies)
        workspace = step.new_state if step else None
        group_urns = _list_dependencies(compute, "resource_group_name")
        group_urns += _list_dependencies(workspace, "resourceGroupName")
        # A reference to a provider is its URN and its id. The engine names the default provider `default_<version>`.
        provider_urn = str(self._providers.get(step.urn)).rpartition("::")[0] if step else ""
        provider_name = provider_urn.rpartition("::")[2]
        has_explicit_provider = provider_name.partition("_")[0] not in ("", "default")
        if has_explicit_provider:
            default_location = _read_input(self._steps.get(provider_urn), "location")
            subscription = _read_input(self._steps.get(provider_urn), "subscriptionid")
        else:
            default_location = _read_text(self._config, LOCATION_KEY)
            subscription = _read_text(self._config, SUBSCRIPTION_KEY)
        # `uses_login_subscription` stays False, because the report may run under another login than the preview did.
        return DeclaredWorkspace(
            is_created_by_this_run=source is not None and source.op in ("create", "replace"),
            location=_read_input(step, "location"),
            kind=_read_input(step, "kind"),
            group_location=_read_input(self._find_only(GROUP_TYPE, group_urns), "location"),
            default_location=default_location,
            subscription=subscription,
            hides_subscription=has_explicit_provider and not subscription,
        )

    def _find_only(self, type_token: str, urns: Iterable[str]) -> Step | None:
        """Return the step of this type, or None if there is none or there are several."""
        steps = [self._steps[urn] for urn in set(urns) if urn in self._steps]
        found = [step for step in steps if step.new_state and step.new_state.type == type_token]
        return found[0] if len(found) == 1 else None


def _list_dependencies(state: StepState | None, *names: str) -> list[str]:
    return [urn for name in names for urn in state.property_dependencies.get(name) or ()] if state else []


def _read_input(step: Step | None, name: str) -> str:
    return _read_text(step.new_state.inputs, name) if step and step.new_state else ""


def _read_text(values: Json, name: str) -> str:
    value = values.get(name)
    return value if isinstance(value, str) and value != SECRET else ""
