"""What one decision of a shadow flight costs."""

from onboard.core.airframe import Record
from onboard.core.geometry import Vector, minus
from onboard.core.jit import kernel
from onboard.shadow.laws import demand_limits
from sitl.shadow.score import ON_STATION_M

_ROUGHNESS = 0.1
# A failure has no gradient, so its cost begins this share of the minimum separation early, and is this much at it.
_MARGIN, _AT_THE_LIMIT = 0.8, 100.0


@kernel
def station_cost(error_m: float, spare_m: float, weight: float, airframe: Record) -> float:
    """The squared error, eased far out; and nearness to a loss of separation, which `weight` never lessens."""
    error, nearness = error_m / ON_STATION_M, max(1.0 - spare_m / (_MARGIN * airframe.min_separation_m), 0.0)
    return float(weight * 2.0 * error**2 / (1.0 + error / 4) + _AT_THE_LIMIT * nearness**2)


@kernel
def roughness_cost(before: Vector, demand: Vector, airframe: Record) -> float:
    (turn, climb, speed), (turn_rps, climb_mps) = minus(demand, before), demand_limits(airframe)
    speeds_mps = airframe.fast_mps - airframe.slow_mps
    return float(
        _ROUGHNESS * ((turn / turn_rps) ** 2 + (climb / (2 * climb_mps)) ** 2 + (speed / (2 * speeds_mps)) ** 2)
    )
