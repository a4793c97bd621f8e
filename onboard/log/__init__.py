"""The tlog and the MCAP log of a flight."""
