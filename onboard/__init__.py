"""What flies: the pilot, its MAVLink link and the loop that runs them."""
