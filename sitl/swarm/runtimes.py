"""The runtime process of each simulated vehicle. It shares nothing with the world but its UDP link."""

import contextlib
import functools
import select
import time
from collections.abc import Callable
from pathlib import Path

from onboard.inference.bundle import Bundle
from onboard.link.encoding import companion_heartbeat
from onboard.link.link import Link
from onboard.link.url import LOOPBACK, Url
from onboard.runtime import loop
from onboard.runtime.agents import make_agent
from onboard.runtime.child import Child
from onboard.runtime.counters import Counters
from onboard.runtime.pacing import Lockstep, WallClock
from onboard.runtime.realtime import realtime
from onboard.runtime.setup import Setup
from sitl.vehicle.vehicle import Vehicle

HUNG_S = 30.0

_POLL_MS = 100
# The world steps at phase 0. Runtimes tick in turn over this part of the period, in time for its next step.
_FIRST_PHASE, _LAST_PHASE = 0.3, 0.8


class Runtimes:
    def __init__(self, bundle: Bundle, folder: Path, paced: bool) -> None:
        self._bundle, self._folder, self._paced = bundle, folder, paced
        self._children: dict[int, Child[Counters]] = {}
        self._running: dict[int, Vehicle] = {}

    def __contains__(self, system: int) -> bool:
        return system in self._running

    def start(self, setups: list[Setup], vehicles: dict[int, Vehicle]) -> None:
        """Kernels are compiled once, here, and every process inherits them."""
        for setup in {setup.allocator: setup for setup in setups}.values():
            make_agent(self._bundle, setup).warm_up()
        for turn, setup in enumerate(setups):
            phase = _FIRST_PHASE + (_LAST_PHASE - _FIRST_PHASE) * turn / len(setups)
            work = functools.partial(self._fly, setup, vehicles[setup.system].port, turn, phase)
            self._children[setup.system] = Child(f"runtime {setup.system}", work)
            self._running[setup.system] = vehicles[setup.system]

    def await_answers(self, time_s: float) -> None:
        """Wait for a datagram from every runtime. One that has died or hung leaves its vehicle to the autopilot."""
        for system, vehicle in list(self._running.items()):
            if not vehicle.listen(time_s) and not self._await_answer(vehicle, time_s):
                self.kill(system)
                self._children[system].result()

    def stop(self, system: int) -> None:
        if self._running.pop(system, None):
            self._children[system].process.terminate()

    def kill(self, system: int) -> None:
        if self._running.pop(system, None):
            self._children[system].process.kill()

    def close(self) -> None:
        for system in list(self._running):
            self.stop(system)
        for child in self._children.values():
            child.close()

    def results(self) -> dict[int, Counters | None]:
        """Stop them all, and return each one's counters, or None for one that died."""
        self.close()
        return {system: child.result() for system, child in self._children.items()}

    def _await_answer(self, vehicle: Vehicle, time_s: float) -> bool:
        poll, give_up_s = select.poll(), time.monotonic() + HUNG_S
        poll.register(vehicle.server.handle, select.POLLIN)
        while time.monotonic() < give_up_s:
            if not poll.poll(_POLL_MS) and not self._children[vehicle.system].process.is_alive():
                break
            if vehicle.listen(time_s):
                return True
        return False

    def _fly(self, setup: Setup, port: int, turn: int, phase: float, running: Callable[[], bool]) -> Counters:
        agent = make_agent(self._bundle, setup)
        agent.warm_up()
        link = Link(Url("udpout", LOOPBACK, port), setup.system)
        with realtime(turn) if self._paced else contextlib.nullcontext():
            link.send([companion_heartbeat(False)])
            pacer = WallClock(agent.rate_hz, phase) if self._paced else Lockstep(link.transport)
            return loop.fly(agent, link, pacer, self._folder, running)
