"""The two ways to run the service, as real processes that a test may break."""

import re
import secrets
import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

import psycopg
import requests
import yaml

from tests.support.paths import ROOT
from tests.support.processes import living
from tests.support.product import Product, wait_for

WEBHOOK_SECRET = "webhook-secret"
QUICK = {
    "COMPILEWATCH_LEASE_SECONDS": "6",
    "COMPILEWATCH_POLL_SECONDS": "5",
    "COMPILEWATCH_WORKERS": "1",
    "GITHUB_WEBHOOK_SECRET": WEBHOOK_SECRET,
}


class Deployment(ExitStack):
    """`product` runs commands against it, `web` answers requests, and `servers` holds each `serve` by name."""

    def __init__(self, product):
        super().__init__()
        self.product, self.servers = product, {}

    @property
    def web(self):
        return self.servers["web"]

    def holder_of(self, kind):
        """The process that has claimed work of this kind."""
        owners = wait_for(lambda: self.query(f"SELECT owner FROM ingest_work WHERE kind = '{kind}' AND owner <> ''"))
        ours = {process.pid: process for server in self.servers.values() for process in living(server)}
        return ours[int(owners[0][0].split()[-2])]

    def logs(self):
        return "\n".join(f"--- {name}\n{server.log.read_text()[-4000:]}" for name, server in self.servers.items())

    def status_page(self):
        """As a new superuser sees it."""
        name, password = f"admin-{secrets.token_hex(4)}", secrets.token_hex(16)
        self.product.env["DJANGO_SUPERUSER_PASSWORD"] = password
        self.product.run("createsuperuser", "--noinput", "--username", name, "--email", "admin@example.com")
        with requests.Session() as browser:
            login = f"{self.web.url}/accounts/login/"
            token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(login).text)[1]
            form = {"username": name, "password": password, "csrfmiddlewaretoken": token, "next": "/status/"}
            return browser.post(login, form).text


class OneMachine(Deployment):
    """A plain `serve`, on SQLite and the embedded queue."""

    def __init__(self, folder, github):
        super().__init__(Product(folder, **QUICK | github.env | {"COMPILEWATCH_WORKERS": "2"}))

    def start(self):
        self.servers["web"] = self.enter_context(self.product.serve())

    def query(self, statement):
        with closing(sqlite3.connect(self.product.folder / "home" / "compilewatch.sqlite3", 60)) as database:
            return database.execute(statement).fetchall()


class Composed(Deployment):
    """The commands of compose.yaml with two workers, each in a home of its own, so that no disk is shared."""

    def __init__(self, folder, github, postgres, redis):
        self.postgres, self.redis, self._folder = postgres, redis, folder
        self._services = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
        self._values = {
            "COMPILEWATCH_SECRET_KEY": secrets.token_hex(32),
            "DATABASE_URL": postgres.new_database(),
            "REDIS_URL": redis.url,
        }
        self._dot_env = QUICK | github.env
        super().__init__(Product(folder / "commands", **self._dot_env | self._values))

    def start(self, *names, options=()):
        """All at once, as compose does: they race to migrate the database."""
        for name in names or ("worker-1", "worker-2", "beat", "web"):
            service = self._services[name.partition("-")[0]]
            product = Product(self._folder / name, **self._dot_env)
            product.env |= {setting: self._values[setting] for setting in service["environment"]}
            if name.startswith("worker"):
                product.env["PYTHONPATH"] = f"{Path(__file__).parent / 'crashing_reader'}:{ROOT}"
            command, *arguments = (word.replace("0.0.0.0", "127.0.0.1") for word in service["command"])
            assert command == "serve"
            self.servers[name] = self.enter_context(product.serve(*arguments, *options))

    def query(self, statement):
        with psycopg.connect(self._values["DATABASE_URL"]) as database:
            return database.execute(statement).fetchall()
