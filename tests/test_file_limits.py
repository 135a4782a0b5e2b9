"""What would take too much memory is refused with a code, and what is only long is read."""

import json
from pathlib import Path

import pytest

from pulumi_amlcompute import user_files, yaml_composer
from pulumi_amlcompute.convert import documents
from pulumi_amlcompute.convert.documents import parse_documents
from pulumi_amlcompute.convert.literals import LINE_LENGTH, to_source
from pulumi_amlcompute.model.azure.computes import LiveCompute, LiveWorkspace, parse_timestamp
from pulumi_amlcompute.model.azure.responses import UnexpectedResponse
from pulumi_amlcompute.report.previews import load_preview
from pulumi_amlcompute.user_files import FileError

PREVIEW = Path(__file__).parent / "fixtures" / "release-9d95d04" / "preview-changes.json"


def error_codes(preview_file):
    return [error.diagnostic.code for error in load_preview(preview_file, print).errors]


@pytest.mark.parametrize(
    ("module", "limit", "start"),
    [
        (user_files, "MAX_JSON_VALUES", '[{"a": ",,,,[{:"} /* 1, 2, 3 */, 1'),
        (yaml_composer, "_MAX_YAML_VALUES", "[{a: b}, 1"),
        (documents, "_MAX_ENTRIES", "[{}, 2, 3, 4, 5"),
        (documents, "_MAX_ENTRIES", "[a, b, c, d, e"),
    ],
)
def test_a_limit_is_exact(monkeypatch, module, limit, start):
    monkeypatch.setattr(module, limit, 5)

    assert parse_documents(f"{start}]", "file")
    with pytest.raises(FileError, match="file-over-limit"):
        parse_documents(f"{start}, 0]", "file")


def test_json_keeps_lines_and_spelling_past_comments_and_escapes():
    text = '/* "\n */ {"a\\\\": "\\" // x", // \\"\n"b":\n[1.50,\n{}, null],\n"c": 1e+3}'

    (document,) = parse_documents(text, "file")

    assert {key: node.line for key, node in document.value.items()} == {"a\\": 2, "b": 3, "c": 6}
    assert [(node.value, node.line) for node in document.value["b"].value] == [("1.50", 4), ({}, 5), ("", 5)]
    assert (document.value["a\\"].value, document.value["c"].value) == ('" // x', "1e+3")
    assert (document.value["a\\"].quoted, document.value["c"].quoted) == (True, False)


def test_text_without_width_is_split_too():
    literals = to_source("\u0301" * 5000).split(" ")

    assert max(map(len, literals)) < 3 * LINE_LENGTH
    assert "".join(literals).count("\u0301") == 5000


@pytest.mark.parametrize(("op", "codes"), [("erase", ["invalid-preview"]), ("discard", [])])
def test_a_step_with_an_unknown_op_is_not_dropped(tmp_path, op, codes):
    preview = json.loads(PREVIEW.read_text())
    preview["steps"].append({"op": op, "urn": "urn:pulumi:dev::project::a:b:c::other"})
    (tmp_path / "preview.json").write_text(json.dumps(preview))

    assert error_codes(tmp_path / "preview.json") == codes


@pytest.mark.parametrize(
    "inputs",
    [
        {"max_nodes": 10**400},
        {"location": "\ud800"},
        {"vm_priority": {}},
        {"os_type": []},
        {"enable_node_public_ip": []},
    ],
)
def test_a_value_that_the_report_cannot_calculate_with_is_refused(tmp_path, inputs):
    preview = json.loads(PREVIEW.read_text())
    for step in preview["steps"]:
        step.get("newState", {}).get("inputs", {}).update(inputs)
    (tmp_path / "preview.json").write_text(json.dumps(preview))

    assert error_codes(tmp_path / "preview.json") == ["invalid-preview"]


@pytest.mark.parametrize("body", [{}, {"location": None}, {"location": ""}, {"location": []}])
def test_an_answer_without_a_location_is_unexpected(body):
    with pytest.raises(UnexpectedResponse):
        LiveWorkspace(body)
    with pytest.raises(UnexpectedResponse):
        LiveCompute(body).require_location()


@pytest.mark.parametrize("text", ["2026-13-45T00:00:00Z", "0001-01-01T00:00:00+01:00", "2026-01-02", "123", 123, None])
def test_an_impossible_time_is_no_timestamp(text):
    assert parse_timestamp(text) is None


@pytest.mark.parametrize(
    "text",
    [padding * 2500 + "a: b" for padding in ("\n", "# note\n", "WARNING: note\n")]
    + ["{\n" + padding * 2499 + '"a": "b"}' for padding in ("  \n", "  // note\n")],
    ids=["blank YAML", "YAML comments", "warnings", "blank JSON", "JSON comments"],
)
def test_a_value_keeps_its_line_below_more_padding_than_one_match_skips(text):
    (document,) = parse_documents(text, "file")

    assert (document.value["a"].value, document.value["a"].line) == ("b", 2501)
