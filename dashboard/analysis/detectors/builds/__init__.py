"""Units that hold up a parallel build, and files that were split."""
