"""Endpoints for comments, commit statuses and check runs. What was written is in `written(repo)`."""

from dataclasses import dataclass, field

from tests.support.github.repositories import find_pull
from tests.support.github.routing import RefusalError, Response, first, route
from tests.support.github.runs import new_id


@dataclass
class Comment:
    pull: int
    author: str
    body: str
    edits: int = 0
    id: int = field(default_factory=new_id)

    def to_json(self):
        return {"id": self.id, "user": {"login": self.author}, "body": self.body}


@dataclass
class Written:
    comments: list = field(default_factory=list)
    statuses: list = field(default_factory=list)
    check_runs: list = field(default_factory=list)

    def on(self, pull):
        return [comment for comment in self.comments if comment.pull == pull]


def written(repo):
    return vars(repo).setdefault("written", Written())


def _within(text, limit):
    if len(text) > limit:
        raise RefusalError(422, f"Longer than {limit} characters")
    return text


def _find_comment(request, comment_id):
    return first(comment for comment in written(request.repo).comments if comment.id == int(comment_id))


def _need_commit(request, sha):
    if sha not in request.repo.commits:
        raise RefusalError(422, f"No commit found for SHA: {sha}")


@route("GET", r"issues/(\d+)/comments", "pull_requests")
def list_comments(request, number):
    return request.page(written(request.repo).on(find_pull(request, number).number))


@route("GET", r"issues/(\d+)/events", "pull_requests")
def list_events(request, number):
    return request.page(find_pull(request, number).events)


@route("POST", r"issues/(\d+)/comments", "pull_requests")
def create_comment(request, number):
    comment = Comment(find_pull(request, number).number, request.login, _within(request.json["body"], 65_536))
    written(request.repo).comments.append(comment)
    return comment.to_json()


@route("PATCH", r"issues/comments/(\d+)", "pull_requests")
def edit_comment(request, comment_id):
    comment = _find_comment(request, comment_id)
    comment.body, comment.edits = _within(request.json["body"], 65_536), comment.edits + 1
    return comment.to_json()


@route("DELETE", r"issues/comments/(\d+)", "pull_requests")
def delete_comment(request, comment_id):
    written(request.repo).comments.remove(_find_comment(request, comment_id))
    return Response(204)


@route("POST", "statuses/([^/]+)", "statuses")
def create_status(request, sha):
    _need_commit(request, sha)
    _within(request.json["description"], 140)
    if request.json["state"] not in ("error", "failure", "pending", "success"):
        raise RefusalError(422)
    written(request.repo).statuses.append(request.json | {"sha": sha})
    return request.json


@route("GET", "commits/([^/]+)/check-runs", "checks")
def list_check_runs(request, sha):
    runs = [run for run in written(request.repo).check_runs if run["head_sha"] == sha]
    return request.page([run for run in runs if run["name"] == request.query["check_name"]][-1:], "check_runs")


@route("POST", "check-runs", "checks")
def create_check_run(request):
    if request.actor != "installation":
        raise RefusalError(403, "You must authenticate via a GitHub App.")
    _need_commit(request, request.json["head_sha"])
    _within(request.json["output"]["summary"], 65_535)
    written(request.repo).check_runs.append(run := {"id": new_id(), "external_id": ""} | request.json)
    return run


@route("PATCH", r"check-runs/(\d+)", "checks")
def edit_check_run(request, run_id):
    run = first(run for run in written(request.repo).check_runs if run["id"] == int(run_id))
    run.update(request.json)
    return run
