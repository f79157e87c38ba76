from django.urls import include, path, re_path

from dashboard.views import assets

# Every view here must be a `repository_view`; a test walks the list as a stranger.
repository_pages = []

urlpatterns = [
    path("static/plotly.min.js", assets.plotly_js, name="plotly"),
    re_path(r"^r/(?P<repo>[\w.-]+/[\w.-]+)/", include(repository_pages)),
]
