"""A Java program cannot fall back on the default login, although Java's SDK drops the option `provider`."""

import asyncio

import pytest

from pulumi_amlcompute.host.internals.plugin import make_message
from pulumi_amlcompute_plugin.server import Plugin

DISABLED = "config:\n  pulumi:disable-default-providers:"


@pytest.fixture
def refusals(tmp_path, monkeypatch):
    """Return a function that gives the plugin's failures for an explicit provider, and those for the default one."""
    folder_of_main = tmp_path / "project" / "main"
    folder_of_main.mkdir(parents=True)
    monkeypatch.chdir(folder_of_main)

    def check(provider):
        request = make_message("CheckRequest", urn=f"urn:pulumi:dev::ml::pulumi:providers:amlcompute::{provider}")
        return "".join(each.reason for each in asyncio.run(Plugin().CheckConfig(request, None)).failures)

    def write_and_check(content, name="Pulumi.yaml"):
        (folder_of_main.parent / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return check("login"), check("default_0_1_0")

    return write_and_check


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Pulumi.yaml", "runtime: java"),
        ("Pulumi.yaml", "runtime:\tjava\nconfig:\n"),
        ("Pulumi.yaml", "runtime: java\nconfig: folder-of-stacks"),
        ("Pulumi.yaml", "runtime: java\r\n".encode("utf-16")),
        ("Pulumi.yaml", "name: &text ml\ndescription: &text java\nruntime: *text"),
        ("Pulumi.yml", "runtime: {name: java, options: {binary: app.jar}}"),
        ("Pulumi.json", '{\n\t"runtime": "java"\n}'),
        ("Pulumi.yaml", f"runtime: java\n{DISABLED} [aws, amlcompute-other]"),
    ],
)
def test_an_explicit_provider_is_refused_while_the_project_allows_the_default_one(refusals, name, content):
    explicit, default = refusals(content, name)

    assert f"{name} does not disable the default one" in explicit
    assert not default


@pytest.mark.parametrize("packages", ["[aws, amlcompute]", "\n    value: ['*']", """'["amlcompute"]'"""])
def test_the_default_provider_is_refused_if_the_project_disables_it(refusals, packages):
    explicit, default = refusals(f"runtime: java\n{DISABLED} {packages}")

    assert not explicit
    assert "Pulumi started it anyway" in default


@pytest.mark.parametrize("more", ["description: Ported from java", f"description: java\n{DISABLED} ['*']"])
def test_another_language_may_use_both_even_inside_a_java_project(refusals, tmp_path, more):
    (tmp_path / "Pulumi.yaml").write_text("runtime: java")

    assert refusals(f"runtime: nodejs\n{more}") == ("", "")


def test_a_project_file_that_cannot_be_parsed_is_refused_with_the_line(refusals):
    explicit, _ = refusals("runtime: java\nconfig: [")

    assert "not valid YAML" in explicit
    assert "line 3" in explicit
