"""The world: simulated fleets, the game, the MAVLink vehicle and evaluation."""
