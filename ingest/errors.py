"""Failures that a user can act on. Each message names the cause, and is safe to show."""


class InputError(Exception):
    """A file, argument or record is unusable. Trying again will not help."""


class LimitError(InputError):
    """An input is past one of the limits in `ingest.limits`."""


class ServiceError(Exception):
    """GitHub or another service refused or failed."""
