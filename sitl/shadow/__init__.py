"""The world of the shadow task: intruders, wind, tracks and the score."""
