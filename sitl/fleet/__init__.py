"""Batches of simulated aircraft."""
