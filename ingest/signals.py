"""How ingest tells the dashboard of changes without importing it."""

from django.dispatch import Signal

# Arguments: repository. It has `Change` rows, and its streams and order of runs are settled.
arranged = Signal()

# Arguments: old, new. Sent inside the transaction, just before the stream `old` is deleted.
streams_merged = Signal()

# Arguments: repository, old, new. Sent inside the transaction that moves the runs from the branch `old` to `new`.
branch_renamed = Signal()

# Arguments: repository. Its merge queue may have a new commit. Sent inside a transaction.
merge_queued = Signal()

# Arguments: repository, pulls (GitHub's JSON, by number), changed (the numbers of those that are new or were updated).
# Sent inside the transaction that stores them.
pulls_stored = Signal()
