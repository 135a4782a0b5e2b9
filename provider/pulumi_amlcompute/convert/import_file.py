"""Writes the file with which `pulumi import --file` puts computes into a stack of any language."""

import base64
import json
from collections.abc import Iterable

from ..lifecycle.imported import describe_import
from ..lifecycle.session import Call, Session
from ..model.azure.computes import LiveCompute
from ..model.diagnostics import Diagnostic
from ..model.planning.state import ResourceMetadata
from ..model.values import Json, Values
from .credentials import hide_credentials
from .drafts import Draft, is_literal

_PROVIDER_PICKLE = b"cpulumi_amlcompute._provider\nProvider\n(tR."
"""The call `Provider()`, by which Pulumi finds a dynamic provider. To pickle a real one would load Pulumi's SDK."""


class _NoReports:
    def progress(self, message: str) -> None: ...
    def report(self, diagnostic: Diagnostic) -> None: ...


def write_import_file(session: Session, computes: Iterable[tuple[Draft, LiveCompute]]) -> str:
    """Return the file's text. It is the same for as long as the computes are, and holds no secret."""
    entries = [_write_entry(session, draft, live) for draft, live in computes]
    return json.dumps({"resources": entries}, indent=2, sort_keys=True) + "\n"


def _write_entry(session: Session, draft: Draft, live: LiveCompute) -> Json:
    """With `outputs` in the entry, Pulumi does not call `read`, for which it could not find the provider."""
    token = f"pulumi-python:dynamic/amlcompute:{draft.spec.kind}"
    # Messages name a resource by its URN. The first `pulumi up` stores the real one.
    meta = ResourceMetadata(draft.spec.kind, urn=f"urn:pulumi:STACK::PROJECT::{token}::{live.name}")
    call = Call(session, draft.spec, meta, _NoReports())
    inputs, state = describe_import(call, _list_public_arguments(live.name, draft), live)
    provider = {"__provider": base64.b64encode(_PROVIDER_PICKLE).decode()}
    return {
        "type": token,
        "name": live.name,
        "id": state.compute_id.canonical,
        "inputs": inputs.to_properties() | provider,
        "outputs": state.to_properties() | provider,
    }


def _list_public_arguments(resource_name: str, draft: Draft) -> Values:
    """Return the arguments and the tags that a program would not read from stack config."""
    shown, _ = hide_credentials(resource_name, draft.values)
    shown["tags"] = {name: value for name, value in shown.get("tags", {}).items() if is_literal(value)} or None
    return {name: value for name, value in shown.items() if is_literal(value)}
