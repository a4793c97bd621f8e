"""Measuring how a controller answers commands."""

import numpy as np

from onboard.core.layout import ALTITUDE, HEADING
from onboard.pilot.policies import Controller
from onboard.shadow.settings import Response
from sitl.airframes import RATE_HZ, Aircraft
from sitl.fleet.jsbsim_fleet import Fleet
from sitl.game.orders import cruise_state, holding

_SECONDS, _DECISION_TICKS = 10, RATE_HZ // 5
_HEADING_STEPS, _ALTITUDE_STEPS = 0.4, 0.05  # about what following takes
_LEAST_PER_S = 0.05  # so that a controller that hardly answers still gives a response


def measure_response(aircraft: Aircraft, controller: Controller) -> Response:
    commands = aircraft.airframe.commands
    return Response(
        _rate_per_error(aircraft, controller, HEADING, _HEADING_STEPS * commands.heading_step_rad),
        _rate_per_error(aircraft, controller, ALTITUDE, _ALTITUDE_STEPS * commands.altitude_step_m),
    )


def _rate_per_error(aircraft: Aircraft, controller: Controller, axis: int, error: float) -> float:
    """Fly a command that stays `error` ahead on one axis, and take the rate over the second half of the flight."""
    fleet, rows, flown = Fleet(aircraft.jsbsim, 1), np.arange(1), []
    fleet.reset(0, cruise_state(aircraft, 0.0))
    surfaces, command = fleet.cruise_surfaces(), holding(fleet.state)
    for tick in range(_SECONDS * RATE_HZ):
        flown.append(holding(fleet.state)[0, axis])
        if tick % _DECISION_TICKS == 0:
            command[0, axis] = flown[-1] + error
        controller.fly(rows, fleet.state, command, surfaces)
        fleet.everyone.step(surfaces)
    controller.reset(rows)
    rate = np.diff(np.unwrap(flown[len(flown) // 2 :])).mean() * RATE_HZ
    return max(round(float(rate / error), 3), _LEAST_PER_S)
