"""Flying a scenario, with a runtime process for each aircraft."""
