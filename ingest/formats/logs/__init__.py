"""Formats that are lines in a log."""
