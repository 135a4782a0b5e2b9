"""Explains the outputs of Pulumi that give no report: those that are no preview, and a failure with no cause."""

import re
from collections.abc import Collection

from .steps import Step

_EVENT = r'^\{\s*"sequence":\s*\d+,\s*"timestamp":'

# Each pattern starts at the first column, where nothing that is nested in a preview can stand. The first match wins.
_CAUSES = {
    r"^\}\s*" + _EVENT: (
        "The file is the output of `pulumi up --json`, `pulumi refresh --json` or `pulumi destroy --json`, "
        "which goes on to make the changes."
    ),
    _EVENT: (
        "The file is a log of Pulumi's engine events. Pulumi writes one for `--event-log`, for `--json` with "
        "`--skip-preview`, and for a preview while PULUMI_ENABLE_STREAMING_JSON_PREVIEW is set."
    ),
    r'^\{\s*"result":\s*"\w+",\s*"duration":': "The file is the summary that Pulumi prints for `--output json`.",
    r'^\{\s*"version":\s*\d+,\s*(?:"features":[^{}]*)?"(?:deployment|checkpoint)":': (
        "The file is a stack's state, as `pulumi stack export` prints it."
    ),
    r'^\{\s*"manifest":\s*\{': "The file is an update plan from `pulumi preview --save-plan`.",
    r'^\[\s*\{\s*"version":\s*\d+,\s*"kind":': "The file is the output of `pulumi stack history --json`.",
    r'^\[\s*\{\s*"name":\s*"[^"]*",\s*"current":': "The file is the output of `pulumi stack ls --json`.",
    r'^\{\s*"plugins":': "The file is the output of `pulumi about --json`.",
    r"^Previewing (?:update|refresh|destroy) \(": "The file is the text that Pulumi prints without `--json`.",
}


def describe_other_output(text: str) -> str | None:
    """Say which of Pulumi's outputs a text is, or return None. Call this only if the text is not a valid preview."""
    return next((cause for pattern, cause in _CAUSES.items() if re.search(pattern, text, re.MULTILINE)), None)


def is_closing_error(text: str) -> bool:
    """Return whether this is what Pulumi itself adds to any failure of the program."""
    return (
        re.fullmatch(r"preview failed|.*program exited with non-zero exit code: \d+", text, re.IGNORECASE) is not None
    )


def advise_on_errors(texts: Collection[str]) -> str:
    """Return advice if a preview's errors, without their `error: ` prefix, name no cause. Otherwise return ""."""
    if set(texts) != {"preview failed"}:
        return ""
    return (
        "(Pulumi gives no cause, as happens when a mandatory policy of a policy pack is violated: `--json` leaves "
        "violations out.) To see the policy and the resource, run the same `pulumi preview` without `--json`."
    )


def describe_refresh(steps: list[Step]) -> str | None:
    """Say why these steps are a refresh's, or return None. A refresh has a preview's form, and plans no changes."""
    refreshed = [step for step in steps if step.op == "refresh"]
    others = [step for step in steps if step.op != "refresh"]
    if not refreshed:
        return None
    if not others:
        return (
            "Every step is a refresh. The file is the output of `pulumi refresh --preview-only --json`, "
            "or of a preview that stopped before the program ran."
        )
    # A preview refreshes the stack's own resource too, unless it has `--target`.
    if not any(map(_is_stack, refreshed)) and not any(map(_compares_resource, others)):
        return (
            "No step compares a resource with the program. The file is the output of `pulumi refresh --run-program`, "
            "or of a preview with `--target` and without `--show-sames`."
        )
    return None


def _is_stack(step: Step) -> bool:
    return "::pulumi:pulumi:Stack::" in step.urn


def _compares_resource(step: Step) -> bool:
    """With `--run-program`, a refresh lists the stack, components, providers and new resources as `same`."""
    old = step.old_state
    exists_in_cloud = old is not None and bool(old.id) and not old.type.startswith("pulumi:providers:")
    return exists_in_cloud or step.op != "same"
