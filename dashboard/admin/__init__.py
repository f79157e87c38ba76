"""The Django admin. Importing a module registers its models."""

from dashboard.admin import accounts, pins, records, repositories, streams, tokens, work  # noqa: F401
