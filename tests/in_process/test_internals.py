"""What happens when Pulumi's SDK no longer has a private part that this package uses."""

import pkgutil
import sys
from concurrent.futures import ThreadPoolExecutor

import pulumi
import pytest
from pulumi.runtime.proto import provider_pb2

from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute.host.internals import parts, program, provider
from support.driver import listed_codes

TESTED = f"pulumi=={parts.TESTED_VERSIONS['pulumi']}"


@pytest.fixture
def remove(monkeypatch):
    """Hide a part from this package. The SDK itself still needs most of them."""
    resolve = pkgutil.resolve_name

    def hide(part):
        monkeypatch.setattr(pkgutil, "resolve_name", lambda name: resolve(f"{name}_gone" if name == part else name))

    return hide


@pytest.fixture
def warnings(monkeypatch):
    logged = []
    monkeypatch.setattr(pulumi.log, "warn", lambda text, *_: logged.append(text))
    monkeypatch.setattr(provider, "send_to_engine", lambda urn, severity, text: logged.append(text))
    return logged


@pytest.fixture
def start_provider(monkeypatch):
    """Return a function that sets the provider up as Pulumi's dynamic host does, while it serves a request."""
    monkeypatch.setattr(sys, "argv", ["pulumi.dynamic", "127.0.0.1:1"])
    monkeypatch.setattr(sys, "tracebacklimit", 1000, raising=False)

    def serve(request):
        provider.set_up_provider()

    def start(request=provider_pb2.CheckRequest(), in_pool=True):  # noqa: B008
        if not in_pool:
            return serve(request)
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(serve, request).result()

    return start


def test_the_installed_sdk_has_every_part(stack, start_provider, warnings):
    stack.write('cluster("gpu")').preview()
    start_provider()

    assert program.azure_native_invoke_options().version
    assert warnings == []


@pytest.mark.parametrize("part", program.REQUIRED_BY_PROGRAM)
def test_a_program_stops_before_its_first_resource_without_a_part_that_safety_rests_on(stack, remove, azure, part):
    remove(part)

    outcome = stack.write('cluster("gpu")').up(fails=True)

    assert outcome.error_code == "sdk-unsupported"
    assert TESTED in outcome.error
    assert azure.requests == []


@pytest.mark.parametrize("part", program.OPTIONAL_FOR_PROGRAM)
def test_any_other_part_warns_once(stack, remove, warnings, part):
    remove(part)

    outcome = stack.write('cluster("gpu"); cluster("cpu")').preview()

    assert outcome.operations == {"gpu": "create", "cpu": "create"}
    assert [listed_codes(each) for each in warnings] == [["sdk-changed"]]


@pytest.mark.parametrize("change", ["del args.resource._transformations", "args.resource._transformations = []"])
def test_a_program_stops_if_the_hidden_inputs_cannot_be_added_last(stack, monkeypatch, change):
    append = program.append_transformation

    def change_and_append(args, last):
        exec(change)
        append(args, last)

    monkeypatch.setattr("pulumi_amlcompute.host.registration.append_transformation", change_and_append)

    assert stack.write('cluster("gpu")').up(fails=True).error_code == "sdk-unsupported"


@pytest.mark.parametrize("part", provider.REQUIRED_BY_PROVIDER)
def test_the_provider_stops_without_a_part_that_safety_rests_on(start_provider, remove, part):
    remove(part)

    with pytest.raises(AmlComputeError, match=rf"^\[sdk-unsupported\].*{TESTED}"):
        start_provider()


def test_the_provider_stops_if_it_cannot_see_the_request_which_holds_the_saved_grants(start_provider):
    with pytest.raises(AmlComputeError, match="sdk-unsupported"):
        start_provider(request=None)
    with pytest.raises(AmlComputeError, match="sdk-unsupported"):
        provider.find_saved_inputs()


def test_the_provider_stops_if_it_cannot_find_the_engine(start_provider):
    sys.argv.pop()

    with pytest.raises(AmlComputeError, match="sdk-unsupported"):
        start_provider()


def test_the_provider_warns_if_it_cannot_serve_more_calls_at_once(start_provider, warnings):
    start_provider(in_pool=False)

    assert [listed_codes(each) for each in warnings] == [["sdk-changed"]]
