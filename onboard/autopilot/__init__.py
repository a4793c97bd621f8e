"""A real autopilot, which keeps its own inner loops and failsafes. Only ArduPlane is supported."""
