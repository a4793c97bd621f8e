"""The published study of the team game. Only the parts that train a baseline need PyTorch."""
