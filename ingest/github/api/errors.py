"""GitHub's lasting refusals. A fault that may pass is a `PassingError`, and a rate limit is `Postponed`."""

from ingest.errors import ServiceError
from ingest.work import PassingError


class CredentialsError(ServiceError):
    """The token or the App's key is missing, wrong or expired."""


class MissingPermissionError(ServiceError):
    """The credentials are good, but may not do this."""


class NotFoundError(ServiceError):
    """It does not exist, has expired, or is hidden from these credentials."""


class RejectedError(ServiceError):
    """GitHub understood the request and will not carry it out."""


# One request came to nothing, though others may succeed.
REFUSED = (MissingPermissionError, NotFoundError, RejectedError)
UNANSWERED = (*REFUSED, PassingError)
