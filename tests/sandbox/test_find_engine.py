"""Where the sandbox gets its Pulumi CLI from. The download and Go are fakes."""

import os
from concurrent.futures import ThreadPoolExecutor
from queue import Queue

import pytest
from filelock import FileLock

from amlcompute_sandbox.engine import install
from amlcompute_sandbox.engine.install import VERSION, cache_folder, find_engine, find_yaml_host
from amlcompute_sandbox.errors import SandboxError

SUCCESSFUL_DOWNLOAD = (
    "import sys, pathlib; folder = pathlib.Path(sys.argv[1], 'bin'); folder.mkdir(); (folder / 'pulumi').touch(0o755)"
)
FAKE_GO = """
PATH=/usr/bin:/bin
echo "$@" >> "$0.calls"
while [ $# -gt 0 ]; do
    if [ "$1" = -o ]; then mkdir -p "${2%/*}" && touch "$2" && chmod +x "$2"; fi
    shift
done
"""


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    """No Pulumi, no Go, an empty cache, and a download that fails."""
    monkeypatch.delenv("AMLCOMPUTE_ENGINE", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(install, "_DOWNLOAD_SCRIPT", "raise SystemExit('no route to the site')")


def write_executable(path, script=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}")
    path.chmod(0o755)
    return path


def cached_binary(source):
    return cache_folder() / source / "bin" / "pulumi"


def test_a_pulumi_on_path_is_preferred_to_the_cache_unless_a_source_is_chosen(tmp_path, monkeypatch):
    own = write_executable(tmp_path / "pulumi")
    built = write_executable(cached_binary("build"))
    downloaded = write_executable(cached_binary("download"))
    engine = find_engine(pytest.fail)
    assert engine.binary == own
    assert str(own) in engine.origin
    for choice, binary in (("build", built), ("download", downloaded)):
        monkeypatch.setenv("AMLCOMPUTE_ENGINE", choice)
        assert find_engine(pytest.fail).binary == binary


def test_a_cached_engine_is_used_without_a_download_or_a_write():
    built = write_executable(cached_binary("build"))
    assert find_engine(pytest.fail).binary == built
    assert [each.name for each in cache_folder().iterdir()] == ["build"]


def test_a_cached_build_gets_the_stand_in_host_of_this_release():
    built = write_executable(cached_binary("build"))
    launcher = write_executable(built.with_name("pulumi-resource-pulumi-python"), "an older launcher")
    find_engine(pytest.fail)
    assert "pulumi.dynamic" in launcher.read_text()


def test_the_download_comes_before_go_and_happens_once(tmp_path, monkeypatch):
    monkeypatch.setattr(install, "_DOWNLOAD_SCRIPT", SUCCESSFUL_DOWNLOAD)
    write_executable(tmp_path / "go", FAKE_GO)
    engine = find_engine(print)
    assert engine.binary == cached_binary("download")
    assert VERSION in engine.origin
    assert "download" in engine.origin
    assert find_engine(pytest.fail) == engine
    assert not (tmp_path / "go.calls").exists()


def test_go_builds_the_cli_when_the_download_fails(tmp_path):
    write_executable(tmp_path / "go", FAKE_GO)
    messages = []
    engine = find_engine(messages.append)
    assert engine.binary == cached_binary("build")
    assert "stand-in" in engine.origin
    assert any("no route to the site" in message for message in messages)
    assert f"cmd/pulumi@v{VERSION}" in (tmp_path / "go.calls").read_text()
    programs = {each.name for each in engine.binary.parent.iterdir() if os.access(each, os.X_OK)}
    assert programs == {"pulumi", "pulumi-language-python", "pulumi-resource-pulumi-python"}


def test_go_builds_the_yaml_host_once(tmp_path):
    with pytest.raises(SandboxError, match=r"pulumi-language-yaml.*pulumi\.com.*Go 1\."):
        find_yaml_host(print)

    write_executable(tmp_path / "go", FAKE_GO)
    host = find_yaml_host(print)
    assert os.access(host, os.X_OK)
    assert "cmd/pulumi-language-yaml@v1.36.0" in (tmp_path / "go.calls").read_text()
    assert find_yaml_host(pytest.fail) == host


def test_without_a_download_or_go_the_error_says_what_to_install():
    with pytest.raises(SandboxError, match=r"no route to the site.*Go.*pulumi\.com.*Go 1\."):
        find_engine(print)


def test_a_download_has_a_time_limit(monkeypatch):
    monkeypatch.setattr(install, "_DOWNLOAD_SCRIPT", "import time; time.sleep(60)")
    monkeypatch.setattr(install, "_DOWNLOAD_TIMEOUT_SECONDS", 0.1)
    with pytest.raises(SandboxError, match=r"0\.1 s"):
        find_engine(print)


def test_a_failed_build_leaves_no_engine_behind(tmp_path, monkeypatch):
    monkeypatch.setenv("AMLCOMPUTE_ENGINE", "build")
    write_executable(tmp_path / "go", 'if [ "$1" = build ]; then echo "disk full" >&2; exit 1; fi')
    with pytest.raises(SandboxError, match=r"compiling.*disk full.*AMLCOMPUTE_ENGINE=build"):
        find_engine(print)
    assert [each for each in cache_folder().iterdir() if each.is_dir()] == []


def test_a_second_sandbox_waits_for_the_first_ones_engine():
    cache_folder().mkdir(parents=True)
    messages = Queue()
    with ThreadPoolExecutor() as threads, FileLock(cache_folder() / "lock"):
        second = threads.submit(find_engine, messages.put)
        assert "another sandbox" in messages.get(timeout=10)
        built = write_executable(cached_binary("build"))
    assert second.result().binary == built


def test_an_unknown_source_is_refused(monkeypatch):
    monkeypatch.setenv("AMLCOMPUTE_ENGINE", "brew")
    with pytest.raises(SandboxError, match=r"brew.*`download`.*`build`"):
        find_engine(print)
