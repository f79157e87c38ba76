"""Baselines that admins pin: setting, lifting and warning."""
