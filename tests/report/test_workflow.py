"""The scripts of the GitHub Actions example, with the real report between a fake `pulumi` and a fake `gh`."""

import json
import subprocess

import pytest
import yaml

from pulumi_amlcompute.report.markdown import MARKER
from support.shared import REPOSITORY

JOB = yaml.safe_load((REPOSITORY / "examples/github-actions/preview.yml").read_text())["jobs"]["report"]
FAKES = {
    "pulumi": 'cat "$RUNNER_TEMP/preview"; exit "$PREVIEW_STATUS"',
    "gh": 'if [ "$2" = --paginate ]; then printf "$COMMENTS"; else echo "$@" > "$RUNNER_TEMP/posted"; fi',
}


@pytest.fixture
def workflow(story, tmp_path):
    def run(preview, status, comments=""):
        """Return the steps' exit statuses, the comment, and the call that posted it."""
        for name, script in FAKES.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)
        (tmp_path / "preview").write_text(preview)
        variables = {
            **story.environment,
            "PATH": f"{tmp_path}:{story.environment['PATH']}",
            "RUNNER_TEMP": str(tmp_path),
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary"),
            "STACKS": "team/dev",
            "ISSUES": "issues",
            "NUMBER": "7",
            "PREVIEW_STATUS": str(status),
            "COMMENTS": comments,
        }
        scripts = [step["run"] for step in JOB["steps"] if "name" in step]
        statuses = [subprocess.run(["bash", "-e", "-c", each], env=variables).returncode for each in scripts]
        return statuses, (tmp_path / "report.md").read_text(), (tmp_path / "posted").read_text()

    return run


def test_the_workflow_looks_for_the_marker_that_the_report_prints():
    assert JOB["steps"][-1]["env"]["MARKER"] == MARKER


def test_a_first_report_is_a_new_comment(story, workflow):
    statuses, comment, posted = workflow(story.unchanged, 0)
    assert statuses == [0, 0, 0]
    assert comment.startswith(f"{MARKER}\n## No changes")
    assert posted.startswith("api --silent issues/7/comments --field body=@")


def test_a_failed_preview_replaces_the_earlier_comment_and_gives_its_cause(kinds, workflow):
    statuses, comment, posted = workflow(kinds.failed, 1, comments=r"41\n42\n")
    assert statuses == [1, 1, 0]
    assert "`[preview-failed]`" in comment
    assert posted.startswith("api --silent --method PATCH issues/comments/41 --field body=@")


def test_a_preview_that_failed_without_a_message_does_not_read_as_no_changes(story, workflow):
    assert "diagnostics" not in json.loads(story.unchanged)
    statuses, comment, _ = workflow(story.unchanged, 1)
    assert statuses == [1, 1, 0]
    assert "`[empty-file]`" in comment
