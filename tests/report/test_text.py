"""Files as people save them, and text as GitHub shows it."""

import io
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pulumi_amlcompute.report.escaping import code, prose, row
from pulumi_amlcompute.report.fitting import Section, fitted
from pulumi_amlcompute.user_files import FileError, parse_json, read_stream
from support.reporting import rendered

CLEAN = '{\n  "tag": "München // /* 東京",\n  "list": [1, {"a": null}]\n}\n'


def load(content, **limits):
    return parse_json(read_stream(io.BytesIO(content), "f.json", **limits), "f.json")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le", "utf-32"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "  \r\n"),
        CLEAN.replace("\n", "\r"),
        f'WARNING: see https://aka.ms/x for "{{a}}"\n[warn] again\n\n{CLEAN}',
        f"warning: first\n\ufeff{CLEAN}warning: A new version of Pulumi is available.\n",
        "/* above\n{ */\n" + CLEAN.replace(",\n", ', // "why"\n') + "// below",
    ],
)
def test_every_way_of_saving_gives_the_same_value(text, encoding):
    assert load(text.encode(encoding)) == {"tag": "München // /* 東京", "list": [1, {"a": None}]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" \n", "f.json: it is empty"),
        (b'warning\n{\n"a": "hunter2",\n"b" 2\n}', "f.json, line 4: it is not valid JSON (Expecting ':' delimiter"),
        (b'/* a\nb */ {\n"a": "hunter2', "f.json, line 3: the JSON is cut off"),
        (b'{\n"a": [{}\n', "f.json, line 2: the JSON is cut off"),
        (b'{"a": {"b": 1},\n"b": 2,\n"a": "hunter2"}', "f.json, line 3: a key is there twice"),
        (b'{"a": "NaN",\n"b": NaN}', "f.json, line 2: a number is infinite"),
        (b"{}\n\n{}", "f.json, line 3: more follows"),
        (b"{}\nwarning\n{}", "f.json, line 2: more follows"),
        ('{\n"a": "Zürich"}'.encode("cp1252"), "f.json, line 2: it is not valid UTF-8"),
        ("{\n}".encode("utf-16")[:-1], "f.json, line 2: it is not valid UTF-16"),
        (b"[\n" * 101 + b"]" * 101, "f.json, line 101: it is nested deeper than 100"),
        pytest.param(b"[" * 500_000, "f.json, line 1: it is nested deeper than 100", id="very deep"),
        pytest.param(b" " * (2**20 + 1), "f.json: it is larger than 1 MB", id="large"),
    ],
)
def test_what_is_broken_or_ambiguous_is_refused_with_file_line_and_cause(content, message):
    with pytest.raises(FileError) as refusal:
        load(content, most_megabytes=1)
    assert str(refusal.value).startswith(message)
    assert "hunter2" not in str(refusal.value)


def test_100_levels_are_allowed():
    assert str(load(b"[" * 100 + b"]" * 100)) == "[" * 100 + "]" * 100


MARKUP = st.lists(st.sampled_from([*"`|\\*_~[]()<>@#&:!.-$ \n1a", "www.", "https://", "GH-1"]), max_size=12).map(
    "".join
)


@given(MARKUP.filter(lambda text: text.strip()))
def test_a_value_in_a_table_reads_back_as_it_is(text):
    tokens = rendered("\n".join([row("a", "b"), row("---", "---"), row(code(text), "end")]))
    assert [(each.type, each.content) for each in tokens if each.content][2:] == [
        ("code_inline", text.replace("\n", "\\n")),
        ("text", "end"),
    ]


@given(MARKUP)
def test_prose_leaves_no_markup_outside_code(text):
    tokens = rendered(f"Note: {prose(text)}")[1:-1]
    assert {each.type for each in tokens} <= {"text", "code_inline"}
    assert not any(re.search(r"[@#$&`*_~<]|www\.\w|GH-1|:\w+:", each.content) for each in tokens if each.type == "text")


@pytest.mark.parametrize("room", [400, 3000, 9000])
def test_long_sections_are_cut_to_the_room_and_count_what_they_leave_out(room):
    long = [Section(f"#### {title}\n", [f"- {title} ü {n}" for n in range(1000)]) for title in ("one", "two")]
    text = fitted([*long, Section("#### short\n", ["- last"])], room)
    assert room - 100 < len(text.encode()) <= room
    assert text.count("ü") + sum(map(int, re.findall(r"and (\d+) more", text))) == 2000
    assert text.endswith("- last")
