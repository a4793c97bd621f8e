"""One simulated Aerosonde that flies only when a test lets time pass, and a companion's link to it."""

import contextlib
import math
import os
import socket
import tty

import numpy as np

from onboard.autopilot.commander import Commander
from onboard.autopilot.dialogue import Dialogue
from onboard.core.layout import AIRSPEED, DOWN, STATE_SIZE, THROTTLE
from onboard.link.frames import Decoder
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


class Wire:
    """A serial line from a socket to a pseudo-terminal, which carries no more than its baud rate allows."""

    def __init__(self, far, baud=57_600):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        os.set_blocking(self._master, False)
        far.setblocking(False)
        self.url, self.capacity = f"serial:{os.ttyname(self._slave)},{baud}", baud / 10  # bytes a second
        self.carried, self.backlog = {"down": bytearray(), "up": bytearray()}, 0
        self._queues = {"down": bytearray(), "up": bytearray()}
        self._ends = {"down": (far.fileno(), self._master), "up": (self._master, far.fileno())}

    def carry(self, seconds):
        for way, (source, sink) in self._ends.items():
            queue = self._queues[way]
            with contextlib.suppress(BlockingIOError):
                while data := os.read(source, 65_535):
                    queue += data
            self.backlog = max(self.backlog, len(queue))
            if piece := queue[: int(self.capacity * seconds)]:
                with contextlib.suppress(BlockingIOError):  # nobody reads, and the bytes are lost
                    os.write(sink, piece)
                self.carried[way] += piece
                del queue[: len(piece)]

    def close(self):
        os.close(self._master)
        os.close(self._slave)


class Bench:
    def __init__(self, baud=None):
        self.fleet, self.steps = Fleet(AIRCRAFT.jsbsim, 1), 0
        start = np.zeros(STATE_SIZE)
        start[DOWN], start[AIRSPEED] = -150.0, 25.0
        self.fleet.reset(0, start)
        self.state, self.surfaces = self.fleet.state[0], self.fleet.cruise_surfaces()
        self.autopilot = Autopilot(1, AIRFRAME, self.fleet.state, self.surfaces, 1 / RATE_HZ)
        self.vehicle = Vehicle(1, Scenario(Side(1), Side(1), origin=Origin(47.0, 8.0)), self.autopilot)
        self.wire, url = None, f"udpout:{self.vehicle.port}"
        if baud:
            self._far = socket.socket(type=socket.SOCK_DGRAM)
            self._far.connect((LOOPBACK, self.vehicle.port))
            self.wire = Wire(self._far, baud)
            self.vehicle._decoder, url = Decoder(stream=True), self.wire.url  # the wire splits frames
        self.link = Link(Url.parse(url), 1)
        self.dialogue, self.commander = Dialogue(self.link, 1, self.wait), Commander(1, AIRFRAME, 0.0)

    @property
    def time_s(self):
        return self.steps / RATE_HZ

    def step(self):
        if self.wire:
            self.wire.carry(1 / RATE_HZ)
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
        if self.wire:
            self.wire.close()
            self._far.close()
