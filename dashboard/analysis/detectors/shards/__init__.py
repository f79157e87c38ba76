"""Shards that keep a run waiting, and the plan that evens them out."""
