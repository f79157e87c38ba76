"""Plotly figures as plain dicts, which cost far less to build than plotly's validated objects."""
