"""The shell steps of the example pipelines, in the sandbox, with stand-ins for each CI system's tokens and comments."""

import pytest

from pulumi_amlcompute.comment.body import NO_REPORT
from support.ci_systems import CiSystems
from support.pipelines import AzurePipelines, GitHubActions, list_azure_jobs, load
from support.pull_requests import AzureRepos, GitHub
from support.reporting import other_step, preview_of
from support.shared import REPOSITORY
from support.stack import Stack

FINISHED_PREVIEW = next((REPOSITORY / "tests" / "fixtures").rglob("preview-new-stack.json"))


@pytest.fixture(params=[(GitHubActions, GitHub), (AzurePipelines, AzureRepos)], ids=["github", "azure"])
def pipelines(request, tmp_path, environment, emulator):
    runner, service = request.param
    with service() as running:
        yield runner(Stack(tmp_path / "project", environment, name="dev"), CiSystems(emulator), running, tmp_path)


def test_a_cluster_is_previewed_deployed_and_watched_for_drift(pipelines, outside):
    pipelines.stack.write('cluster("gpu", vm_size="Standard_D8ds_v5", max_nodes=2)')

    assert not any(pipelines.run("preview")), pipelines.log
    (comment,) = pipelines.service.comments
    assert "`Standard_D8ds_v5`" in comment.body
    assert "not-checked" not in comment.body
    assert outside.names() == set()

    assert pipelines.run("deploy") == [0], pipelines.log
    assert outside.names() == {"gpu"}
    assert not any(pipelines.run("drift")), pipelines.log

    outside.set_max_nodes("gpu", 1)
    assert pipelines.run("drift")[-1] == 1
    assert "[gate-failed]" in pipelines.log
    assert "`max_nodes`" in pipelines.summary


def test_a_failed_run_replaces_the_comment_and_never_reads_as_a_finished_preview(pipelines):
    pipelines.fake("pulumi", """echo '{"diagnostics": [{"severity": "error", "message": "boom"}]}'; exit 1""")
    assert pipelines.run("preview")[-2:] == [1, 0]
    (comment,) = pipelines.service.comments
    assert "`[preview-failed]`" in comment.body
    assert "boom" in comment.body

    pipelines.fake("pulumi", f"cat '{FINISHED_PREVIEW}'; exit 1")
    assert pipelines.run("preview")[-2:] == [1, 0]
    assert "`[empty-file]`" in comment.body

    pipelines.fake("amlcompute", '[ "$1" = comment ] && PATH=${PATH#*:} exec amlcompute "$@"')
    assert pipelines.run("preview")[-2:] == [1, 1]
    assert comment.body.endswith(NO_REPORT)
    assert len(pipelines.service.comments) == 1


def test_lost_data_fails_until_a_reviewer_accepts_it_for_the_commit(pipelines, tmp_path):
    preview = tmp_path / "preview.json"
    preview.write_text(preview_of(other_step("delete", "azure-native:storage:BlobContainer", {})))
    pipelines.fake("pulumi", f"cat '{preview}'")
    assert pipelines.run("preview")[-2:] == [1, 0]
    assert "[gate-failed]" in pipelines.log

    pipelines.accept_data_loss()
    assert not any(pipelines.run("preview")), pipelines.log
    assert "BlobContainer" in pipelines.service.comments[0].body

    pipelines.push()
    assert pipelines.run("preview")[-2:] == [1, 0]


def test_a_refused_change_fails_the_run_and_is_posted(pipelines):
    pipelines.stack.write('cluster("gpu", vm_size="Standard_NC40ads_H100_v5")')
    assert pipelines.run("preview")[-2:] == [1, 0]
    assert "[no-quota]" in pipelines.service.comments[0].body


def list_github_logins(name):
    job = load(f"github-actions/{name}.yml")["jobs"][name]
    return {job["environment"].replace("${{ matrix.stack }}", each) for each in job["strategy"]["matrix"]["stack"]}


def list_azure_logins(name):
    return {job["steps"][0]["parameters"]["connection"] for job in list_azure_jobs(name)}


@pytest.mark.parametrize("list_logins", [list_github_logins, list_azure_logins])
def test_each_stack_has_a_login_that_reads_and_another_that_writes(list_logins):
    assert list_logins("preview") == list_logins("drift")
    assert len(list_logins("preview") | list_logins("deploy")) == 4


@pytest.mark.parametrize(
    ("source", "actor", "runs"),
    [("team/infra", "ada", True), ("stranger/infra", "ada", False), ("team/infra", "dependabot[bot]", False)],
)
def test_a_preview_runs_only_where_it_gets_its_secrets(source, actor, runs):
    values = {
        "github.event.pull_request.head.repo.full_name": source,
        "github.repository": "team/infra",
        "github.actor": actor,
    }

    def holds(comparison):
        left, operator, right = comparison.split()
        return (values[left] == values.get(right, right.strip("'"))) == (operator == "==")

    condition = load("github-actions/preview.yml")["jobs"]["preview"]["if"]
    assert all(map(holds, condition.split(" && "))) == runs
