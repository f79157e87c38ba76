"""Items that began to fail, and flaky ones."""
