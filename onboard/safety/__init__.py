"""The monitor that stands between every policy and the surfaces."""
