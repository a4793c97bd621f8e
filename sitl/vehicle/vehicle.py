"""One simulated aircraft on a loopback UDP port, which a runtime and any ground stations share."""

import contextlib
import random
from typing import Any

from onboard.core.geodesy import LocalFrame
from onboard.core.layout import TIME
from onboard.link.encoding import GONE_S, telemetry, track_report
from onboard.link.frames import Decoder, Encoder, Frame
from onboard.link.messages import AUTOPILOT, COMMAND_LONG, COMPANION, ENGAGE, HEARTBEAT, TUNNEL, mavlink
from onboard.link.transports import READ_SIZE, Address, UdpServer, refusal
from onboard.link.url import LOOPBACK, Url
from sitl.scenarios import Scenario
from sitl.scenarios.faults import ClockWrap, LinkFault, SensorFault, TrackDelay, TrackNoise
from sitl.vehicle.autopilot import MODES, Autopilot
from sitl.vehicle.channel import Channel
from sitl.vehicle.sensors import Sensors, Sighting, Surveillance
from sitl.vehicle.streams import Streams

_UPTIME_MS = 60_000  # at the start of the flight
_MAX_READS = 64
_VACANT_S = 1.0  # of silence, before another runtime can take the place
_NOWHERE = [0.0] * TIME


class Vehicle:
    """Frames pass between the runtime and ground stations. A scenario's link faults are on the runtime's link."""

    def __init__(self, system: int, scenario: Scenario, autopilot: Autopilot) -> None:
        url = Url("udpin", LOOPBACK, scenario.port + system - 1 if scenario.port else 0)
        try:
            self.server = UdpServer((url.place, url.number))
        except OSError as error:
            raise refusal(url, error) from None
        if scenario.forward:
            self.server.peers[LOOPBACK, scenario.forward] = None
        self.system, self.autopilot = system, autopilot
        self.port: int = self.server.handle.getsockname()[1]
        self.runtime: Address | None = None  # known by its heartbeat
        self.forwarded: list[bytes] = []  # for the runtime, from teammates and ground stations

        def faults(kind: Any) -> list[Any]:
            return [fault for fault in scenario.faults if isinstance(fault, kind) and fault.affects(system)]

        rng = random.Random(f"{scenario.seed}/{system}")
        self._down: Channel[bytes] = Channel(faults(LinkFault), rng)
        self._up: Channel[Frame] = Channel(faults(LinkFault), rng)
        self._sensors = Sensors(faults(SensorFault), rng)
        self._surveillance = Surveillance(faults(TrackDelay | TrackNoise), rng)
        wraps = faults(ClockWrap)
        self._boot_ms = round(1e3 * wraps[0].start_s) - (1 << 32) if wraps else -_UPTIME_MS
        self._frame = LocalFrame(scenario.origin.lat_deg, scenario.origin.lon_deg)
        self._encoder, self._decoder = Encoder(system, AUTOPILOT), Decoder()
        self._operator = Encoder(255, mavlink.MAV_COMP_ID_MISSIONPLANNER)
        self._from_runtime: list[Frame] = []
        self._vacant_s = 0.0

    def transmit(self, time_s: float, state: list[float], throttle: float, sightings: list[Sighting] | None) -> None:
        """One step's datagram. A step that brings `sightings` brings a heartbeat too."""
        time_ms = round(1e3 * time_s)
        boot_ms, autopilot = time_ms - self._boot_ms, self.autopilot
        measured = telemetry(boot_ms, self._sensors.measure(state, time_s), throttle, self._frame)
        messages = autopilot.streams.due([*measured, autopilot.status()], time_ms) + autopilot.outbox
        autopilot.outbox.clear()
        if sightings is not None:
            messages.append(autopilot.heartbeat())
            self._surveillance.observe([each for each in sightings if each[0] != self.system], time_s)
        for age_ms, batch in self._surveillance.due(time_ms):
            messages += [
                track_report(
                    system, boot_ms - age_ms, seen or _NOWHERE, self._frame, age_ms // 1000 if seen else GONE_S
                )
                for system, seen in batch
            ]
        frames = self._encoder.encode(messages)
        self._tell_ground(frames)
        frames = self._down.carry(frames + self.forwarded, time_s)
        self.forwarded.clear()
        if self.runtime:
            self._send(frames, self.runtime)

    def listen(self, time_s: float) -> bool:
        """Read what has arrived, up to and including one datagram from the runtime. True if there was one."""
        server = self.server
        for _ in range(_MAX_READS):
            try:
                frames = self._decoder.decode(server.read())
            except OSError:
                break
            if time_s >= self._vacant_s and any(f[:3] == (HEARTBEAT.id, self.system, COMPANION) for f in frames):
                if server.sender != self.runtime:  # rates belong to a link
                    self.autopilot.streams = Streams()
                self.runtime = server.sender
                server.peers.pop(server.sender, None)
            if server.sender == self.runtime:
                self._from_runtime += frames
                self._vacant_s = time_s + _VACANT_S
                return True
            if frames:
                server.trust_sender()
            for frame in frames:
                self.autopilot.read(frame, time_s)
                self.forwarded.append(frame[4])
        return False

    def drain(self, time_s: float) -> None:
        """Read all that has arrived."""
        for _ in range(_MAX_READS):
            if not self.listen(time_s):
                break

    def act(self, time_s: float) -> list[bytes]:
        """Obey the runtime, set the surfaces, and return the frames that the runtime has for its team."""
        frames, self._from_runtime = self._up.carry(self._from_runtime, time_s), []
        for frame in frames:
            self.autopilot.read(frame, time_s)
        self.autopilot.move_surfaces(time_s)
        self._tell_ground([frame[4] for frame in frames])
        return [frame[4] for frame in frames if frame[0] in (HEARTBEAT.id, TUNNEL.id)]

    def reboot(self, time_s: float) -> None:
        self._boot_ms = round(1e3 * time_s)
        self.autopilot.streams = Streams()
        self.autopilot.switch(MODES["loiter"], True)

    def ask_runtime_to_engage(self) -> None:
        self.forwarded += self._operator.encode([COMMAND_LONG(1, 0, ENGAGE, self.system, COMPANION)])

    def close(self) -> None:
        self.server.handle.close()

    def _tell_ground(self, frames: list[bytes]) -> None:
        if frames:
            for peer in self.server.peers:
                self._send(frames, peer)

    def _send(self, frames: list[bytes], address: Address) -> None:
        with contextlib.suppress(BlockingIOError):
            self.server.handle.sendto(b"".join(frames)[:READ_SIZE], address)  # the rest of a flood is lost
