from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        from dashboard.findings import scheduling
        from ingest.work import Kind, register

        scheduling.connect()
        register(Kind("prune", "dashboard.retention.prune", every_seconds=86_400))
        register(Kind("thin", "dashboard.retention.thin"))
