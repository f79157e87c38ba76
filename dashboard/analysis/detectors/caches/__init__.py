"""Caches that were lost, bypassed or never helped, and why."""
