"""Formats that fill a file."""
