"""The Django admin. Importing a module registers its models."""
