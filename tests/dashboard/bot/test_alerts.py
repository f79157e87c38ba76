import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from dashboard.findings.scheduling import reanalyse
from dashboard.models import Finding, Preferences
from ingest.schema.records import as_job_record
from ingest.store import Origin, store_job
from ingest.work import Priority, enqueue, finish
from tests.dashboard.bot.scenes import BASE, COMMITS, main_history
from tests.support.builders import TESTS, job, load, pull_job

ODD = "test_<!channel>[```@everyone <https://evil.example|click> &]"
USUAL, SLOWER = TESTS | {ODD: 30.0}, TESTS | {ODD: 90.0}


class Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        text = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"]
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        self.server.taken += [text] * (status == 200)
        self.send_response(status)
        self.end_headers()

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hook(db):
    with HTTPServer(("127.0.0.1", 0), Hook) as server:
        server.taken, server.statuses, server.repository = [], [], load(main_history(USUAL))
        Preferences.objects.create(
            repository=server.repository, alert_url=f"http://127.0.0.1:{server.server_port}/s3cret"
        )
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def arrive(repository, records, *, live=True):
    for record in records:
        store_job(repository, as_job_record(record), Origin.WHOLE, live=live)
        finish(repository.work.all())


def slower_runs(**more):
    return [job(index, SLOWER, **more) for index in range(COMMITS, COMMITS + 5)]


def test_a_new_finding_is_sent_once_and_its_names_stay_text(hook, settings):
    settings.PUBLIC_URL = "https://ci.example"
    arrive(hook.repository, slower_runs())
    finding = Finding.objects.get()
    reanalyse(hook.repository)
    enqueue("alert", str(finding.pk), hook.repository, Priority.PUBLISH)
    finish(hook.repository.work.all())
    [text] = hook.taken
    said, link = text.rsplit("\n", 1)
    assert said.startswith("*Slower* in `acme/app`, `test` at ")
    assert "test_&lt;!channel&gt;" in said
    assert ("<" in said, "@everyone" in said, said.count("```")) == (False, False, 2)
    assert link == f"<https://ci.example/r/acme/app/findings/{finding.pk}/|See the evidence>"


def test_one_event_in_several_jobs_is_sent_once(hook):
    load(main_history(USUAL, name="gcc") + main_history(USUAL, name="late"))
    for record in slower_runs() + slower_runs(name="gcc"):
        store_job(hook.repository, as_job_record(record), Origin.WHOLE)
    finish(hook.repository.work.all())
    arrive(hook.repository, slower_runs(name="late"))
    [text] = hook.taken
    assert (Finding.objects.count(), "`test`" in text, "`gcc`" in text) == (3, True, True)


def test_a_backfill_a_pull_request_and_another_branch_send_nothing(hook):
    other = [job(index, SLOWER if index > 109 else USUAL, branch="release") for index in range(100, 115)]
    arrive(hook.repository, other[:10], live=False)
    arrive(hook.repository, [*other[10:], pull_job(1, BASE, SLOWER)])
    arrive(hook.repository, slower_runs(), live=False)
    assert set(Finding.objects.values_list("branch", "pull")) == {("main", None), ("release", None), ("", 1)}
    assert hook.taken == []


def test_a_passing_fault_is_tried_again(hook):
    hook.statuses = [503]
    arrive(hook.repository, slower_runs())
    assert len(hook.taken) == 1


@pytest.mark.parametrize("status", [302, 404])
def test_a_refusal_is_set_aside_without_the_secret_address(hook, status):
    hook.statuses = [status]
    arrive(hook.repository, slower_runs())
    work = hook.repository.work.get(failed=True)
    assert (str(status) in work.error, "s3cret" in work.error) == (True, False)
    assert Finding.objects.get().notified_at is None
