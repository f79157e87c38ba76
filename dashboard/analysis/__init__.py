"""Statistics over plain arrays. Nothing here imports Django."""
