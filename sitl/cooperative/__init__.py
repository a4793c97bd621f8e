"""A lead and two wingmen against a more agile intruder, on a point mass. For simulation only."""
