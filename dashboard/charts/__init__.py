"""The pages' figures, built with plotly's graph objects. Only views import them: plotly is slow to load."""
