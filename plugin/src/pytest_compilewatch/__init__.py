"""Per-test compile figures for pytest. The modules here are private."""
