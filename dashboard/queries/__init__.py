"""What each page shows, as plain values. The API serves the same."""
