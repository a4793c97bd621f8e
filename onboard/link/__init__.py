"""MAVLink 2: frames, signing, transports, and what the messages mean."""
