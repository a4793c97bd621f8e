"""Keeping station on an intruding drone, at a stand-off distance."""
