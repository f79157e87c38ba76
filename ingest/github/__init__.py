"""Sync from GitHub. PyGithub is slow to import, so only `client` and the handlers that use it load it."""

from ingest.github.discover.tracking import track

__all__ = ["track"]
