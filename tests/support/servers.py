"""A throwaway PostgreSQL and Redis on loopback ports.

`python -m tests.support.servers COMMAND...` runs a command with TEST_DATABASE_URL and TEST_REDIS_URL naming them.
"""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psycopg
import redis

from tests.support.product import free_port, wait_for


class MissingProgramError(Exception):
    pass


def _postgres_programs():
    """On PATH, or where Debian, Red Hat and Homebrew keep PostgreSQL's server programs."""
    patterns = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin", "opt/homebrew/opt/postgresql*/bin")
    folders = [folder for pattern in patterns for folder in sorted(Path("/").glob(pattern), reverse=True)]
    path = os.pathsep.join([*os.get_exec_path(), *map(str, folders)])
    if found := shutil.which("initdb", path=path):
        return Path(found).resolve().parent
    raise MissingProgramError("PostgreSQL is not installed")


class _Server:
    """As a context manager, it is started, and afterwards stopped and removed with its data."""

    crash_signal = signal.SIGKILL

    def __init__(self):
        self.port = free_port()
        self.process = None
        self.account = {}

    def __enter__(self):
        # Not under pytest's folder, which another account may not enter.
        self.folder = Path(tempfile.mkdtemp(prefix=f"compilewatch-{type(self).__name__.lower()}-"))
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def prepare(self):
        pass

    def start(self):
        log = self.folder / "server.log"
        with log.open("a") as output:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output, **self.account
            )

        def is_ready():
            assert self.process.poll() is None, log.read_text()
            with suppress(psycopg.OperationalError, redis.RedisError):
                return self.answers()

        wait_for(is_ready, 120)

    def stop(self):
        """As a crash would: connections are cut, and nothing more is saved."""
        if self.process:
            self.process.send_signal(self.crash_signal)
            self.process.wait()

    def restart(self):
        self.stop()
        self.start()


class Postgres(_Server):
    crash_signal = signal.SIGQUIT  # "immediate": unlike SIGKILL it takes the server's children along

    def __init__(self):
        super().__init__()
        self.programs = _postgres_programs()
        self.password = secrets.token_hex(12)
        self.url = self.url_of("postgres")

    def url_of(self, database):
        return f"postgresql://postgres:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        """The address of an empty one."""
        name = f"test_{secrets.token_hex(6)}"
        with psycopg.connect(self.url, autocommit=True) as admin:
            admin.execute(f"CREATE DATABASE {name}")
        return self.url_of(name)

    def prepare(self):
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # PostgreSQL does not run as root
            nobody = pwd.getpwnam("nobody")
            self.account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            for path in (self.folder, self.folder / "password"):
                os.chown(path, nobody.pw_uid, nobody.pw_gid)
        options = ["--username=postgres", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--locale=C"]
        command = [self.programs / "initdb", *options, "--no-sync", "data"]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, **self.account)
        assert done.returncode == 0, done.stderr

    def command(self):
        # Without fsync, commits still survive a crash of the server, though not one of the machine.
        options = ["--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--fsync=off"]
        return [self.programs / "postgres", "-D", "data", "-p", str(self.port), *options]

    def answers(self):
        with psycopg.connect(self.url, connect_timeout=5):
            return True


class Redis(_Server):
    def __init__(self):
        super().__init__()
        self.program = shutil.which("redis-server") or shutil.which("valkey-server")
        if not self.program:
            raise MissingProgramError("redis-server is not installed")
        self.url = f"redis://127.0.0.1:{self.port}"

    def command(self):
        return [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]

    def answers(self):
        with redis.from_url(self.url) as client:
            return client.ping()

    def flush(self):
        with redis.from_url(self.url) as client:
            client.flushall()


def main(command):
    if not command:
        sys.exit("usage: python -m tests.support.servers COMMAND...")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that the servers are stopped
    try:
        with Postgres() as postgres, Redis() as queue:
            addresses = {"TEST_DATABASE_URL": postgres.url, "TEST_REDIS_URL": queue.url}
            return subprocess.run(command, env=os.environ | addresses).returncode
    except MissingProgramError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
