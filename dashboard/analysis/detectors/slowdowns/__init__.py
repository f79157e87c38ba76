"""Regressions and improvements on a branch."""
