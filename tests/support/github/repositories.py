"""Endpoints for accounts, Apps, repositories, commits and pull requests."""

import base64
import uuid
from datetime import UTC, datetime, timedelta

from tests.support.github.routing import RefusalError, Response, first, route
from tests.support.github.runs import stamp


def find_pull(request, number):
    return first(pull for pull in request.repo.pulls.values() if pull.number == int(number))


@route("GET", "/user")
def get_user(request):
    if request.person:
        return {"id": request.person.id, "login": request.person.login, "email": "shared@example.com"}
    if request.actor != "user":
        raise RefusalError(403, "Resource not accessible by integration")
    return {"login": request.login}


@route("GET", "/app", "app")
def get_app(request):
    return {"slug": request.github.bot_login.removesuffix("[bot]"), "owner": request.github.app_owner}


@route("GET", r"/app/installations/(\d+)", "app")
def get_installation_by_id(request, installation_id):
    if int(installation_id) != request.github.installation_id:
        raise RefusalError(404)
    return {"id": int(installation_id), "account": request.github.installed_by}


@route("GET", "/installation/repositories")
def list_installed(request):
    return request.page(request.github.repos, "repositories")


@route("GET", "installation", "app")
def get_installation(request):
    return {"id": first(filter(None, [request.github.installation_id]))}


@route("POST", r"/app/installations/(\d+)/access_tokens", "app")
def create_token(request, installation_id):
    if int(installation_id) != request.github.installation_id:
        raise RefusalError(404)
    request.github.installation_tokens.add(token := f"installation-{uuid.uuid4().hex}")
    return {"token": token, "expires_at": stamp(datetime.now(UTC) + timedelta(hours=1))}


@route("GET", "")
def get_repository(request):
    return request.repo.to_json()


@route("GET", "commits", "contents")
def list_commits(request):
    if not request.repo.commits:
        raise RefusalError(409, "Git Repository is empty.")
    if not (commits := request.repo.ancestry(request.query["sha"])):
        raise RefusalError(404)
    return request.page([commit for commit in commits if stamp(commit.at) <= request.query.get("until", "9")])


@route("GET", r"compare/(.+)\.\.\.(.+)", "contents")
def compare(request, base, head):
    on_base = {commit.sha for commit in request.repo.ancestry(base)}
    merge_base = first(commit for commit in request.repo.ancestry(head) if commit.sha in on_base)
    return {"merge_base_commit": merge_base.to_json(), "files": request.repo.files_since(base, head)[:300]}


@route("GET", "contents/(.+)", "contents")
def get_content(request, path):
    """A commit gives its files a text by listing them in a dictionary."""
    commits = request.repo.ancestry(request.query["ref"])
    data = first(c.files[path] for c in commits if isinstance(c.files, dict) and path in c.files).encode()
    return {"type": "file", "encoding": "base64", "size": len(data), "content": base64.encodebytes(data).decode()}


@route("GET", "branches/(.+)", "contents")
def get_branch(request, name):
    if new := request.repo.renamed_branches.get(name):
        return Response(
            301, headers={"Location": f"{request.github.url}/repositories/{request.repo.id}/branches/{new}"}
        )
    return {"name": name, "commit": {"sha": first(filter(None, [request.repo.branches.get(name)]))}}


@route("GET", "git/matching-refs/heads/(.*)", "contents")
def list_refs(request, prefix):
    matching = {name: sha for name, sha in request.repo.branches.items() if name.startswith(prefix)}
    return [{"ref": f"refs/heads/{name}", "object": {"sha": sha}} for name, sha in matching.items()]


@route("GET", "pulls", "pull_requests")
def list_pulls(request):
    state, head = request.query.get("state", "open"), request.query.get("head")
    pulls = [pull.to_json() for pull in request.repo.pulls.values()]
    pulls = [pull for pull in pulls if state in ("all", pull["state"]) and head in (None, pull["head"]["label"])]
    order = f"{request.query.get('sort', 'created')}_at"
    return request.page(sorted(pulls, key=lambda pull: pull[order], reverse=request.query.get("direction") != "asc"))


@route("GET", r"pulls/(\d+)", "pull_requests")
def get_pull(request, number):
    return find_pull(request, number).to_json()


@route("GET", r"pulls/(\d+)/commits", "pull_requests")
def list_pull_commits(request, number):
    return request.page([request.repo.commits[sha] for sha in find_pull(request, number).shas])


@route("GET", r"pulls/(\d+)/files", "pull_requests")
def list_pull_files(request, number):
    pull = find_pull(request, number)
    return request.page(request.repo.files_since(pull.base_sha, pull.head_sha), cap=3000)
