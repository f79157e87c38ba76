from django.apps import AppConfig


class IngestConfig(AppConfig):
    name = "ingest"

    def ready(self) -> None:
        from django.conf import settings

        from ingest.github.tracking import PAGE, POLL, RUN
        from ingest.work import Kind, register

        register(Kind("arrange", "ingest.arranging.arrange"))
        register(Kind("upload", "ingest.uploads.process"))
        register(Kind("github-schedule", "ingest.github.tracking.poll_all", every_seconds=settings.POLL_SECONDS))
        register(Kind(POLL, "ingest.github.polling.poll", remote=True, threaded=True))
        register(Kind(PAGE, "ingest.github.listing.read_page", remote=True, threaded=True))
        register(Kind(RUN, "ingest.github.runs.read_run", remote=True, threaded=True))
