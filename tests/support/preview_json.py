"""Writes an in-process preview as `pulumi preview --json --show-sames` does. tests/agreement holds it to the engine.

It leaves out the providers, the outputs of components, and the outputs that a step is expected to give.
"""

import json
from collections import Counter

import pulumi
from pulumi.runtime import rpc

from pulumi_amlcompute.model.values import map_leaves


def describe_step(request, step, old_request=None):
    """`request` is the program's registration of the resource, and `old_request` that of the last `up`."""
    described = {"op": step.operation, "urn": request.urn}
    old = step.old
    if step.operation != "create":
        state = _describe_state(old_request or request, old.inputs, old.secrets)
        described["oldState"] = _without_empty({**state, "id": old.id, "outputs": _show(old.outputs, old.secrets)})
    if step.operation == "replace":
        described["oldState"]["pendingReplacement" if step.deletes_first else "delete"] = True
    if step.operation != "delete":
        described["newState"] = _describe_state(request, step.inputs, step.secrets)
    return _without_empty({**described, "replaceReasons": list(step.replace_reasons)})


def describe_message(urn, severity, text):
    prefix = "" if severity == "info" else f"{severity}: "
    return _without_empty({"urn": urn, "message": f"{prefix}{text}\n", "severity": severity})


def write_preview(config, steps, messages):
    summary = Counter(step["op"] for step in steps)
    document = {"config": config, "steps": steps, "diagnostics": messages, "changeSummary": summary}
    return json.dumps(_without_empty(document))


def _describe_state(request, inputs, secrets):
    state = {
        "urn": request.urn,
        "type": request.type,
        "parent": request.parent,
        "inputs": _show(inputs, secrets),
        "dependencies": request.dependencies,
        "propertyDependencies": request.property_dependencies,
    }
    return {**_without_empty(state), "custom": request.custom}


def _show(properties, secrets):
    def show(value):
        return rpc.UNKNOWN if isinstance(value, type(pulumi.UNKNOWN)) else value

    return {
        name: "[secret]" if name in secrets else map_leaves(show, value) for name, value in (properties or {}).items()
    }


def _without_empty(mapping):
    return {key: value for key, value in mapping.items() if value}
