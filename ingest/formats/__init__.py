"""A module a format. Nothing here imports Django, numpy or pandas, so that `parse` starts quickly."""
