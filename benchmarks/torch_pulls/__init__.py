"""Pull requests with known answers, on real torch. `record` runs them, and writes a history and its labels."""
