"""How often the analysis is right: on generated histories with known faults, and on outside series."""
