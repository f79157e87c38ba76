"""Puts a job's facts together: options win over the CI's variables, and git fills the gaps."""

import re
from datetime import UTC, datetime

from compilewatch.uploading import checkout
from compilewatch.uploading.services import Facts, Variables, service_facts
from ingest import limits
from ingest.errors import InputError
from ingest.schema.job_options import OPTIONS
from ingest.schema.records import as_instant, as_message


def gather(given: Facts, env: Variables) -> Facts:
    """`repo`, and an upload's fields. What could not be found is left out."""
    found = service_facts(env)
    if "started" in found and "started" not in given:
        found["seconds"] = max(round((datetime.now(UTC) - as_instant(found["started"])).total_seconds()), 0)
    if "sha" in given and given["sha"] not in (found.get("sha"), found.get("built")):
        found = {name: value for name, value in found.items() if name not in ("built", "before", "title")}
    facts = found | given
    named = facts.get("sha", "HEAD")
    facts["sha"] = checkout.commit(named) or (None if named == "HEAD" else named)
    facts["repo"] = given.get("repo") or _repository(found.get("repo") or checkout.origin())
    facts["branch"] = facts.get("branch") or checkout.branch()
    # Without a branch, the server would take the job for part of the default branch's history.
    for name in ("repo", "sha", "job", "pull" if facts.get("pull") else "branch"):
        if not facts.get(name):
            raise InputError(f"neither this CI's variables nor git name the {name}. Give --{name}.")
    facts |= (_pull_changes(facts) if facts.get("pull") else _push_changes(facts)) | given | {"sha": facts["sha"]}
    message = facts.get("message") or checkout.message(facts["sha"]) or facts.get("title") or ""
    facts["message"] = as_message(message)
    return {name: facts[name] for name in ("repo", *OPTIONS) if facts.get(name) not in (None, "")}


def _repository(address: str | None) -> str | None:
    """The last two parts of a path or a remote's address."""
    return address and "/".join(re.split("[/:]", address.rstrip("/").removesuffix(".git"))[-2:])


def _pull_changes(facts: Facts) -> Facts:
    sha, built = facts["sha"], facts.get("built") or facts["sha"]
    parents = checkout.parents(built)
    if len(parents) == 2 and sha in parents:  # a test merge, whose other parent is what it was built on
        built_on = parents[1 - parents.index(sha)]
        return _changes(built_on, built) | {"base_sha": built_on}
    target = facts.get("base_sha") or f"origin/{facts.get('base_branch', 'HEAD')}"
    base = checkout.merge_base(target, sha)
    return _changes(base, sha) | {"base_sha": base or facts.get("base_sha")}


def _push_changes(facts: Facts) -> Facts:
    if before := facts.get("before", "").strip("0") and facts["before"]:  # zeros stand for none
        return _changes(before, facts["sha"])
    return {} if facts.get("event") == "schedule" else _changes(f"{facts['sha']}^", facts["sha"])


def _changes(base: str | None, sha: str) -> Facts:
    paths = checkout.changed_files(base, sha) if base else None
    return {"changed_files": "\n".join(paths)} if paths and len(paths) <= limits.MAX_CHANGED_FILES else {}
