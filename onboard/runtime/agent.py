"""One tick: frames in, messages out. Sockets, files and the time of day stay outside, so a log can be replayed."""

from collections.abc import Sequence
from time import perf_counter_ns

from onboard.allocation.allocators import Allocator, make_allocator
from onboard.core.geodesy import LocalFrame
from onboard.core.geometry import density_ratio
from onboard.core.layout import NO_TRACK, TIME, Floats
from onboard.explain.narrator import Narrator
from onboard.inference.bundle import Bundle
from onboard.link.encoding import companion_heartbeat, stick_override, stick_release
from onboard.link.frames import Frame
from onboard.link.messages import (
    AUTOPILOT,
    COMMAND_ACK,
    COMMANDS,
    COMPANION,
    ENGAGE,
    STATUS_TEXT,
    TRACK,
    Message,
    mavlink,
)
from onboard.operator.journal import Entry
from onboard.pilot.pilot import Pilot
from onboard.runtime.mode_display import ModeDisplay
from onboard.runtime.setup import Setup
from onboard.runtime.supervisor import TEAM_SPLIT, TRACKS_FULL, Fault, State, Supervisor
from onboard.runtime.team import Team
from onboard.runtime.telemetry import Telemetry
from onboard.runtime.tracks import Tracks
from onboard.safety.fence import Fence

_FULL_HOLD_S = 1.0


class Agent:
    """After a tick, `control_ns`, `maneuver_ns` and `allocate_ns` say how long each stage took, or 0 if it was idle.

    This class flies the games, with sticks. `make_agent` gives a shadow bundle its `ShadowAgent`.
    """

    entries: Sequence[Entry] = ()  # what the operator's journal gained in the last tick

    def __init__(self, bundle: Bundle, setup: Setup) -> None:
        manifest, frame = bundle.manifest, LocalFrame(*setup.origin_deg)
        self.bundle, self.setup, self.rate_hz = bundle, setup, manifest.rates.control_hz
        self.supervisor = Supervisor()
        self.telemetry, self.tracks, allocator = self._equip(frame)
        self.pilot = Pilot(bundle, self.tracks.picture, allocator, fence=Fence.from_data(setup.fence or []))
        self.team = Team(setup, self.tracks, self.pilot.assignment)
        self._display = ModeDisplay(self.pilot.kind.mode_names)
        self.narrator = Narrator(manifest.airframe, self.rate_hz)
        self.control_ns = self.maneuver_ns = self.allocate_ns = 0
        self._maneuver_ticks = self.rate_hz // manifest.rates.maneuver_hz
        self._allocation_ticks = self.rate_hz // manifest.rates.allocation_hz
        self._next_maneuver = self._next_allocation = self._next_heartbeat = 0
        self._conferring = False

    def tick(self, index: int, frames: list[Frame]) -> list[Message]:
        """`index` counts control periods, skipped ones included: it is the runtime's clock."""
        now_s, supervisor = index / self.rate_hz, self.supervisor
        before, was_engaged = supervisor.state, supervisor.engaged
        self.control_ns = self.maneuver_ns = self.allocate_ns = 0
        outbox = self._read(frames, now_s)
        faults = self.telemetry.faults(now_s)
        if was_engaged and self.team.split:
            faults |= TEAM_SPLIT
        if now_s - self.tracks.full_s < _FULL_HOLD_S:
            faults |= TRACKS_FULL
        supervisor.update(now_s, faults)
        if supervisor.engaged:
            if not was_engaged:
                self._engage(index, now_s)
            self._fly(index, now_s, outbox)
        elif was_engaged:
            outbox += self.parting()
        if supervisor.state is not before:
            outbox.append(_announcement(supervisor.state, faults))
            self._next_heartbeat = index
        if index >= self._next_heartbeat:
            self._next_heartbeat = _next_multiple(index, self._maneuver_ticks)
            outbox.append(companion_heartbeat(supervisor.engaged and self.team.available))
        if index >= self.narrator.due:
            self.narrator.step(index, self.telemetry.state, faults, outbox)
        return outbox

    def parting(self) -> list[Message]:
        """What gives the vehicle back to its autopilot."""
        return [stick_release(self.setup.system)]

    def warm_up(self) -> None:
        """Compile or load every kernel, and run both graphs."""
        pilot, own = self.pilot, self.telemetry.state
        density_ratio(0.0)
        self.narrator.warm_up(own)
        pilot.maneuver(0.0, own, self.tracks.reports)
        pilot.allocate()
        pilot.control(own, pilot.everyone)

    def _equip(self, frame: LocalFrame) -> tuple[Telemetry, Tracks, Allocator]:
        manifest, telemetry = self.bundle.manifest, Telemetry(frame)
        if manifest.task == "shadow":
            raise TypeError("these tracks are followed without approval, so a shadow bundle needs a ShadowAgent")
        max_age_s = manifest.tracking.max_age_s
        tracks = Tracks(self.setup, frame, telemetry.clock, max_age_s, 2 * max_age_s)
        return telemetry, tracks, make_allocator(self.setup.allocator, manifest.airframe)

    def _read(self, frames: list[Frame], now_s: float) -> list[Message]:
        ours, readers, replies = self.setup.system, self.telemetry.readers, []
        self.telemetry.begin_tick()
        for message_id, system, component, payload, _ in frames:
            if system == ours and component == AUTOPILOT and message_id in readers:
                readers[message_id](payload, now_s)
            elif message_id == TRACK.id:
                self.tracks.read(payload, now_s)
            elif component == COMPANION and system != ours:
                self.team.read(message_id, system, payload, now_s)
            elif message_id in COMMANDS:
                enable, _, command, *target = COMMANDS[message_id].unpack(payload)
                if target == [ours, COMPANION]:
                    replies.append(COMMAND_ACK(command, self._obey(command, enable, now_s), system, component))
        return replies

    def _obey(self, command: int, enable: float, now_s: float) -> int:
        if command != ENGAGE:
            return int(mavlink.MAV_RESULT_UNSUPPORTED)
        granted = self.supervisor.ask(enable > 0.5, self.telemetry.faults(now_s))
        return int(mavlink.MAV_RESULT_ACCEPTED if granted else mavlink.MAV_RESULT_TEMPORARILY_REJECTED)

    def _engage(self, index: int, now_s: float) -> None:
        self.pilot.reset(self.tracks.picture.sky)
        self.team.join(now_s)
        self._next_maneuver = self._next_allocation = index

    def _fly(self, index: int, now_s: float, outbox: list[Message]) -> None:
        pilot = self.pilot
        if self._conferring:  # on the tick after a manoeuvre, to spread the load
            self._conferring = False
            self._confer(index, now_s, outbox)
            if pilot.kind.mode_names:
                self._display.show(pilot.kind.mode(0), now_s, outbox)
        if index >= self._next_maneuver:
            self._next_maneuver, self._conferring = _next_multiple(index, self._maneuver_ticks), True
            self._maneuver(self.telemetry.state, now_s)
        self._command(now_s, outbox)

    def _command(self, now_s: float, outbox: list[Message]) -> None:
        start, pilot = perf_counter_ns(), self.pilot
        pilot.control(self.telemetry.state, pilot.everyone)
        self.control_ns = perf_counter_ns() - start
        outbox.append(stick_override(self.setup.system, pilot.surfaces[0].tolist()))

    def _maneuver(self, own: Floats, now_s: float) -> None:
        start, telemetry, tracks = perf_counter_ns(), self.telemetry, self.tracks
        report = tracks.reports[0, tracks.own_slot]
        report[:TIME], report[TIME] = telemetry.state[0, :TIME], telemetry.position_s
        self.pilot.maneuver(telemetry.clock.flight_s(now_s), own, tracks.reports)
        self.maneuver_ns = perf_counter_ns() - start

    def _confer(self, index: int, now_s: float, outbox: list[Message]) -> None:
        pilot, team = self.pilot, self.team
        promoted, due = team.elect(now_s), index >= self._next_allocation
        if due:
            self._next_allocation = _next_multiple(index, self._allocation_ticks)
            self._forget(now_s)
        if promoted or (due and team.must_allocate(now_s)):
            start = perf_counter_ns()
            pilot.allocate()
            self.allocate_ns = perf_counter_ns() - start
        outbox += team.broadcast()

    def _forget(self, now_s: float) -> None:
        assignment = self.pilot.assignment
        for slot in self.tracks.expire(self.telemetry.clock.flight_s(now_s)):
            assignment[assignment == slot] = NO_TRACK


def _next_multiple(index: int, period: int) -> int:
    return index - index % period + period


def _announcement(state: State, faults: int) -> Message:
    """What a ground station shows. It names the gravest fault, which is the lowest bit."""
    if state is State.ENGAGED:
        return STATUS_TEXT(mavlink.MAV_SEVERITY_NOTICE, b"Skyherd ENGAGED")
    cause = Fault(faults & -faults).name or "on request"
    return STATUS_TEXT(mavlink.MAV_SEVERITY_WARNING, f"Skyherd {state.name}: {cause}".encode())
