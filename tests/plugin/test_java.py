"""A Java program cannot fall back on the default login, although Java's SDK drops the option `provider`."""

import pytest

from pulumi_amlcompute import AmlComputeError
from pulumi_amlcompute_plugin.java import check_explicit_provider

DISABLED = "config:\n  pulumi:disable-default-providers:"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Pulumi.yaml", b"runtime: java"),
        ("Pulumi.yaml", b"runtime:\tjava\nconfig:\n"),
        ("Pulumi.yaml", "runtime: java\r\n".encode("utf-16")),
        ("Pulumi.yml", b"runtime: {name: java, options: {binary: app.jar}}"),
        ("Pulumi.json", b'{\n\t"runtime": "java"\n}'),
        ("Pulumi.yaml", f"runtime: java\n{DISABLED} [aws]".encode()),
    ],
)
def test_an_explicit_provider_is_refused_while_the_default_one_is_allowed(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)

    with pytest.raises(AmlComputeError) as caught:
        check_explicit_provider(tmp_path / "folder-of-main")

    assert caught.value.code == "default-provider-enabled"


@pytest.mark.parametrize(
    "text",
    [
        f"runtime: java\n{DISABLED} [aws, amlcompute]",
        f"runtime: java\n{DISABLED}\n    value: ['*']",
        "runtime: nodejs\ndescription: Ported from java",
    ],
)
def test_the_nearest_project_decides(tmp_path, text):
    inner = tmp_path / "inner"
    inner.mkdir()
    (inner / "Pulumi.yaml").write_text(text)
    (tmp_path / "Pulumi.yaml").write_text("runtime: java")

    check_explicit_provider(inner)
    with pytest.raises(AmlComputeError):
        check_explicit_provider(tmp_path)
