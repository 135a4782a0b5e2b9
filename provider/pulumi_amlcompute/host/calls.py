"""Serves the engine's six calls: converts Pulumi's properties, runs the lifecycle, and turns failures into messages."""

import json
import os
import threading
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, ClassVar

from pulumi import dynamic

from ..arm.client import ArmClient
from ..arm.login_settings import LoginSettings
from ..lifecycle.diff import DiffResult
from ..lifecycle.enforce import check_loss
from ..lifecycle.kinds import LIFECYCLES, Lifecycle
from ..lifecycle.session import Call, Session, WriteNote, name_checked_step
from ..model.azure.roles import PlannedRole
from ..model.camel_case import respell
from ..model.diagnostics import AmlComputeError, Diagnostic
from ..model.planning.planned_workspace import DeclaredWorkspace
from ..model.planning.secrets import redact_diagnostic, secret_values
from ..model.planning.state import Inputs, ResourceMetadata, State, arguments_in, name_in_urn
from ..model.planning.step import Operation
from ..model.settings import WHEN_BUSY_KEY, ConfigLookup, Settings
from ..model.values import Json, is_known
from ..review.guard import GuardFacts, Loss
from .display import Display, Level, Log, log_to_engine
from .engine import EngineBoundTransport
from .internals.provider import engine_address, set_up_provider, show_only
from .keys import (
    DECLARED_WORKSPACE,
    HAS_PENDING_DEPENDENCIES,
    IGNORED_ARGUMENTS,
    OTHER_MANAGERS,
    PREVIEW,
    PROTECT,
    PROVIDER_SUBSCRIPTION,
    REFUSAL_FILE,
    RESPELLED_NAMES,
    SAVED_LIMITS,
    SAVED_OUTPUTS,
    STABLE_OUTPUTS,
    STACK_MARK,
    USER_ROLES,
)
from .properties import from_pulumi, to_pulumi

_FORCE_WITHDRAWN = Diagnostic(
    "info",
    "force-withdrawn",
    f"This step does not follow {WHEN_BUSY_KEY}=force, because that may be the config of an earlier run.",
    "To force it, set AMLCOMPUTE_WHEN_BUSY=force.",
    group="force-withdrawn",
)


class Host:
    """Serves one `pulumi` command. Any failure leaves as an AmlComputeError that holds no secret."""

    _instance: ClassVar["Host | None"] = None

    def __init__(
        self,
        config: ConfigLookup,
        arm: ArmClient,
        log: Log,
        environment: Mapping[str, str] = os.environ,
    ) -> None:
        """Until the first `check` shows that the program uses this provider, `config` may be an earlier run's."""
        self._has_run_program = False
        self._is_preview = False
        self._respelled_names: set[str] = set()
        self._config = config
        self._arm = arm
        self._log = log
        self._environment = environment
        self._login_secrets = LoginSettings(config, environment).secrets
        self._secrets_by_urn: dict[str, list[Any]] = {}
        self._lock = threading.Lock()
        self._session: Session | None = None

    @classmethod
    def of_this_process(cls, config: ConfigLookup) -> "Host":
        """Return the one host. State can hold a pickle of the provider for each Python version, and all share it."""
        if cls._instance is None:
            set_up_provider()
            arm = ArmClient.logged_in(config, EngineBoundTransport(engine_address()))
            cls._instance = cls(config, arm, log_to_engine)
        return cls._instance

    def check(self, olds: Json, news: Json) -> dynamic.CheckResult:
        """Validate the program's arguments and fill in defaults. `olds` is empty for a create or a replacement."""
        old, new = map(from_pulumi, (olds, news))
        saved = from_pulumi(json.loads(new[SAVED_OUTPUTS])) if SAVED_OUTPUTS in new and not old else {}
        self._has_run_program = True
        self._is_preview = PREVIEW in new
        self._respelled_names.update(new.get(RESPELLED_NAMES, "").split())
        try:
            with self._start_call(new, old, saved) as (lifecycle, call):
                if not call.preview:
                    self._arm.credentials.schedule_login_before_oidc_expiry()
                old_inputs = Inputs.from_properties(old) if old else None
                call.advance(
                    stack_mark=new.get(STACK_MARK, ""),
                    has_pending_dependencies=HAS_PENDING_DEPENDENCIES in new,
                    declared_workspace=DeclaredWorkspace(**new.get(DECLARED_WORKSPACE, {})),
                    user_roles=[PlannedRole(**each) for each in new.get(USER_ROLES, ())],
                    refusal_file=new.get(REFUSAL_FILE, ""),
                )
                name_checked_step(call, old_inputs, State.from_properties(saved) if saved else None)
                stable_outputs: Json = {}
                with _refusing_later(call):
                    inputs, stable_outputs = lifecycle.check(call, arguments_in(new), old_inputs)
                    call.advance(inputs=inputs)
                checked = call.step.resource
        except AmlComputeError as error:
            # Given a property's name, the engine would print that property's value, which may be a secret.
            return dynamic.CheckResult(news, [dynamic.CheckFailure("", str(error))])
        properties = checked.to_properties()
        if stable_outputs:
            properties[STABLE_OUTPUTS] = stable_outputs
        return dynamic.CheckResult(to_pulumi(properties, checked.meta.secrets), [])

    def diff(self, olds: Json, news: Json) -> dynamic.DiffResult:
        """Compare the old outputs with the new inputs."""
        old, new = map(from_pulumi, (olds, news))
        with self._start_call(new, old) as (lifecycle, call):
            state = State.from_properties(old)
            call.advance(old_state=state)
            if not is_known(new):
                self._report_withdrawn_force(call)
            result = DiffResult(has_changes=True)
            with _refusing_later(call):
                result = lifecycle.diff(call, state, Inputs.from_properties(new))
            if result.replaces and call.step.operation is Operation.UPDATE:
                call.advance(operation=Operation.REPLACE)
            show_only(_list_changed_inputs(call) if result.has_changes and not result.replaces else ())
        return dynamic.DiffResult(
            result.has_changes, list(result.replaces), delete_before_replace=not result.creates_first
        )

    def create(self, props: Json) -> dynamic.CreateResult:
        """Create or adopt the resource, and return its id and outputs."""
        new = from_pulumi(props)
        with self._start_call(new) as (lifecycle, call):
            call.advance(operation=Operation.CREATED)
            state = lifecycle.create(call, Inputs.from_properties(new))
            return dynamic.CreateResult(lifecycle.id_of(state), _to_pulumi(state))

    def read(self, resource_id: str, props: Json, saved_inputs: Json | None = None) -> dynamic.ReadResult:
        """Refresh the outputs. An empty id tells Pulumi to drop the resource from the stack."""
        old = from_pulumi(props)
        with self._start_call(old) as (lifecycle, call):
            if saved_inputs:
                call = replace(call, saved_inputs=Inputs.from_properties(from_pulumi(saved_inputs)))
            state = lifecycle.read(call, resource_id, State.from_properties(old))
        if state is None:
            return dynamic.ReadResult("", {})
        # Pulumi displays the difference between inputs, so drift must reach the inputs too.
        inputs = None if state.meta.external else _to_pulumi(Inputs(state.requested_values, state.meta))
        return dynamic.ReadResult(resource_id, _to_pulumi(state), inputs)

    def update(self, olds: Json, news: Json) -> dynamic.UpdateResult:
        """Update the resource in place, and return its new outputs."""
        old, new = map(from_pulumi, (olds, news))
        with self._start_call(new, old) as (lifecycle, call):
            state = lifecycle.update(call, State.from_properties(old), Inputs.from_properties(new))
            return dynamic.UpdateResult(_to_pulumi(state))

    def delete(self, props: Json) -> None:
        old = from_pulumi(props)
        with self._start_call(old) as (lifecycle, call):
            self._report_withdrawn_force(call)
            lifecycle.delete(call, State.from_properties(old))

    def check_loss_of_access(self, props: Json, lost_access: tuple[str, ...]) -> None:
        """Ask the guard about a compute, for a step of another provider. The program calls this, not the engine."""
        old = from_pulumi(props)
        self._has_run_program = True
        self._is_preview = PREVIEW in old
        with self._start_call(old) as (_, call):
            state = State.from_properties(old)
            check_loss(
                call, state.compute_id, GuardFacts(state.compute_id.name, Loss.ACCESS, lost_access=lost_access), state
            )

    def _report_withdrawn_force(self, call: Call[Any]) -> None:
        if call.session.settings != Settings.read(self._config, self._environment):
            call.report(_FORCE_WITHDRAWN)

    @contextmanager
    def _start_call(self, properties: Json, *others: Json) -> Iterator[tuple[Lifecycle, Call[Any]]]:
        """Set up a call, and turn whatever it raises into a message that names the resource and holds no secret."""
        urn = properties.get("__urn", "")
        # A message about a replacement can quote old values, which only the earlier calls were given.
        secrets = self._secrets_by_urn.setdefault(urn, [*self._login_secrets])
        secrets += secret_values(properties, *others)
        name = properties.get("compute_name")
        subject = repr(name if name and is_known(name) else name_in_urn(urn))
        write_note = WriteNote()
        try:
            meta = ResourceMetadata.from_properties(properties)
            if meta.kind not in LIFECYCLES:
                cause = f"This release of pulumi-amlcompute has no resource {meta.kind}."
                raise AmlComputeError(cause, "Upgrade pulumi-amlcompute.", code="state-too-new")
            lifecycle = LIFECYCLES[meta.kind]
            subject = f"{lifecycle.spec.noun.capitalize()} {subject}"
            display = Display(meta.urn, secrets, self._log_respelled)
            session = self._get_session()
            session.saved_limits.update(properties.get(SAVED_LIMITS, {}))
            call = Call(
                session,
                lifecycle.spec,
                meta,
                display,
                preview=self._is_preview,
                ignored_arguments=properties.get(IGNORED_ARGUMENTS, ()),
                provider_subscription=properties.get(PROVIDER_SUBSCRIPTION),
                is_protected=PROTECT in properties,
                other_managers=properties.get(OTHER_MANAGERS, {}),
                write_note=write_note,
            )
            yield lifecycle, call
            display.end_progress()
        except Exception as error:
            diagnostic = error.diagnostic if isinstance(error, AmlComputeError) else _describe_bug()
            remedy = f"{diagnostic.remedy}\n{write_note.text}".strip()
            subjects = () if diagnostic.cause.startswith(f"The compute {name!r}") else (subject,)
            diagnostic = redact_diagnostic(replace(diagnostic, subjects=subjects, remedy=remedy), secrets)
            raise AmlComputeError(respell(diagnostic.text, self._respelled_names), code=diagnostic.code) from None

    def _log_respelled(self, urn: str, level: Level, text: str) -> None:
        self._log(urn, level, respell(text, self._respelled_names))

    def _get_session(self) -> Session:
        """Make the session during the first call, where an invalid setting can be reported as that call's error."""
        read_settings = Settings.read if self._has_run_program else Settings.read_from_earlier_run
        settings = read_settings(self._config, self._environment)
        with self._lock:
            self._session = self._session or Session(self._arm, settings)
            self._session.settings = settings
            return self._session


@contextmanager
def _refusing_later(call: Call[Any]) -> Iterator[None]:
    """Let a preview go on after a refusal. A subclass of the error is a failure to reach Azure, which would repeat."""
    try:
        yield
    except AmlComputeError as error:
        if type(error) is not AmlComputeError or not call.refuse_later(error.diagnostic):
            raise


def _list_changed_inputs(call: Call[Any]) -> list[str]:
    """Return the inputs that an update changes. With an empty list, Pulumi shows every input."""
    old, new = call.step.old_inputs, call.step.inputs
    # Given the names, the engine would apply `replace_on_changes` by itself, even to another spelling of a value.
    if old is None or new is None or call.meta.replace_on:
        return []
    changed = sorted(name for name in {*old.values, *new.values} if old.values.get(name) != new.values.get(name))
    # The engine shows a change of these two options only if it is in the list too.
    return [*changed, "protect", "provider"] if changed else []


def _describe_bug() -> Diagnostic:
    cause = f"This is a bug in pulumi-amlcompute. Please report it.\n{traceback.format_exc(limit=100)}"
    return Diagnostic("error", "internal-error", cause)


def _to_pulumi(resource: Inputs | State) -> Json:
    secrets = resource.secret_outputs if isinstance(resource, State) else resource.meta.secrets
    return to_pulumi(resource.to_properties(), secrets)
