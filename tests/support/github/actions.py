"""Endpoints for runs, jobs, downloads and caches."""

import uuid
from datetime import datetime

from tests.support.github.routing import RefusalError, Response, first, route

_EPOCH = "1970-01-01T00:00:00Z"


def _run(request, run_id):
    return first(run for run in request.repo.runs if run.id == int(run_id))


def _link(request, name, data):
    """Good for one download."""
    if request.actor == "anonymous":
        raise RefusalError(401, "Requires authentication")
    path = f"/blob/{name}/{uuid.uuid4().hex}"
    request.github.blobs[path] = data
    return Response(302, headers={"Location": request.github.blob_url + path})


@route("GET", "actions/runs", "actions")
def list_runs(request):
    runs = sorted(request.repo.runs, key=lambda run: (run.created, run.id), reverse=True)
    if request.github.plain_list_fails and not request.query.keys() & {"created", "head_sha"}:
        raise RefusalError(502)
    if request.github.stale_after and request.query.keys() & {"created", "head_sha"}:
        runs = [run for run in runs if run.created <= request.github.stale_after]
    runs = [run for run in runs if request.query.get("head_sha") in (None, run.sha)]
    runs = [
        run for run in runs if all(request.query.get(name) in (None, vars(run)[name]) for name in ("branch", "event"))
    ]
    if not (created := request.query.get("created")):
        return request.page(runs, "workflow_runs")
    oldest, *newest = map(datetime.fromisoformat, created.removeprefix(">=").replace("<=", f"{_EPOCH}..").split(".."))
    matching = [run for run in runs if oldest <= run.created and (not newest or run.created <= newest[0])]
    return request.page(matching, "workflow_runs", cap=1000)


@route("GET", r"actions/runs/(\d+)", "actions")
def get_run(request, run_id):
    return _run(request, run_id).to_json()


@route("GET", r"actions/workflows/(\d+)", "actions")
def get_workflow(request, workflow_id):
    return {"name": first(run.workflow for run in request.repo.runs if run.workflow_id == int(workflow_id))}


@route("GET", r"actions/workflows/(\d+)/runs", "actions")
def list_workflow_runs(request, workflow_id):
    return request.page(
        [run for run in request.repo.runs[::-1] if run.workflow_id == int(workflow_id)], "workflow_runs"
    )


@route("GET", r"actions/runs/(\d+)/jobs", "actions")
def list_jobs(request, run_id):
    run = _run(request, run_id)
    if int(request.query.get("per_page", 30)) > request.github.largest_jobs_page:
        raise RefusalError(502)
    jobs = [job for job in run.jobs if job.attempt == run.attempt or request.query.get("filter") == "all"]
    return request.page(jobs, "jobs")


@route("GET", r"actions/jobs/(\d+)/logs", "actions")
def download_log(request, job_id):
    job = first(job for run in request.repo.runs for job in run.jobs if job.id == int(job_id))
    if job.log is None:
        raise RefusalError(410)
    return _link(request, f"logs/{job.id}", job.log_bytes())


@route("GET", r"actions/runs/(\d+)/artifacts", "actions")
def list_artifacts(request, run_id):
    return request.page(_run(request, run_id).artifacts[::-1], "artifacts")


@route("GET", "actions/artifacts", "actions")
def list_all_artifacts(request):
    def origin(run):
        head_repository = run.to_json()["head_repository"]
        return {"id": run.id, "head_repository_id": head_repository["id"], "head_branch": run.branch}

    listed = [item.to_json() | {"workflow_run": origin(run)} for run in request.repo.runs for item in run.artifacts]
    named = [item for item in listed if request.query.get("name") in (None, item["name"])]
    return request.page(sorted(named, key=lambda item: -item["id"]), "artifacts")


@route("DELETE", r"actions/artifacts/(\d+)", "actions")
def delete_artifact(request, artifact_id):
    for run in request.repo.runs:
        run.artifacts = [item for item in run.artifacts if item.id != int(artifact_id)]
    return Response(204)


@route("GET", r"actions/artifacts/(\d+)/zip", "actions")
def download_artifact(request, artifact_id):
    artifact = first(item for run in request.repo.runs for item in run.artifacts if item.id == int(artifact_id))
    if artifact.expired:
        raise RefusalError(410, "Artifact has expired")
    return _link(request, f"artifacts/{artifact.id}", artifact.data)


@route("GET", "actions/caches", "actions")
def list_caches(request):
    order, descending = request.query.get("sort", "last_accessed_at"), request.query.get("direction") != "asc"
    return request.page(sorted(request.repo.caches, key=lambda row: row[order], reverse=descending), "actions_caches")


@route("GET", "actions/cache/storage-limit", "actions")
def get_cache_limit(request):
    if not request.github.has_payment_method:
        raise RefusalError(402)
    return {"max_cache_size_gb": 20}
