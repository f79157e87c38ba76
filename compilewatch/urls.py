from django.contrib import admin
from django.contrib.auth.views import LogoutView
from django.urls import include, path

from compilewatch.health import healthz
from compilewatch.web import github_login
from dashboard.admin import writers
from dashboard.admin.base import no_shortcut
from dashboard.views import github_app
from dashboard.views.accounts import ChangePassword, LogIn
from dashboard.views.status import status
from ingest.github.discover import webhooks

admin.autodiscover()

urlpatterns = [
    path("healthz", healthz),
    path("accounts/login/", LogIn.as_view(), name="login"),
    path("accounts/logout/", LogoutView.as_view(), name="logout"),
    path("accounts/password/", ChangePassword.as_view()),
    path("accounts/github/", github_login.start),
    path("accounts/github/callback/", github_login.finish),
    path("github/", github_app.page),
    path("github/created/", github_app.created),
    path("github/installed/", github_app.installed),
    path("github/comment/", github_app.comment),
    path("api/v1/", include("dashboard.api.urls")),
    path("status/", status, name="status"),
    path("webhooks/github/", webhooks.receive),
    path("admin/r/<path:target>", no_shortcut),
    path("admin/writers/", writers.site.urls),
    path("admin/", admin.site.urls),
    path("", include("dashboard.urls")),
]
