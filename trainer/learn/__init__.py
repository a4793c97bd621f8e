"""The learner, its networks and its runs."""
