"""Reading one run: its jobs, logs and artifacts."""
