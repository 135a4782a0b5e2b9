"""Loopback stand-ins for one pull request on GitHub Enterprise and one in Azure Repos.

They follow the published APIs, and were not compared with the real services. Like a token that has the right to
moderate, theirs may edit anyone's comment, so a test sees it if the command tries.
"""

import json
import re
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

from support.ci_systems import JOB_TOKEN


@dataclass
class Comment:
    author: str
    body: str
    status: str = "active"
    deleted: bool = False


class _Handler(BaseHTTPRequestHandler):
    def _answer(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, answer, headers = self.server.service.handle(self.command, self.path, self.headers, content)
        text = answer if isinstance(answer, str) else json.dumps(answer)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_POST = do_PATCH = _answer

    def log_message(self, *arguments):
        pass


class Service:
    """A comment's id is its position in `comments`, counted from 1."""

    def __init__(self):
        self.comments = []
        self.requests = []
        self.intercept = lambda method, path, respond: respond()
        """Returns a status, a body and headers. `respond()` carries out the request, and gives the real ones."""
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.service = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()

    def handle(self, method, target, headers, content):
        self.requests.append((method, target))
        url = urlsplit(target)

        def respond():
            if headers["Authorization"] != f"Bearer {JOB_TOKEN}":
                return 401, {"message": "Bad credentials"}, {}
            answer = self.route(f"{method} {url.path}", dict(parse_qsl(url.query)), json.loads(content or "{}"))
            return (*(answer or (404, {"message": "Not Found"})), {})

        return self.intercept(method, url.path, respond)


class GitHub(Service):
    identity = "github-actions[bot]"
    max_length = 65_536
    token_variable = "GITHUB_TOKEN"

    def variables(self, folder, source="team/infra"):
        """Return what the runner sets by itself. `source` is the repository that the pull request comes from."""
        event = folder / "event.json"
        event.write_text(json.dumps({"pull_request": {"number": 7, "head": {"repo": {"full_name": source}}}}))
        return {
            "GITHUB_ACTIONS": "true",
            "GITHUB_API_URL": f"{self.url}/api/v3",
            "GITHUB_GRAPHQL_URL": f"{self.url}/api/graphql",
            "GITHUB_REPOSITORY": "team/infra",
            "GITHUB_EVENT_PATH": str(event),
        }

    def route(self, request, query, body):
        issues = "/api/v3/repos/team/infra/issues"
        if len(body.get("body", "")) > self.max_length:
            return 422, {"message": "Validation Failed"}
        if request == "POST /api/graphql":
            return 200, {"data": {"viewer": {"login": self.identity}}}
        if request == f"GET {issues}/7/comments":
            size = min(int(query.get("per_page", 30)), 100)
            start = (int(query.get("page", 1)) - 1) * size
            return 200, [self._show(at + 1) for at in range(len(self.comments))[start : start + size]]
        if request == f"POST {issues}/7/comments":
            self.comments.append(Comment(self.identity, body["body"]))
            return 201, self._show(len(self.comments))
        if match := re.fullmatch(rf"PATCH {issues}/comments/(\d+)", request):
            self.comments[int(match[1]) - 1].body = body["body"]
            return 200, self._show(int(match[1]))
        return None

    def _show(self, number):
        comment = self.comments[number - 1]
        return {"id": number, "body": comment.body, "user": comment.author and {"login": comment.author}}


class AzureRepos(Service):
    """Each comment has a thread of its own."""

    identity = "b0000000-0000-0000-0000-00000000000b"
    max_length = 150_000
    token_variable = "SYSTEM_ACCESSTOKEN"

    def __init__(self):
        super().__init__()
        self.commit = "0123456789abcdef0123456789abcdef01234567"
        self.labels = []

    def variables(self, folder):
        """Return what the agent sets by itself."""
        return {
            "TF_BUILD": "True",
            "SYSTEM_COLLECTIONURI": f"{self.url}/team/",
            "SYSTEM_TEAMPROJECTID": "project-id",
            "BUILD_REPOSITORY_PROVIDER": "TfsGit",
            "BUILD_REPOSITORY_ID": "repository-id",
            "SYSTEM_PULLREQUEST_PULLREQUESTID": "7",
            "SYSTEM_PULLREQUEST_SOURCECOMMITID": self.commit,
        }

    def route(self, request, query, body):
        threads = "/team/project-id/_apis/git/repositories/repository-id/pullRequests/7/threads"
        if request == "GET /team/_apis/connectionData":
            return 200, {"authenticatedUser": {"id": self.identity}}
        content = body.get("comments", [body])[0].get("content", "")
        if "api-version" not in query or len(content) > self.max_length:
            return 400, {"message": "The request is invalid."}
        if request == f"GET {threads.removesuffix('threads')}labels":
            return 200, {"value": [{"name": each, "active": True} for each in self.labels]}
        if request == f"GET {threads}":
            return 200, {"value": [self._show(at + 1) for at in range(len(self.comments))]}
        if request == f"POST {threads}":
            self.comments.append(Comment(self.identity, content, body["status"]))
            return 200, self._show(len(self.comments))
        if match := re.fullmatch(rf"PATCH {threads}/(\d+)/comments/1", request):
            self.comments[int(match[1]) - 1].body = content
            return 200, self._show(int(match[1]))["comments"][0]
        if match := re.fullmatch(rf"PATCH {threads}/(\d+)", request):
            self.comments[int(match[1]) - 1].status = body["status"]
            return 200, self._show(int(match[1]))
        return None

    def _show(self, number):
        comment = self.comments[number - 1]
        content = {"isDeleted": True} if comment.deleted else {"content": comment.body}
        return {
            "id": number,
            "status": comment.status,
            "comments": [{"id": 1, "author": {"id": comment.author}, **content}],
        }
