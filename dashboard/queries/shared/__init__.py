"""What several pages read alike. Nothing here imports a page's module."""
