"""What each stage may take, at the 99th percentile."""

from collections.abc import Mapping

from onboard.runtime.counters import Histogram

# The published latencies. Our manoeuvre stage includes prediction, for which the publication allows 500 µs more.
PUBLISHED_US = {"control": 800.0, "maneuver": 1200.0}
# Allocation takes the manoeuvre's place in a tick, and a whole tick holds one of the two and control.
BUDGETS_US = PUBLISHED_US | {"allocate": PUBLISHED_US["maneuver"], "tick": sum(PUBLISHED_US.values())}


def missed(stages: Mapping[str, Histogram], budgets_us: Mapping[str, float]) -> list[str]:
    return [stage for stage, budget_us in budgets_us.items() if stages[stage].percentile_us(0.99) > budget_us]
