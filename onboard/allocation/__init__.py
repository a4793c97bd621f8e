"""Which vehicle follows which track."""

from onboard.allocation.greedy import allocate

__all__ = ["allocate"]
