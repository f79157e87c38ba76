"""What would make CI faster, whether or not anything got worse. docs/savings.md gives the rules."""
