from django.contrib import admin
from django.urls import path

from compilewatch.health import healthz

admin.autodiscover()

urlpatterns = [
    path("healthz", healthz),
    path("admin/", admin.site.urls),
]
