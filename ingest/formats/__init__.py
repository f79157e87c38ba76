"""A module a format, listed in `registry`. None imports Django, numpy or pandas, so `parse` starts quickly."""

from ingest.formats.job import JobReader, read_paths

__all__ = ["JobReader", "read_paths"]
