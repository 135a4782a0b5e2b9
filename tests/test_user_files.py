"""A file gives the same value however it was saved. A broken one gives its name, the line and the cause."""

import codecs
import contextlib
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_amlcompute import user_files
from pulumi_amlcompute.user_files import FileError, parse_json, read_file, read_stream

CLEAN = '{\n  "tag": "München // /* 東京 e+",\n  "list": [1e+3, {"a": null}]\n}\n'
ENCODINGS = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]
WORDS = ["é", "Größe für Équipe", "€5 “x” ™", "ÄÖÜß§¶±", "日本語", "Привет мир", "🚀 GPU ✅", "😀😀", "────────"]


def read(content, **limits):
    return read_stream(io.BytesIO(content), "f.json", **limits)


def load(content, **limits):
    return parse_json(read(content, **limits), "f.json")


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("byte_order_mark", ["", "\ufeff"], ids=["plain", "marked"])
def test_every_unicode_encoding_gives_the_right_text(encoding, byte_order_mark):
    texts = [f"name: gpu\ntype: amlcompute\ndescription: {word}{end}" for word in WORDS for end in ("", "\n")]

    assert [read((byte_order_mark + text).encode(encoding)) for text in texts] == texts


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), max_size=20))
def test_short_utf_8_is_never_misread(text):
    assert read(text.encode()) == read(codecs.BOM_UTF8 + text.encode()) == text


@pytest.mark.parametrize("word", WORDS[:4])
@pytest.mark.parametrize("end", ["", "\n"])
def test_windows_1252_is_refused_with_the_line(word, end):
    with pytest.raises(FileError) as refusal:
        read(f"name: gpu\ndescription: {word}{end}".encode("cp1252"))

    assert (refusal.value.code, refusal.value.diagnostic.subjects) == ("unsupported-encoding", ("f.json", "line 2"))


@pytest.mark.parametrize("encoding", [*ENCODINGS, "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "  \r\n"),
        CLEAN.replace("\n", "\r"),
        f'WARNING: see https://aka.ms/x for "{{a}}"\n[warn] again\n\n{CLEAN}',
        f"warning: first\n\ufeff{CLEAN}warning: A new version of Pulumi is available.\n",
        "/* above\n{ */\n" + CLEAN.replace(",\n", ', // "why"\n') + "// below",
        'WARNING: an open " quote\n// é\n' + CLEAN.replace("[", "[ /* é */") + '/**/\nwarning: an open " quote',
    ],
    ids=["crlf", "cr", "log-above", "warning-below", "comments", "comments-and-warnings"],
)
def test_every_way_of_saving_gives_the_same_value(text, encoding):
    assert load(text.encode(encoding)) == {"tag": "München // /* 東京 e+", "list": [1000, {"a": None}]}


@pytest.mark.parametrize(
    ("content", "code", "line"),
    [
        (b"", "empty-file", None),
        (b" \n", "empty-file", None),
        (b"/* only */", "empty-file", None),
        (b'warning\n{\n"a": "hunter2",\n"b" 2\n}', "invalid-json", 4),
        (b'// a\n{ // b\n"a": "hunter2",\n}', "invalid-json", 4),
        (b'{\n/ "hunter2"\n}', "invalid-json", 2),
        (b'/* a\nb */ {\n"a": "hunter2', "truncated-json", 3),
        (b'{\n"a": [{}\n', "truncated-json", 2),
        (b'{"a": {"b": 1},\n"b": 2,\n"a": "hunter2"}', "duplicate-key", 3),
        (b'{"a": "NaN",\n"b": NaN,\n"c": 1}', "invalid-json", 2),
        (b"[1,\n-Infinity,\n2]", "invalid-json", 2),
        (b"{}\n\n{}", "invalid-json", 3),
        (b"{}\nhunter2", "invalid-json", 2),
        (b"{}\nwarning\n{}", "invalid-json", 2),
        ("{\n}".encode("utf-16")[:-1], "unsupported-encoding", 2),
        pytest.param(b"[1,\n" + b"9" * 5000 + b",\n2]", "invalid-json", 2, id="long-number"),
        pytest.param(b"[\n" * 101 + b"]" * 101, "file-over-limit", 101, id="deep"),
        pytest.param(b"[" * 100_000, "file-over-limit", 1, id="very-deep"),
        pytest.param(b" " * (2**20 + 1), "file-over-limit", None, id="large"),
    ],
)
def test_a_broken_or_ambiguous_file_is_refused_without_quoting_it(content, code, line):
    with pytest.raises(FileError) as refusal:
        load(content, max_megabytes=1)

    assert refusal.value.code == code
    assert refusal.value.diagnostic.subjects == (("f.json", f"line {line}") if line else ("f.json",))
    assert "hunter2" not in str(refusal.value)


@given(st.lists(st.sampled_from([*'{}[],:\n/"\\1', '"a"', '"a":', "NaN", "/*", "*/", "//", '{"a":1,"a":2}'])))
def test_any_text_gives_a_value_or_a_file_error(pieces):
    with contextlib.suppress(FileError):
        assert isinstance(parse_json("{" + "".join(pieces), "f.json"), dict)


def test_100_levels_are_allowed():
    assert str(load(b"[" * 100 + b"]" * 100)) == "[" * 100 + "]" * 100


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileError) as refusal:
        read_file(tmp_path / "missing")

    assert (refusal.value.code, refusal.value.diagnostic.subjects) == ("unreadable-file", (str(tmp_path / "missing"),))


def test_json_without_comments_needs_only_the_standard_library(monkeypatch):
    """Looking for comments takes several times as long as parsing."""
    monkeypatch.delattr(user_files, "blank_comments")

    assert parse_json(f"warning: first\n{CLEAN}warning: last", "f.json") == json.loads(CLEAN)
    with pytest.raises(FileError, match="truncated-json"):
        parse_json(CLEAN[:-5], "f.json")
