from django.apps import AppConfig


class DashboardConfig(AppConfig):
    name = "dashboard"

    def ready(self) -> None:
        from dashboard import alerts, audience, bot
        from dashboard.findings import scheduling
        from dashboard.savings import scheduling as savings
        from ingest.work import Kind, register

        scheduling.connect()
        savings.connect()
        bot.connect()
        alerts.connect()
        audience.connect()
        register(Kind("expire-pins", "dashboard.pins.setting.expire", every_seconds=60))
        register(Kind("prune", "dashboard.retention.prune", every_seconds=86_400))
        register(Kind("thin", "dashboard.retention.thin"))
