"""Archives, and the text in a file."""
