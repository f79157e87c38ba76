from django.apps import AppConfig


class IngestConfig(AppConfig):
    name = "ingest"

    def ready(self) -> None:
        from django.conf import settings

        from ingest.github.discover.tracking import INSTALLATION, PAGE, PLAIN_PAGE, POLL, RUN
        from ingest.work import Kind, Queue, register

        register(Kind("arrange", "ingest.arrange.stage.arrange"))
        register(Kind("upload", "ingest.uploads.process"))
        register(
            Kind("github-schedule", "ingest.github.discover.tracking.poll_all", every_seconds=settings.POLL_SECONDS)
        )
        register(Kind(INSTALLATION, "ingest.github.discover.installations.read", Queue.GITHUB))
        register(Kind(POLL, "ingest.github.discover.polling.poll", Queue.GITHUB))
        register(Kind(PAGE, "ingest.github.discover.listing.read_page", Queue.GITHUB))
        register(Kind(PLAIN_PAGE, "ingest.github.discover.plain_list.read_further", Queue.GITHUB))
        register(Kind(RUN, "ingest.github.runs.workflow_run.read_run", Queue.GITHUB))
