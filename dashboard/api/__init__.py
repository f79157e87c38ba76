"""`/api/v1/`. `urls` assembles it; each other module has one subject's routes and schemas."""
