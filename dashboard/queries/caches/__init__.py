"""The Caches page. Only jobs' totals and cache records are read, never their items."""
