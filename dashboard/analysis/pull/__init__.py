"""One run against its baseline: what to expect, what moved, and where the seconds went."""
