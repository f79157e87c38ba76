"""What `serve` runs: the web server, a Celery worker and beat."""
