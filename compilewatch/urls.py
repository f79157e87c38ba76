from django.contrib import admin
from django.contrib.auth.views import LoginView, LogoutView
from django.urls import include, path

from compilewatch.health import healthz
from dashboard.admin.base import no_shortcut
from dashboard.views.accounts import ChangePassword
from dashboard.views.status import status
from ingest.github.discover import webhooks

admin.autodiscover()

urlpatterns = [
    path("healthz", healthz),
    path("accounts/login/", LoginView.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/password/", ChangePassword.as_view()),
    path("api/v1/", include("dashboard.api.urls")),
    path("status/", status, name="status"),
    path("webhooks/github/", webhooks.receive),
    path("admin/r/<path:target>", no_shortcut),
    path("admin/", admin.site.urls),
    path("", include("dashboard.urls")),
]
