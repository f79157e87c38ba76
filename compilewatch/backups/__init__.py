"""Everything stored, in one file that either database can write and read."""

from compilewatch.backups.restoring import restore
from compilewatch.backups.saving import save_to_path, save_to_stream

__all__ = ["restore", "save_to_path", "save_to_stream"]
