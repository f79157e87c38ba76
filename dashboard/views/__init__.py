"""One module a page: each reads the request, asks `dashboard.queries`, and renders."""
