"""What analysis reads and returns, and the facts that follow from the records alone."""
