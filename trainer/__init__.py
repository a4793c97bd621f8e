"""PyTorch: environments, networks and learners."""
