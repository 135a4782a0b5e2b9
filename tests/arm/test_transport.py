"""The transport follows the environment's proxy and CA bundle, which it reads once for each host."""

import socket

import certifi
import pytest

from pulumi_amlcompute.arm.errors import TransientError
from pulumi_amlcompute.arm.transport import Transport
from support.driver import refused


@pytest.fixture
def get(emulator, monkeypatch):
    for name in ("https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(emulator.authority))
    return lambda: Transport().send("GET", f"{emulator.url}/metadata/endpoints?api-version=2022-09-01", {}, None, 5)


def test_only_the_ca_bundle_is_trusted(get, monkeypatch, tmp_path):
    assert get().status == 200
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", certifi.where())
    with refused("untrusted-certificate"):
        get()
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "missing.pem"))
    with refused("request-not-sent", "missing.pem"):
        get()


def test_a_proxy_is_used_unless_the_host_is_exempt(get, monkeypatch):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTPS_PROXY", f"http://127.0.0.1:{not_listening.getsockname()[1]}")
        with pytest.raises(TransientError, match="ProxyError"):
            get()
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        assert get().status == 200
