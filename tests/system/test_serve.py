import os
import signal
import socket
import sqlite3
from contextlib import closing

import pytest

from tests.support.processes import child, living
from tests.support.product import Product, free_port, wait_for


@pytest.fixture
def product(tmp_path):
    """On SQLite and the embedded queue, whatever the rest of the suite runs on."""
    return Product(tmp_path, COMPILEWATCH_WORKERS="1")


def sql(product, statement):
    with closing(sqlite3.connect(product.folder / "home" / "compilewatch.sqlite3", 60)) as database, database:
        return database.execute(statement).fetchall()


def wait_for_a_sweep(product):
    """Only a worker that beat has woken schedules the daily work."""
    sql(product, "DELETE FROM ingest_work WHERE kind = 'prune'")
    wait_for(lambda: sql(product, "SELECT 1 FROM ingest_work WHERE kind = 'prune'"), 120)


def test_it_is_alone_in_its_home_and_ctrl_c_leaves_nothing(product):
    with product.serve() as server:
        wait_for_a_sweep(product)
        assert "another `serve`" in product.run("serve", "--port", free_port(), status=2).stderr
        assert server.is_ready()
        os.killpg(server.process.pid, signal.SIGINT)
        assert server.process.wait(60) == 0
        wait_for(lambda: not living(server))
    assert server.log.read_text().splitlines() == [
        f"compilewatch is at {server.url}/ (Ctrl-C stops it)",
        "Private repositories and the admin need a login. Make the first with: python -m compilewatch createsuperuser",
    ]


def test_it_replaces_a_dead_worker_and_leaves_no_orphan_when_killed_itself(product):
    with product.serve() as server:
        wait_for_a_sweep(product)
        pool = set(child(server, "worker").children())
        assert pool
        child(server, "worker").kill()
        wait_for(lambda: not pool & set(living(server)))
        wait_for_a_sweep(product)
        server.process.kill()
        wait_for(lambda: not living(server))
        socket.create_server(("127.0.0.1", int(server.url.rpartition(":")[2]))).close()

        (product.folder / "home" / "queue" / "1_cut.compilewatch.msg").write_text('{"body": ')
        with product.serve() as again:
            wait_for_a_sweep(product)
            again.process.terminate()
            assert again.process.wait(60) == 0
            wait_for(lambda: not living(again))
    assert "Traceback" not in again.log.read_text()


def test_what_cannot_start_says_what_to_change(product):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in product.run("serve", "--port", taken.getsockname()[1], status=1).stderr
    assert "needs REDIS_URL" in product.run("serve", "--only", "worker", status=2).stderr


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("COMPILEWATCH_URL", "ci.example.com"),
        ("COMPILEWATCH_URL", "https://ci.example.com/ci"),
        ("COMPILEWATCH_ALLOWED_HOSTS", "ci.example.com:8000"),
        ("COMPILEWATCH_PROXIES", "yes"),
        ("COMPILEWATCH_WORKERS", "0"),
        ("DATABASE_URL", "mysql://user:hunter2@127.0.0.1/ci"),
        ("DATABASE_URL", "postgresql://user:hunter2@127.0.0.1"),
        ("DATABASE_URL", "postgresql://user:hunter2/#@127.0.0.1/ci"),
        ("REDIS_URL", "redis://:hunter2@127.0.0.1/first"),
        ("GITHUB_APP_ID", "12"),
        ("GITHUB_TOKEN", "Bearer hunter2"),
        ("GITHUB_TOKEN_FILE", "missing"),
    ],
)
def test_a_bad_setting_stops_the_start_and_is_named(product, github, name, value):
    product.env[name] = value
    said = product.run("serve", "--port", "0", status=2).stderr
    assert name in said
    assert "hunter2" not in said
