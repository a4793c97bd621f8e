"""Classical laws and the mapping from decisions to commands."""
