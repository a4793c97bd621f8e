"""The pursuit–evasion game: scenarios, rules and opponents."""
