"""A simulated aircraft as a MAVLink vehicle."""
