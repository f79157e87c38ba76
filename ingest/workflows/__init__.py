"""A workflow's file: which of its jobs and steps ours are, and patches to it. Nothing here imports Django."""
