"""The Django admin. Importing a module registers its models."""

from django.contrib import admin

from dashboard.admin import accounts, installations, pins, records, repositories, streams, tokens, work  # noqa: F401

admin.site.site_header = admin.site.site_title = "compilewatch admin"
