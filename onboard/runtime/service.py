"""The runtime as a user starts it: find the vehicle, check that we may fly it, and fly on the wall clock."""

import sys
import time
from collections.abc import Callable
from pathlib import Path

from onboard.core.errors import UserError
from onboard.link.encoding import companion_heartbeat
from onboard.link.link import Link
from onboard.link.messages import AUTOPILOT, HEARTBEAT, POSITION, SIMULATED
from onboard.runtime import loop
from onboard.runtime.agent import Agent
from onboard.runtime.counters import Counters
from onboard.runtime.pacing import WallClock
from onboard.runtime.realtime import realtime
from onboard.runtime.rehearsal import LEAD_S, Rehearsal

_CALL_S = 0.05
_CALLS_A_HEARTBEAT = 10
_MAX_STALE_READS = 64


def find_vehicle(link: Link, system: int, wait_s: float) -> tuple[float, float]:
    """Wait for a simulated vehicle's heartbeat and position, and return its latitude and longitude."""
    simulated, position, others = False, None, set()
    for call in range(max(1, round(wait_s / _CALL_S))):
        if call % _CALLS_A_HEARTBEAT == 0:
            link.send([companion_heartbeat(False)])
        time.sleep(_CALL_S)
        for message_id, sender, component, payload, _ in link.receive():
            if component != AUTOPILOT:
                continue
            if sender != system:
                others.add(sender)
            elif message_id == HEARTBEAT.id:
                if not (simulated := HEARTBEAT.unpack(payload)[3] & SIMULATED):
                    raise UserError(f"vehicle {system} is not simulated, and a game bundle flies in simulation only")
            elif message_id == POSITION.id:
                position = POSITION.unpack(payload)[1:3]
        if simulated and position:
            return position[0] / 1e7, position[1] / 1e7
    message = f"no {'position' if simulated else 'heartbeat'} from vehicle {system} on {link.url} in {wait_s:g} s"
    if others:
        message += f"; vehicle {min(others)} is there: choose it with --system"
    elif link.dropped()["unauthentic"]:
        message += "; frames came unsigned, too old, or signed with another key"
    raise UserError(message)


def fly_paced(agent: Agent, link: Link, folder: Path, running: Callable[[], bool], core: int = -1) -> Counters:
    """`running` is first called when everything is compiled and warm."""
    agent.warm_up()
    rehearsal = Rehearsal(agent, link.signer is not None)
    with realtime(core) as refused:
        if refused:
            print(refused, file=sys.stderr)
        for _ in range(_MAX_STALE_READS):  # what queued up meanwhile is too old to fly on
            if not link.receive():
                break
        return loop.fly(agent, link, WallClock(agent.rate_hz, 0.0, rehearsal, LEAD_S), folder, running, rehearsal)
