"""One simulated Aerosonde that flies only when a test lets time pass, and a companion's link to it."""

import math

import numpy as np

from onboard.autopilot.commander import Commander
from onboard.autopilot.dialogue import Dialogue
from onboard.core.layout import AIRSPEED, DOWN, STATE_SIZE, THROTTLE
from onboard.link.link import Link
from onboard.link.messages import AUTOPILOT, companion_heartbeat
from onboard.link.url import LOOPBACK, Url
from sitl.airframes import RATE_HZ, load_aircraft
from sitl.fleet.jsbsim_fleet import Fleet
from sitl.scenarios import Origin, Scenario, Side
from sitl.vehicle.autopilot import Autopilot
from sitl.vehicle.vehicle import Vehicle

AIRCRAFT = load_aircraft("aerosonde")
AIRFRAME = AIRCRAFT.airframe


class Bench:
    def __init__(self):
        self.fleet, self.steps = Fleet(AIRCRAFT.jsbsim, 1), 0
        start = np.zeros(STATE_SIZE)
        start[DOWN], start[AIRSPEED] = -150.0, 25.0
        self.fleet.reset(0, start)
        self.state, self.surfaces = self.fleet.state[0], self.fleet.cruise_surfaces()
        self.autopilot = Autopilot(1, AIRFRAME, self.fleet.state, self.surfaces, 1 / RATE_HZ)
        self.vehicle = Vehicle(1, Scenario(Side(1), Side(1), origin=Origin(47.0, 8.0)), self.autopilot)
        self.link = Link(Url("udpout", LOOPBACK, self.vehicle.port), 1)
        self.dialogue, self.commander = Dialogue(self.link, 1, self.wait), Commander(1, AIRFRAME, 0.0)

    @property
    def time_s(self):
        return self.steps / RATE_HZ

    def step(self):
        self.vehicle.drain(self.time_s)
        self.vehicle.act(self.time_s)
        self.fleet.everyone.step(self.surfaces)
        self.steps += 1
        sightings = [] if self.steps % 12 == 0 else None
        self.vehicle.transmit(self.time_s, self.state.tolist(), self.surfaces[0, THROTTLE], sightings)

    def wait(self, seconds):
        for _ in range(math.ceil(seconds * RATE_HZ)):
            self.step()

    def fly(self, seconds, demand=None, deaf=False):
        """The commander steers, or idles. Gives the state after each step."""
        states = []
        for _ in range(round(seconds * RATE_HZ)):
            for message_id, _, component, payload, _ in self.link.receive():
                if component == AUTOPILOT and not deaf:
                    self.commander.read(message_id, payload, self.time_s)
            if self.steps % 12 == 0:
                self.link.send([companion_heartbeat(True)])
            if demand is None:
                self.link.send(self.commander.idle(self.time_s))
            elif self.steps % 12 == 0:
                self.link.send(self.commander.steer(self.state, demand, self.time_s))
            self.step()
            states.append(self.state.copy())
        return np.array(states)

    def close(self):
        self.link.close()
        self.vehicle.close()
