from django.apps import AppConfig


class IngestConfig(AppConfig):
    name = "ingest"

    def ready(self) -> None:
        from ingest.work import Kind, register

        register(Kind("arrange", "ingest.arranging.arrange"))
        register(Kind("upload", "ingest.uploads.process"))
