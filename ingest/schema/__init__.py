"""What a job measured, as plain values, arrays and JSON. No Django."""
