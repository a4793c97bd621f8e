"""The score game of the pursuit strategies: its rules, starts and opponents."""
