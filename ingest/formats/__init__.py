"""A module a format, listed in `table`. Nothing here imports Django, numpy or pandas, so that `parse` starts quickly."""

from ingest.formats.job import JobReader, read_paths

__all__ = ["JobReader", "read_paths"]
