"""Batched training environments, and their Gymnasium and PettingZoo faces."""
