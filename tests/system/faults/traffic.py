"""One repository's runs, pull requests and uploads, and the check that none was lost or doubled."""

import itertools
import threading
from collections import Counter
from contextlib import contextmanager, suppress

import requests

from tests.support.builders import TESTS, junit, sha
from tests.support.github.writing import written
from tests.support.product import wait_for
from tests.system.faults.deployments import WEBHOOK_SECRET

PATIENCE_SECONDS = 180
UPLOADED_TESTS = {f"test_{index}": 1 + index / 7 for index in range(500)}
SET_UP = """
from dashboard.bot.scheduling import turn_on
from ingest.github import track
from ingest.models import Token
repository = track({name!r})
turn_on(repository)
print(Token(repository=repository).issue())
"""

_numbers = itertools.count(1)


class Traffic:
    def __init__(self, deployment, github):
        self.deployment, self.github = deployment, github
        self.repo = github.add_repo(f"acme/app-{next(_numbers)}")
        self.accepted, self.refused = [], 0
        self.add_run(deliver=False)
        self._token = self.python(SET_UP.format(name=self.repo.name)).strip()
        self.wait_until(lambda: self.stored_runs())

    def python(self, code):
        return self.deployment.product.run("shell", "--no-imports", "-c", code).stdout

    def add_run(self, *, pull=False, deliver=True, artifact="junit", **more):
        number = next(_numbers)
        with self.github.lock:
            run = self.repo.add_pull(number, sha(number)).add_run() if pull else self.repo.add_run(sha(number), **more)
            run.add_job().upload(artifact, {"report.xml": junit(TESTS)})
        if deliver:
            headers, body = run.delivery(WEBHOOK_SECRET, self.github)
            self._post("/webhooks/github/", data=body, headers=headers)  # GitHub never sends one again.
        return run

    def upload(self, file_name="junit.xml"):
        """Returns its run's number if it was accepted."""
        number = next(_numbers)
        reply = self._post(
            f"/api/v1/repos/{self.repo.name}/jobs",
            data={"sha": sha(number), "job": "uploaded", "workflow": "Jenkins", "run": number},
            files={"files": (file_name, junit(UPLOADED_TESTS))},
            headers={"Authorization": f"Bearer {self._token}"},
        )
        if reply is None or reply.status_code != 202:
            self.refused += 1
            return None
        self.accepted.append(number)
        return number

    def _post(self, path, **options):
        with suppress(requests.ConnectionError, requests.exceptions.ChunkedEncodingError):
            return requests.post(self.deployment.web.url + path, timeout=PATIENCE_SECONDS, **options)

    @contextmanager
    def uploading(self):
        """Uploads keep coming, from before the block until one is accepted after it."""
        stopped = threading.Event()

        def send():
            while not stopped.wait(0.4):
                self.upload()

        (sender := threading.Thread(target=send)).start()
        try:
            self.wait_until(lambda: self.accepted)
            yield
            before = len(self.accepted)
            self.wait_until(lambda: len(self.accepted) > before)
        finally:
            stopped.set()
            sender.join()

    @contextmanager
    def mid_work(self):
        """Within the block a run is half downloaded, and a comment is made but its worker has not heard so.

        Both go on when the block ends, or calls what it is given.
        """
        with self.github.holding("POST .*/comments") as comment:
            self.add_run(pull=True)
            self.wait_until(lambda: comment.held)
            with self.uploading(), self.github.holding("GET /blob/") as download:
                self.add_run()
                self.wait_until(lambda: download.held)

                def resume():
                    comment.opened.set()
                    download.opened.set()

                yield resume
                resume()
        self.add_run(pull=True)

    def wait_until(self, condition):
        try:
            return wait_for(condition, PATIENCE_SECONDS)
        except AssertionError as error:
            raise AssertionError(f"{error}\nwork: {self.unfinished_work()}\n{self.deployment.logs()}") from None

    def _own(self, columns, table):
        where = f"repository_id = (SELECT id FROM ingest_repository WHERE name = '{self.repo.name}')"
        return self.deployment.query(f"SELECT {columns} FROM {table} WHERE {where}")

    def stored_runs(self):
        return {number for (number,) in self._own("number", "ingest_run")}

    def unfinished_work(self):
        """Polling goes on for ever, so it counts only once it has failed. Nor is a backfill's analysis awaited."""
        rows = self._own("kind, failed, error", "(SELECT * FROM ingest_work WHERE NOT batching) AS work")
        return [row for row in rows if row[1] or row[0] not in ("github-poll", "github-page")]

    def comments(self):
        return Counter(comment.pull for comment in written(self.repo).comments)

    def assert_nothing_lost_or_doubled(self, set_aside=()):
        expected = {run.id: len(TESTS) for run in self.repo.runs} | dict.fromkeys(self.accepted, len(UPLOADED_TESTS))
        expected = {run: tests for run, tests in expected.items() if run not in set_aside}
        self.wait_until(
            lambda: (
                self.stored_runs() >= expected.keys()
                and self.comments().keys() == self.repo.pulls.keys()
                and [failed for _, failed, _ in self.unfinished_work()] == [True] * len(set_aside)
            )
        )
        jobs = self.deployment.product.export(self.repo.name)
        stored = {job["run"]: sum(row["kind"] == "test" for row in job["measurements"]) for job in jobs}
        assert len(stored) == len(jobs)
        assert {run: stored[run] for run in expected} == expected
        assert self.comments() == dict.fromkeys(self.repo.pulls, 1)
