"""A plain `serve`, broken while work is flowing."""

import subprocess
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.support.processes import living
from tests.system.faults.deployments import OneMachine
from tests.system.faults.traffic import Traffic


def test_killing_all_of_serve(tmp_path, github):
    with OneMachine(tmp_path, github) as service:
        service.start()
        traffic = Traffic(service, github)
        with traffic.mid_work():
            service.web.kill()
            service.start()
        traffic.assert_nothing_lost_or_doubled()


@pytest.fixture
def full_disk(tmp_path):
    """A real, small disk for the home where mounting is allowed. Elsewhere, a limit on the size of files."""
    (home := tmp_path / "home").mkdir()

    @contextmanager
    def with_ballast(server):
        with suppress(OSError), (home / "ballast").open("wb", buffering=0) as ballast:
            while True:
                ballast.write(bytes(4096))
        yield
        (home / "ballast").unlink()

    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", home], capture_output=True).returncode:
        if not hasattr(psutil, "RLIMIT_FSIZE"):
            pytest.skip("this system can neither mount a disk nor limit another process")
        yield with_size_limit
        return
    yield with_ballast
    subprocess.run(["umount", "--lazy", home], check=True)


@contextmanager
def with_size_limit(server):
    def limit(size_bytes):
        for process in living(server):
            with suppress(psutil.NoSuchProcess):
                process.rlimit(psutil.RLIMIT_FSIZE, (size_bytes, psutil.RLIM_INFINITY))

    limit(256 * 1024)  # the database is past this, and the log is not
    yield
    limit(psutil.RLIM_INFINITY)


def test_a_full_disk(tmp_path, github, full_disk):
    with OneMachine(tmp_path, github) as service:
        service.start()
        traffic = Traffic(service, github)
        with traffic.mid_work() as resume, full_disk(service.web):
            traffic.wait_until(lambda: traffic.refused)
            resume()
            traffic.wait_until(lambda: "will be tried again" in service.web.log.read_text())
        traffic.assert_nothing_lost_or_doubled()
        assert service.query("PRAGMA integrity_check") == [("ok",)]
