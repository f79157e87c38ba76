"""Finding what there is to read: listing, polling and webhooks."""
