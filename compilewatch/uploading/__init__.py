"""`compilewatch upload`: what a CI knows of its job, and sending that to a server. No Django."""
