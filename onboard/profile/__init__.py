"""Timing the real loop against its budgets."""
