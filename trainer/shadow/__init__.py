"""Learning to shadow: the cost of a flight, and its gradient along the flight."""
