"""New graph breaks and recompiles."""
