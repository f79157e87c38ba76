"""A local stand-in for GitHub's REST API and its download host, with the quirks that sync must cope with.

    repo = github.add_repo("acme/app")
    run = repo.add_run(sha(1))
    job = run.add_job("test", seconds=60, log="Cache restored from key: k")
    job.upload("junit", {"report.xml": junit(TESTS)})
    github.fail("/jobs", 502, times=2)

To add endpoints, write a module of `@route` functions and import it below.
"""

from tests.support.github import actions, people, repositories, writing  # noqa: F401 - importing registers their routes
from tests.support.github.routing import RefusalError, Request, Response, route
from tests.support.github.server import GitHub

__all__ = ["GitHub", "RefusalError", "Request", "Response", "route"]
