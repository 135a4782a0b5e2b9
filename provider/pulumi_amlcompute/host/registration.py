"""Registers a resource with the Pulumi engine. This runs in the user's program, not in the provider's process."""

import copy
import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import pulumi
from pulumi import Output, ResourceOptions, ResourceTransformationArgs, ResourceTransformationResult, dynamic

from ..model import ids
from ..model.diagnostics import Diagnostic, InvalidValue, invalid_argument
from ..model.planning.omitted_defaults import restore_defaults
from ..model.planning.secrets import redact_diagnostic, secret_values
from ..model.schema.spec import Spec
from ..model.values import UNKNOWN, Values, map_leaves
from .hidden_inputs import describe_existing, describe_managed, wrap_in_outputs
from .internals.fleet import speed_up_registration
from .internals.program import append_transformation, check_program, complete_outputs, require_last_transformation
from .options import engine_options, is_deferred

Constructor = TypeVar("Constructor", bound=Callable[..., None])


def register(
    resource: dynamic.Resource, provider: Any, spec: type[Spec], name: str, props: Values, opts: ResourceOptions
) -> None:
    """Register a resource. `props` has the arguments, and None for every other output."""
    check_program()
    complete_outputs(restore_defaults)
    speed_up_registration()
    has_hidden_inputs = False

    def run_last(args: ResourceTransformationArgs) -> None:
        # A resource's children inherit its transformations.
        if args.resource is resource:
            append_transformation(args, add_hidden_inputs)

    def add_hidden_inputs(args: ResourceTransformationArgs) -> ResourceTransformationResult | None:
        nonlocal has_hidden_inputs
        if args.resource is not resource:
            return None
        has_hidden_inputs = True
        return ResourceTransformationResult(*_with_hidden_inputs(spec, args))

    opts = copy.copy(opts)
    opts.transformations = [run_last, *(opts.transformations or ())]
    # The arguments are wrapped here too, so that no transformation sees a password as plain text.
    dynamic.Resource.__init__(resource, provider, name, props | wrap_in_outputs(spec, props), opts)
    require_last_transformation(has_run=has_hidden_inputs)


def _with_hidden_inputs(spec: type[Spec], args: ResourceTransformationArgs) -> tuple[Values, ResourceOptions]:
    """Return the inputs and the options for the engine, from those that the program's transformations have left."""
    opts = args.opts
    props = dict(args.props)
    props |= wrap_in_outputs(spec, props)
    urn = _predict_urn(args.type_, args.name, opts)
    for_engine = engine_options(opts)
    if not is_only_read(opts):
        return props | describe_managed(spec, urn, props, args), for_engine
    # The id is needed twice, and an awaitable can be awaited only once.
    given_id = Output.from_input(opts.id) if is_deferred(opts.id) else opts.id
    for_engine.id = None if given_id is None else _canonicalize(spec, args.name, given_id)
    return props | describe_existing(spec, urn, given_id, opts), for_engine


def is_only_read(opts: ResourceOptions) -> bool:
    """Return whether the options name an existing resource, which the stack reads and does not manage."""
    return opts.id is not None or opts.urn is not None


def allow_missing_keywords(constructor: Constructor) -> Constructor:
    """Give every keyword parameter the default None at run time, while type checkers still see which are required.

    A program that omits one then gets the spec's error, with all its other problems, instead of a TypeError. A call
    to `.get` or with `opts.id` needs no arguments at all.
    """
    constructor.__kwdefaults__ = dict.fromkeys(inspect.getfullargspec(constructor).kwonlyargs)
    return constructor


def list_argument_problems(spec: type[Spec], arguments: Values) -> list[Diagnostic]:
    """Return every problem in the plain values, without their secrets. The provider checks Outputs later."""
    plain = map_leaves(lambda value: UNKNOWN if is_deferred(value) else value, arguments)
    secrets = secret_values(plain)
    return [redact_diagnostic(problem, secrets) for problem in spec.parse(plain)[1]]


def argument_error(noun: str, name: str, problems: Iterable[Diagnostic]) -> pulumi.RunError:
    """Return the error that lists a constructor's problems. Pulumi prints a RunError without a traceback."""
    cause = f"{noun[0].upper()}{noun[1:]} {name!r}: These arguments need correcting:"
    return pulumi.RunError(str(Diagnostic("error", "invalid-arguments", cause, details=tuple(problems))))


def _canonicalize(spec: type[Spec], name: str, given_id: Any) -> pulumi.Input[str]:
    """Return the id as state holds it. The engine deletes a managed resource that is read under another spelling."""

    def convert(text: object, is_secret: bool = False) -> str:
        try:
            return ids.parse(text, ids.COMPUTE).canonical
        except InvalidValue as error:
            problem = redact_diagnostic(invalid_argument("id", error.cause, error.remedy), [text] if is_secret else [])
            raise argument_error(spec.noun, name, [problem]) from None

    if not isinstance(given_id, Output):
        return convert(given_id)
    # The SDK cannot send a secret as an id.
    return Output.unsecret(Output.all(given_id, given_id.is_secret()).apply(lambda known: convert(*known)))


def _predict_urn(token: str, name: str, opts: ResourceOptions) -> pulumi.Input[str]:
    if opts.parent is None or opts.parent is pulumi.runtime.get_root_resource():
        return f"urn:pulumi:{pulumi.get_stack()}::{pulumi.get_project()}::{token}::{name}"
    # Take the value out of its Output, or the resource would depend on its parent, and so on its siblings.
    return Output.from_input(pulumi.create_urn(name, token, opts.parent).future())  # type: ignore[arg-type]
