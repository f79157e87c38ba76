from argparse import ArgumentParser
from contextlib import ExitStack, suppress
from typing import Any

from django.conf import settings
from django.db import Error, connections

from compilewatch import config
from compilewatch.management.base import DatabaseCommand
from compilewatch.serving import processes, startup
from compilewatch.web import hosts
from ingest.errors import InputError
from ingest.queues import Queue
from ingest.schema.records import as_repository_name
from ingest.work.leases import release_stopped


class Command(DatabaseCommand):
    help = "Runs the web server, a Celery worker and the scheduler until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("repos", nargs="*", metavar="OWNER/REPO", help="GitHub repositories to track and sync")
        parser.add_argument("--demo", action="store_true", help="add five simulated repositories")
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--only", choices=processes.ROLES, help="run one of the three; needs REDIS_URL")
        parser.add_argument(
            "--queue",
            action="append",
            choices=[queue.value for queue in Queue],
            help="have the worker take only this queue's work; may be repeated; needs REDIS_URL",
        )

    def handle(self, *args: Any, repos: list[str], host: str, port: int, only: str | None, **options: Any) -> None:
        if (only or options["queue"]) and not settings.REDIS_URL:
            option = "--only" if only else "--queue"
            raise InputError(f"{option} needs REDIS_URL: the embedded queue serves a single `serve`.")
        worker = processes.worker([Queue(name) for name in options["queue"] or Queue])
        names = [as_repository_name(name) for name in repos]
        config.check_github_credentials()
        self.check()
        with ExitStack() as held:
            if not settings.REDIS_URL:
                held.enter_context(startup.claim_embedded_queue())
            listener = held.enter_context(startup.listen(host, port)) if only in (None, "web") else None
            self._add_repositories(names, demo=options["demo"])
            children = [child for child in (worker, processes.beat()) if only in (None, child.role)]
            if listener:
                hosts.allow_in_children(host, listener.getsockname()[0])
                children.insert(0, processes.web(listener))
                self._announce(startup.local_address(listener))
            connections.close_all()
            processes.supervise(children, self.note)
            with suppress(Error):  # the leases lapse in any case
                release_stopped()

    def _add_repositories(self, names: list[str], *, demo: bool) -> None:
        if demo:
            from compilewatch.demo import load_demo

            self.note("Simulating the demo's repositories…")
            load_demo()
        if names:
            from ingest.github import track

            for name in names:
                track(name)

    def _announce(self, address: str) -> None:
        self.stdout.write(f"compilewatch is at {settings.PUBLIC_URL or address}/ (Ctrl-C stops it)")
        self.stdout.flush()
        if advice := startup.login_advice():
            self.note(advice)
