"""A scenario's visitor on its route."""

import cmath
import math

from onboard.core.geometry import GRAVITY
from sitl.scenarios.visitors import Visitor

_BANK_RAD, _PUSH_MPS2, _LAG_S = math.radians(22), 2.0, 1.0
_ARRIVED_M, _CREEP_MPS = 5.0, 1.0


class Route:
    """Level vectors are complex: north, and east as the imaginary part."""

    def __init__(self, visitor: Visitor, wind: complex) -> None:
        self._wind = wind
        self._visitor, (first, *self._ahead) = visitor, visitor.route
        self._place, self._altitude_m = complex(first.north_m, first.east_m), first.altitude_m
        self._velocity, self._climb_mps, self._turn_rps = (
            cmath.rect(visitor.speed_mps, cmath.phase(self._line())),
            0.0,
            0.0,
        )
        self._hovered_s = 0.0

    def step(self, dt: float) -> list[float] | None:
        """Its position and velocity after `dt`, or None once it has ended."""
        if not self._ahead:
            return None
        waypoint, line, speed_mps = self._ahead[0], self._line(), self._visitor.speed_mps
        if self._visitor.kind == "fixed_wing":
            fastest_rps, error_rad = GRAVITY * math.tan(_BANK_RAD) / speed_mps, cmath.phase(line / self._velocity)
            self._turn_rps += dt / _LAG_S * (min(max(0.3 * error_rad, -fastest_rps), fastest_rps) - self._turn_rps)
            course = cmath.rect(1.0, cmath.phase(self._velocity) + dt * self._turn_rps)
            wind = self._wind / course  # along and across; a gale does not quite stop it
            self._velocity = course * max(wind.real + math.sqrt(max(speed_mps**2 - wind.imag**2, 0.0)), _CREEP_MPS)
            # Any nearer and it might circle the waypoint for ever.
            arrived = abs(line) < max(
                2.2 * (speed_mps + abs(self._wind)) / fastest_rps * abs(math.sin(error_rad / 2)), 2 * speed_mps
            )
        else:
            wanted_mps = min(speed_mps, math.sqrt(_PUSH_MPS2 * abs(line)), 0.3 * abs(line) / _LAG_S)
            push = (cmath.rect(wanted_mps, cmath.phase(line)) - self._velocity) / _LAG_S
            self._velocity += dt * push * _PUSH_MPS2 / max(abs(push), _PUSH_MPS2)
            self._hovered_s += dt * (abs(line) < _ARRIVED_M)
            arrived = self._hovered_s > waypoint.hover_s
        climb_mps = (waypoint.altitude_m - self._altitude_m) / max(abs(line) / speed_mps, 10 * _LAG_S)
        self._climb_mps += dt / _LAG_S * (climb_mps - self._climb_mps)
        self._place, self._altitude_m = self._place + dt * self._velocity, self._altitude_m + dt * self._climb_mps
        if arrived:
            self._ahead, self._hovered_s = self._ahead[1:], 0.0
        place, velocity = self._place, self._velocity
        return [place.real, place.imag, -self._altitude_m, velocity.real, velocity.imag, -self._climb_mps]

    def _line(self) -> complex:
        return complex(self._ahead[0].north_m, self._ahead[0].east_m) - self._place
