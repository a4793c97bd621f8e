"""What each stage may take, at the 99th percentile."""

# The published latencies. Ours for the manoeuvre includes prediction, for which the publication allows 500 µs more.
PUBLISHED_US = {"control": 800.0, "maneuver": 1200.0}
BUDGETS_US = PUBLISHED_US | {"allocate": 1200.0, "tick": 2000.0}
