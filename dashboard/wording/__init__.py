"""The one place that turns what the analysis found into sentences. All of it is plain text. No Django."""
