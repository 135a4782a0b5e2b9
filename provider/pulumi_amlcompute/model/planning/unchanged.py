"""Recognises a compute that is declared exactly as it was stored. This needs no spec, so it loads no pydantic.

A False here decides nothing: the lifecycle then compares meaning.
"""

from dataclasses import replace

from ..values import Json, is_known
from .state import STATE_VERSION, Inputs, State


def declared_as_before(earlier_inputs: Json, given: Json) -> bool:
    """Whether `check` would arrive at the earlier inputs again."""
    if not _comparable(earlier_inputs, given):
        return False
    earlier, now = Inputs.from_properties(earlier_inputs), Inputs.from_properties(given)
    spelled_out = {name: value for name, value in earlier.values.items() if earlier.is_explicit(name)}
    complete = earlier.values.keys() >= set(earlier.meta.defaulted.split())
    return complete and now.values == spelled_out and now.meta == replace(earlier.meta, defaulted="")


def stored_as_declared(outputs: Json, inputs: Json) -> bool:
    """Whether `diff` would find nothing to do."""
    if not _comparable(outputs, inputs) or outputs.get("provisioning_state") != "Succeeded":
        return False
    stored, declared = State.from_properties(outputs), Inputs.from_properties(inputs)
    return stored.requested_values == declared.values and not stored.meta.needs_saving(declared.meta)


def _comparable(*both: Json) -> bool:
    return all(each.get("__version") == STATE_VERSION and "compute_name" in each and is_known(each) for each in both)
