"""The six calls of a dynamic provider."""

import os
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar

from pulumi import dynamic

from ..arm.client import ArmClient
from ..model.diagnostics import AmlComputeError
from ..model.planning.state import Inputs, ResourceMetadata, State, arguments_in
from ..model.settings import ConfigLookup, Settings
from ..model.values import Json
from .display import Display, Log, log_to_engine
from .keys import HAS_PENDING_DEPENDENCIES, PREVIEW, STABLE_OUTPUTS
from .properties import from_pulumi, redact_secrets, to_pulumi
from .workers import widen_pool

if TYPE_CHECKING:
    from ..lifecycle.kinds import Lifecycle
    from ..lifecycle.session import Call, Session


class Host:
    _instance: ClassVar["Host | None"] = None

    def __init__(self, config: ConfigLookup, arm: ArmClient, log: Log) -> None:
        self._arm = arm
        self._log = log
        self._config = config
        self._lock = threading.RLock()
        self._session: Session | None = None
        self._login_secrets: list[str] = []
        self._just_checked: set[str] = set()

    @classmethod
    def of_this_process(cls, config: ConfigLookup) -> "Host":
        """State can hold several pickles of the provider, one per Python version; they share one run."""
        if cls._instance is None:
            widen_pool()
            cls._instance = cls(config, ArmClient.logged_in(config), log_to_engine)
        return cls._instance

    def check(self, olds: Json, news: Json) -> dynamic.CheckResult:
        old, new = from_pulumi(olds), from_pulumi(news)
        try:
            with self._call(new, old) as (lifecycle, call):
                earlier = Inputs.from_properties(old) if old else None
                declared, lasting = lifecycle.check(call, arguments_in(new), earlier)
        except AmlComputeError as error:
            # With a property's name here the engine would print its value, which may be a secret.
            return dynamic.CheckResult(news, [dynamic.CheckFailure("", str(error))])
        self._just_checked.add(declared.meta.urn)
        inputs = {**declared.to_properties(), **({STABLE_OUTPUTS: lasting} if lasting else {})}
        return dynamic.CheckResult(to_pulumi(inputs, declared.meta.secrets), [])

    def diff(self, olds: Json, news: Json) -> dynamic.DiffResult:
        old, new = from_pulumi(olds), from_pulumi(news)
        with self._call(new, old) as (lifecycle, call):
            checked = call.meta.urn in self._just_checked
            verdict = lifecycle.diff(call, State.from_properties(old), Inputs.from_properties(new), checked)
        return dynamic.DiffResult(verdict.changes, list(verdict.replaces), delete_before_replace=True)

    def create(self, props: Json) -> dynamic.CreateResult:
        new = from_pulumi(props)
        with self._call(new) as (lifecycle, call):
            stored = lifecycle.create(call, Inputs.from_properties(new))
            return dynamic.CreateResult(lifecycle.id_of(stored), _outputs(stored))

    def read(self, resource_id: str, props: Json) -> dynamic.ReadResult:
        old = from_pulumi(props)
        with self._call(old) as (lifecycle, call):
            stored = lifecycle.read(call, resource_id, State.from_properties(old))
            if stored is None:
                return dynamic.ReadResult("", {})
            # Pulumi displays the difference between inputs, so drift must reach them too.
            inputs = to_pulumi(Inputs(stored.requested_values, stored.meta).to_properties(), stored.meta.secrets)
            return dynamic.ReadResult(resource_id, _outputs(stored), None if stored.meta.external else inputs)

    def update(self, olds: Json, news: Json) -> dynamic.UpdateResult:
        old, new = from_pulumi(olds), from_pulumi(news)
        with self._call(new, old) as (lifecycle, call):
            stored = lifecycle.update(call, State.from_properties(old), Inputs.from_properties(new))
            return dynamic.UpdateResult(_outputs(stored))

    def delete(self, props: Json) -> None:
        old = from_pulumi(props)
        with self._call(old) as (lifecycle, call):
            lifecycle.delete(call, State.from_properties(old))

    @contextmanager
    def _call(self, properties: Json, *others: Json) -> Iterator[tuple["Lifecycle", "Call[Any]"]]:
        """Set up a call, and turn whatever it raises into a message that names the resource and holds no secret."""
        secrets = [each.get(name) for each in (properties, *others) for name in each.get("__secrets", ())]

        def scrub(text: str) -> str:
            return redact_secrets(text, [*secrets, *self._login_secrets])

        subject = properties.get("compute_name") or properties.get("__urn", "").rpartition("::")[2]
        try:
            from ..lifecycle.kinds import LIFECYCLES
            from ..lifecycle.session import Call

            meta = ResourceMetadata.from_properties(properties)
            if meta.kind not in LIFECYCLES:
                raise AmlComputeError(f"this release of pulumi-amlcompute has no {meta.kind}. Upgrade it.")
            lifecycle = LIFECYCLES[meta.kind]
            subject = f"{lifecycle.spec.noun} {subject!r}"
            flags = PREVIEW in properties, HAS_PENDING_DEPENDENCIES in properties
            display = Display(meta.urn, scrub, self._log)
            yield lifecycle, Call(self._shared_session(), lifecycle.spec, meta, display, *flags)
            display.end_progress()
        except Exception as error:
            text = str(error)
            if not isinstance(error, AmlComputeError):
                text = f"a bug in pulumi-amlcompute; please report it.\n{traceback.format_exc(limit=100)}"
            # The host reports every exception through traceback.format_exc().
            sys.tracebacklimit = 0
            raise AmlComputeError(scrub(f"{subject}: {text}")) from None

    def _shared_session(self) -> "Session":
        with self._lock:
            if self._session is None:
                from ..arm.login_settings import LoginSettings
                from ..lifecycle.session import Session

                self._login_secrets = LoginSettings(self._config, os.environ).secrets
                self._session = Session(self._arm, Settings.read(self._config, os.environ))
            return self._session


def _outputs(stored: State) -> Json:
    return to_pulumi(stored.to_properties(), stored.meta.secrets)
