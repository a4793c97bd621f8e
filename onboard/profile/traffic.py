"""What a runtime hears while it is profiled: a script, or a flight's log. Neither reacts to the sticks."""

import contextlib
import functools
import itertools
import math
import select
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from onboard.autopilot.commander import CHANGES
from onboard.autopilot.messages import ACCEPTED
from onboard.core.geodesy import LocalFrame
from onboard.core.geometry import GRAVITY
from onboard.inference.bundle import Manifest
from onboard.link.encoding import companion_heartbeat, telemetry, track_report, vehicle_heartbeat
from onboard.link.frames import Decoder, Encoder
from onboard.link.messages import AUTOPILOT, COMMAND_ACK, COMMAND_LONG, COMPANION, GUIDED, Message
from onboard.link.signing import Signer
from onboard.link.transports import UdpServer
from onboard.log.reader import FlightLog
from onboard.operator.client import COMPONENT, SYSTEM
from onboard.operator.protocol import APPROVE
from onboard.runtime.pacing import WallClock
from onboard.runtime.setup import MAX_APPROVAL_S, Setup

TEAM_SIZE = TRACKS = 12

Step = list[tuple[int, int, Message]]  # each message of one tick, after its sender's system and component

_PHASE = 0.5  # half a period before the runtime's tick
_POLL_S = 0.1


@dataclass(frozen=True)
class Traffic:
    setup: Setup
    steps: Callable[[], Iterable[Step]]


def scripted(manifest: Manifest) -> Traffic:
    """We lead a team of 12 that circles one way, among 12 tracks that circle the other way.

    For a shadow bundle, the autopilot accepts each command and an operator approves each track.
    """
    count, rates = TEAM_SIZE + TRACKS, manifest.rates
    setup = Setup(1, list(range(1, TEAM_SIZE + 1)), (0.0, 0.0), slots=count)
    frame, performance = LocalFrame(*setup.origin_deg), manifest.airframe.performance

    def state(system: int, time_s: float) -> list[float]:
        ours, speed = system <= TEAM_SIZE, performance.cruise_mps
        radius_m = performance.sight_m * (1.0 + 0.2 * ((system - 1) % TEAM_SIZE) + 0.1 * (not ours))
        turn_rps = (1 if ours else -1) * speed / radius_m
        angle, bank = 2.4 * system + turn_rps * time_s, math.atan(speed * turn_rps / GRAVITY)
        sin, cos, along = math.sin(angle), math.cos(angle), turn_rps * radius_m
        motion = [radius_m * cos, radius_m * sin, -performance.cruise_m, -along * sin, along * cos, 0.0]
        attitude = [bank, 0.0, math.atan2(motion[4], motion[3]), 0.0, turn_rps * math.sin(bank)]
        return [*motion, *attitude, turn_rps * math.cos(bank), speed, 0.03, 0.0, 1 / math.cos(bank)]

    def steps() -> Iterator[Step]:
        for index in itertools.count():
            time_s = index / rates.control_hz
            boot_ms, beats = round(1e3 * time_s), []
            messages = telemetry(boot_ms, state(1, time_s), 0.5, frame)
            if index % (rates.control_hz // rates.maneuver_hz) == 0:
                messages.append(vehicle_heartbeat(GUIDED, True))
                messages += [track_report(each, boot_ms, state(each, time_s), frame) for each in range(2, count + 1)]
                beats = [(system, COMPANION, companion_heartbeat(True)) for system in setup.team[1:]]
            if manifest.task == "shadow" and beats:
                messages += [COMMAND_ACK(command, ACCEPTED, 1, COMPANION) for command in CHANGES]
                tracks = range(TEAM_SIZE + 1, count + 1) if index < rates.control_hz else ()
                beats += [
                    (SYSTEM, COMPONENT, COMMAND_LONG(each, MAX_APPROVAL_S, APPROVE, 1, COMPANION)) for each in tracks
                ]
            yield [(1, AUTOPILOT, message) for message in messages] + beats

    return Traffic(setup, steps)


def logged(log: FlightLog) -> Traffic:
    def steps() -> Iterator[Step]:
        decoder = Decoder()
        for tick in log.ticks():
            yield [(f[1], f[2], (f[0], f[3])) for f in decoder.decode(b"".join(tick.received))]

    return Traffic(log.header.setup, steps)


def datagrams(traffic: Traffic, key: bytes) -> Iterator[bytes]:
    """Each step, signed."""
    signer = Signer(key)
    encoder = functools.cache(lambda system, component: Encoder(system, component, signer))
    for step in traffic.steps():
        yield b"".join(encoder(system, component).encode([message])[0] for system, component, message in step)


def serve(traffic: Traffic, server: UdpServer, key: bytes, rate_hz: int, running: Callable[[], bool]) -> None:
    """Send a step in each period from the first datagram that is heard."""
    while running() and not select.select([server.handle], [], [], _POLL_S)[0]:
        pass
    clock = WallClock(rate_hz, _PHASE)
    for datagram in datagrams(traffic, key):
        clock.wait()
        if not running():
            return
        with contextlib.suppress(OSError):
            while True:
                server.read()
                server.trust_sender()
        with contextlib.suppress(OSError):
            server.write(datagram)
