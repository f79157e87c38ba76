"""From stored jobs to streams, with shards joined, renames followed and runs in order."""
