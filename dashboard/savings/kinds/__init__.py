"""A module for each kind of saving. `dashboard.savings.table` lists them."""
