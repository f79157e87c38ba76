"""Requests, credentials and quota."""
