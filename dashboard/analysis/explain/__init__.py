"""Why something changed, and the words for it."""
