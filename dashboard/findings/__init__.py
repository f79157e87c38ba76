"""Runs the analysis on stored data, and keeps its results."""
