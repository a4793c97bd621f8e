"""The runtime as a user starts it: find the vehicle, check that we may fly it, and fly on the wall clock."""

import sys
from collections.abc import Callable
from pathlib import Path

from onboard.autopilot.dialogue import Dialogue
from onboard.core.errors import UserError
from onboard.link.link import Link
from onboard.link.messages import HEARTBEAT, POSITION, SIMULATED
from onboard.runtime import loop
from onboard.runtime.agent import Agent
from onboard.runtime.counters import Counters
from onboard.runtime.pacing import WallClock
from onboard.runtime.realtime import realtime
from onboard.runtime.rehearsal import LEAD_S, Rehearsal


def find_vehicle(link: Link, system: int, wait_s: float) -> tuple[float, float]:
    """Wait for a simulated vehicle's heartbeat and position, and return its latitude and longitude."""
    dialogue = Dialogue(link, system)
    if (heartbeats := next(dialogue.listen(HEARTBEAT, wait_s), None)) is None:
        raise dialogue.silence("heartbeat", wait_s)
    if not heartbeats[-1][3] & SIMULATED:
        raise UserError(f"vehicle {system} is not simulated, and a game bundle flies in simulation only")
    if (positions := next(dialogue.listen(POSITION, wait_s), None)) is None:
        raise dialogue.silence("position", wait_s)
    return positions[-1][1] / 1e7, positions[-1][2] / 1e7


def fly_paced(agent: Agent, link: Link, folder: Path, running: Callable[[], bool], core: int = -1) -> Counters:
    """`running` is first called when everything is compiled and warm."""
    agent.warm_up()
    rehearsal = Rehearsal(agent, link.signer is not None)
    with realtime(core) as refused:
        if refused:
            print(refused, file=sys.stderr)
        link.discard()  # too old to fly on
        return loop.fly(agent, link, WallClock(agent.rate_hz, 0.0, rehearsal, LEAD_S), folder, running, rehearsal)
