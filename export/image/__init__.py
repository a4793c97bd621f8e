"""From a shadow bundle to a companion computer. Nothing here needs PyTorch or the simulator."""
