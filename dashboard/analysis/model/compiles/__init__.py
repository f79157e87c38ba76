"""A unit's compile beside the last time that it really compiled: a cache hit leaves no trace, and no memory figure."""
