"""A module or folder for each type of finding. `finding_types` lists them."""
