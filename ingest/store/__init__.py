"""The only way in and out of stored measurements."""

from ingest.store.blocks import drop_messages, each_columns, read_columns, thin_jobs
from ingest.store.commits import store_commits
from ingest.store.graphs import each_graph, read_graph, with_graphs
from ingest.store.jobs import in_batches, store_job, store_jobs
from ingest.store.names import load_catalogue
from ingest.store.sources import Origin

__all__ = [
    "Origin",
    "drop_messages",
    "each_columns",
    "each_graph",
    "in_batches",
    "load_catalogue",
    "read_columns",
    "read_graph",
    "store_commits",
    "store_job",
    "store_jobs",
    "thin_jobs",
    "with_graphs",
]
