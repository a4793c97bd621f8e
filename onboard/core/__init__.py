"""What every onboard layer shares: array layouts, geometry, airframes, settings and errors."""
