"""Wiring: settings, routes, Celery and the command line."""
