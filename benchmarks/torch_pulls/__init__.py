"""Pull requests with known answers, on real torch."""
