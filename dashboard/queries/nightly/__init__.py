"""The Nightly page: which nights to show, and their models."""
