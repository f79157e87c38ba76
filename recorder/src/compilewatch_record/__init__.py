"""Records the work of every compile in a build. It uses the standard library alone."""

MARK = "compilewatch_record"  # the first key of a record, which holds its version
VERSION = 1
BLOCK_PREFIX = "compilewatch-record:"
