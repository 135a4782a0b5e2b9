"""The comments of a pull request on GitHub or GitHub Enterprise, from a job of GitHub Actions."""

import itertools
import re
from pathlib import Path

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from ..model.diagnostics import AmlComputeError
from ..user_files import FileError, read_file
from .api import Api, Variables, read_token, read_url, read_variable
from .body import GITHUB_MARKDOWN

_MERGE_QUEUE_BRANCH = re.compile(r"gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+$")
_PAGE_SIZE = 100
_HEADERS = {"Accept": "application/vnd.github+json"}
_PERMISSION_REMEDY = "Give the job `permissions: pull-requests: write`, and pass `${{ github.token }}` as GITHUB_TOKEN."
_FORK_REMEDY = "The pull request comes from a fork, and its token can only read. Skip this step for forks."


class _PullRequest(BaseModel):
    number: int
    source: str | None = Field(None, validation_alias=AliasPath("head", "repo", "full_name"))
    target_id: int | None = Field(None, validation_alias=AliasPath("base", "repo", "id"))


class _Issue(BaseModel):
    number: int
    pull_request: object = None
    """GitHub sends a comment on a pull request as one on an issue that has this key."""


class _Event(BaseModel):
    repository_id: int | None = Field(None, validation_alias=AliasPath("repository", "id"))
    pull_request: _PullRequest | None = None
    issue: _Issue | None = None
    merge_queue_branch: str = Field("", validation_alias=AliasPath("merge_group", "head_ref"))
    pull_requests_of_branch: list[_PullRequest | None] = Field(
        [],
        validation_alias=AliasChoices(
            AliasPath("workflow_run", "pull_requests"),
            AliasPath("check_run", "pull_requests"),
            AliasPath("check_suite", "pull_requests"),
        ),
    )

    def find_number(self) -> int:
        """Return the number of the pull request. Raise AmlComputeError unless the event names exactly one."""
        numbers = self._list_numbers()
        if len(numbers) == 1:
            return numbers[0]
        named = f"several pull requests ({', '.join(map(str, numbers))})" if numbers else "no pull request"
        cause = f"The event that started this workflow names {named}."
        remedy = "Pass `--pull-request NUMBER`, or run this step only `on: pull_request`."
        raise AmlComputeError(cause, remedy, code="no-pull-request")

    def _list_numbers(self) -> list[int]:
        if self.pull_request:
            return [self.pull_request.number]
        if self.issue and self.issue.pull_request is not None:
            return [self.issue.number]
        if match := _MERGE_QUEUE_BRANCH.search(self.merge_queue_branch):
            return [int(match[1])]
        # The branch may also have pull requests into other repositories, whose numbers mean something else here.
        listed = filter(None, self.pull_requests_of_branch)
        return sorted({each.number for each in listed if each.target_id == self.repository_id})


def _read_event(file: Path) -> _Event:
    try:
        return _Event.model_validate_json(read_file(file))
    except ValidationError:
        remedy = "Leave GITHUB_EVENT_PATH as GitHub sets it, or pass `--pull-request NUMBER`."
        raise FileError(str(file), "The file is not a GitHub event.", remedy=remedy, code="no-pull-request") from None


class _Viewer(BaseModel):
    login: str = Field(validation_alias=AliasPath("data", "viewer", "login"))


class _Comment(BaseModel):
    id: int
    body: str | None = None
    author: str | None = Field(None, validation_alias=AliasPath("user", "login"))


class GitHubPullRequest:
    dialect = GITHUB_MARKDOWN

    def __init__(self, variables: Variables, number: int | None) -> None:
        """Without `number`, the pull request is the one that the workflow's event names."""
        repository = read_variable(variables, "GITHUB_REPOSITORY")
        remedy = _PERMISSION_REMEDY
        if number is None:
            event = _read_event(Path(read_variable(variables, "GITHUB_EVENT_PATH")))
            number = event.find_number()
            is_from_fork = event.pull_request and event.pull_request.source != repository
            # With pull_request_target, a fork's run gets the permissions that the workflow asks for.
            if is_from_fork and variables.get("GITHUB_EVENT_NAME") != "pull_request_target":
                remedy = _FORK_REMEDY
        token = read_token(variables, "GITHUB_TOKEN", "${{ github.token }}")
        self.number = number
        self.api = Api("GitHub", token, _HEADERS, remedy)
        self._issues_url = f"{read_url(variables, 'GITHUB_API_URL')}/repos/{repository}/issues"
        self._graphql_url = read_url(variables, "GITHUB_GRAPHQL_URL")

    def update(self, marker: str, body: str) -> bool:
        """Replace this token's first comment that starts with the marker. Return False if there is none."""
        # REST's /user refuses the token of a job or an app.
        viewer = self.api.call("POST", self._graphql_url, _Viewer, {"query": "{ viewer { login } }"})
        for page in itertools.count(1):
            url = f"{self._issues_url}/{self.number}/comments?per_page={_PAGE_SIZE}&page={page}"
            comments = self.api.call("GET", url, list[_Comment])
            for comment in comments:
                if comment.author == viewer.login and (comment.body or "").startswith(marker):
                    self.api.call("PATCH", f"{self._issues_url}/comments/{comment.id}", _Comment, {"body": body})
                    return True
            if len(comments) < _PAGE_SIZE:
                break
        return False

    def create(self, body: str) -> None:
        self.api.call("POST", f"{self._issues_url}/{self.number}/comments", _Comment, {"body": body})
