"""Commands that need no database, and run before Django loads."""
