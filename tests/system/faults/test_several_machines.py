"""The services of compose.yaml, broken while work is flowing. Each test leaves them running for the next."""

from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from ingest.work.threads import BACKFILL_THREADS, THREADS
from tests.system.faults.deployments import Composed
from tests.system.faults.traffic import Traffic

WORKERS = ("worker-1", "worker-2")


@pytest.fixture(scope="module")
def service(tmp_path_factory, github, postgres, redis_server):
    with Composed(tmp_path_factory.mktemp("composed"), github, postgres, redis_server) as service:
        service.start()
        yield service


@pytest.fixture
def traffic(service, github):
    github.clear_faults()
    yield Traffic(service, github)
    # Or every later test would pay for polling this one's repository.
    service.query("UPDATE ingest_repository SET tracked = false RETURNING id")


def test_idle_workers_are_seen(service, traffic):
    traffic.wait_until(lambda: len(service.query("SELECT name FROM ingest_worker")) >= len(WORKERS))


def test_killing_the_processes_that_hold_the_work(service, traffic):
    with traffic.mid_work():
        for process in {service.holder_of("publish"), service.holder_of("github-run")}:
            process.kill()
    traffic.assert_nothing_lost_or_doubled()


def test_killing_every_worker(service, traffic):
    with traffic.mid_work():
        for name in WORKERS:
            service.servers[name].kill()
        service.start(*WORKERS)
    traffic.assert_nothing_lost_or_doubled()


def test_stopping_the_workers_frees_their_work_without_blaming_it(service, traffic):
    with traffic.mid_work():
        stopped = [service.servers[name] for name in WORKERS]
        logged = [len(server.log.read_text()) for server in stopped]
        for server in stopped:
            server.process.terminate()
        statuses = [server.process.wait(60) for server in stopped]
        held = service.query("SELECT kind, owner, deaths FROM ingest_work WHERE owner <> '' OR deaths > 0")
        service.start(*WORKERS)
    assert (statuses, held) == ([0, 0], [])
    for server, start in zip(stopped, logged, strict=True):
        assert "Traceback" not in server.log.read_text()[start:]
    traffic.assert_nothing_lost_or_doubled()


def test_flushing_redis_and_then_stopping_it_for_a_while(service, traffic):
    with traffic.mid_work():
        service.redis.flush()
        service.redis.stop()
        assert traffic.upload()
        traffic.add_run(pull=True)
        service.redis.start()
    traffic.assert_nothing_lost_or_doubled()

    traffic.add_run(deliver=False)  # only beat can set this going
    traffic.assert_nothing_lost_or_doubled()


def test_restarting_postgresql(service, traffic):
    with traffic.mid_work() as resume:
        service.postgres.stop()
        try:
            resume()
            assert not traffic.upload()
            assert service.web.get("/healthz").status_code == 503
            traffic.add_run(pull=True)
        finally:
            service.postgres.start()
    traffic.assert_nothing_lost_or_doubled()


@contextmanager
def frozen(service, traffic, process):
    """Between transactions: a lock that it held would stop the other worker too."""

    def freeze():
        process.resume()
        process.suspend()
        traffic.wait_until(lambda: process.status() == psutil.STATUS_STOPPED)
        others = "datname = current_database() AND pid <> pg_backend_pid() AND backend_type = 'client backend'"
        return not service.query(f"SELECT 1 FROM pg_stat_activity WHERE {others} AND xact_start IS NOT NULL")

    try:
        traffic.wait_until(freeze)
        yield
    finally:
        with suppress(psutil.NoSuchProcess):
            process.resume()


def test_two_workers_taking_one_run(service, github, traffic):
    with github.holding("GET .*/artifacts/\\d+/zip") as download:
        run = traffic.add_run(pull=True)
        traffic.wait_until(lambda: download.held)
        with frozen(service, traffic, service.holder_of("github-run")):
            traffic.wait_until(lambda: run.id in traffic.stored_runs())
            blobs_read = sum("/blob/" in request.path for request in github.requests)
    traffic.wait_until(lambda: sum("/blob/" in request.path for request in github.requests) > blobs_read)
    traffic.add_run()
    traffic.assert_nothing_lost_or_doubled()


def test_two_workers_writing_one_comment(service, github, traffic):
    with github.holding("GET .*/comments") as empty_listing:
        traffic.add_run(pull=True)
        traffic.wait_until(lambda: empty_listing.held)
        with frozen(service, traffic, service.holder_of("publish")):
            traffic.wait_until(traffic.comments)
    traffic.wait_until(lambda: any(request.method == "DELETE" for request in github.requests))
    traffic.assert_nothing_lost_or_doubled()


def test_github_failing_in_every_way(github, traffic):
    start = len(github.requests)
    github.fail("/jobs$", 502, times=4)
    github.fail("/artifacts$", 500)
    github.secondary_limit("/logs$", 403)
    github.secondary_limit("/zip$", 429)
    github.cut("/blob/", times=4)
    github.cut("GET .*/comments")
    github.fail("POST .*/comments", 503, applied=True)
    github.cut("POST .*/comments")
    with traffic.uploading():
        for pull in (False, True, True):
            traffic.add_run(pull=pull)
    traffic.assert_nothing_lost_or_doubled()
    assert {request.status for request in github.requests[start:]} >= {403, 429, 500, 502, 503}


def test_an_input_that_crashes_its_reader_each_time(service, traffic):
    poisoned = [traffic.upload("poison.xml"), traffic.add_run(artifact="poison").id]
    with traffic.uploading():
        traffic.add_run(pull=True)
    traffic.assert_nothing_lost_or_doubled(set_aside=poisoned)
    page = service.status_page()
    assert page.count("The process died 4 times") == 2
    assert traffic.repo.name in page


def test_a_large_backfill_holds_up_no_comment_and_no_other_repository(service, github, traffic):
    other, long_ago = Traffic(service, github), datetime.now(UTC) - timedelta(days=50)
    count = 2 * len(WORKERS) * THREADS
    old = [traffic.add_run(deliver=False, branch="old", at=long_ago + timedelta(hours=n)) for n in range(count)]
    with github.holding(f"/runs/({'|'.join(str(run.id) for run in old)})/", times=10 * count) as backfill:
        traffic.python(f"from ingest.github import track; track({traffic.repo.name!r}, days=60)")
        traffic.wait_until(lambda: len(backfill.held) >= len(WORKERS) * BACKFILL_THREADS)
        traffic.add_run(pull=True)
        other.add_run()
        other.upload()
        traffic.wait_until(traffic.comments)
        other.assert_nothing_lost_or_doubled()
        assert not traffic.stored_runs() & {run.id for run in old}
    traffic.assert_nothing_lost_or_doubled()


def test_workers_for_one_queue_each(service, traffic):
    with traffic.mid_work():
        for name in WORKERS:
            service.servers[name].kill()
        service.start("worker-1", options=["--queue", "github"])
        service.start("worker-2", options=["--queue", "analysis", "--queue", "publishing"])
    traffic.assert_nothing_lost_or_doubled()
    queues = service.query("SELECT queues FROM ingest_worker WHERE queues <> 'analysis, github, publishing'")
    assert sorted(queues) == [("analysis, publishing",), ("github",)]
