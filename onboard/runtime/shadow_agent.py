"""The tick of a shadow bundle: an operator's approvals and orders in, and an autopilot's guided targets out."""

import dataclasses
import math
from time import perf_counter_ns

import msgspec
import numpy as np

from onboard.allocation.allocators import ALLOCATORS, Allocator, Devaluation, make_allocator
from onboard.autopilot.commander import Commander
from onboard.core import settings
from onboard.core.airframe import Airframe
from onboard.core.errors import UserError
from onboard.core.geodesy import LocalFrame
from onboard.core.geometry import density_ratio
from onboard.core.layout import DOWN, NO_TRACK, NORTH, TIME, TRACK_SIZE, V_NORTH, Floats
from onboard.inference.bundle import Bundle
from onboard.link.frames import Frame
from onboard.link.messages import AUTOPILOT, COMMANDS, COMPANION, ENGAGE, HEARTBEAT, POSITION, TRACK, Message, mavlink
from onboard.operator.approvals import ORDERS, Approvals
from onboard.operator.journal import Journal
from onboard.operator.listing import listed
from onboard.operator.parameters import REQUESTS, SETTINGS, Parameters
from onboard.operator.protocol import ANSWER, LIST, Order, Page, Refusal
from onboard.pilot.shadow import Shadow, shadowing_of
from onboard.runtime.agent import Agent
from onboard.runtime.setup import Setup, Terms
from onboard.runtime.sightings import REMOTE_ID, Sightings
from onboard.runtime.supervisor import COMMANDS_REFUSED, UNFENCED
from onboard.runtime.telemetry import AutopilotTelemetry
from onboard.shadow.berths import berths_of
from onboard.shadow.settings import Shadowing, Station
from onboard.shadow.stations import place

_HOUSEKEEPING_HZ = 10  # of texts and parameters: one of each is 100 bytes, on a link that may carry 5,760 a second
_HOME_STEPS = 2  # the lowest recalled aircraft is this many altitude steps above the lowest command


def _steady(airframe: Airframe) -> Allocator:
    """By distance alone, every track before any is shared, and slow to change its mind."""
    return Devaluation(1.0, 0.5, range_m=10 * airframe.performance.sight_m, loyalty=1.5, base=100.0, cover=True)


SHADOW_ALLOCATORS = {**ALLOCATORS, "default": _steady}


def flown_as(bundle: Bundle, terms: Terms) -> Shadowing:
    """The bundle's settings under these terms. Refuses a stand-off below its floor."""
    own, replace = shadowing_of(bundle.manifest, bundle.path), msgspec.structs.replace
    given = {name: value for name in Station.__struct_fields__ if (value := getattr(terms, name)) is not None}
    (station := replace(own.station, **given)).check(bundle.manifest.airframe)
    return replace(own, station=station, follower=terms.follower or own.follower)


class ShadowAgent(Agent):
    telemetry: AutopilotTelemetry
    tracks: Sightings

    def __init__(self, bundle: Bundle, setup: Setup) -> None:
        shadowing, airframe = flown_as(bundle, setup.shadow), bundle.manifest.airframe
        manifest = msgspec.structs.replace(bundle.manifest, shadow=shadowing)
        super().__init__(dataclasses.replace(bundle, manifest=manifest), setup)
        assert isinstance(self.pilot.kind, Shadow)
        self._shadow, self._frame = self.pilot.kind, LocalFrame(*setup.origin_deg)
        self.commander = Commander(setup.system, airframe, setup.ground_m)
        self.terms = msgspec.structs.replace(setup.shadow, **msgspec.structs.asdict(shadowing.station))
        self._journal, self._parameters = Journal(), Parameters(setup.system, self._change)
        self.approvals, self.entries = Approvals(self.tracks, len(setup.team), self._journal), self._journal.entries
        self._readers = self.telemetry.readers | self.tracks.datums.readers
        self._own, self._next_housekeeping = self.telemetry.state.copy(), 0
        self._listing: tuple[float, int, int] | None = None  # the lowest track that was asked for, and by whom
        # Over home the team is stacked as the followers of one track are.
        lowest_m = airframe.commands.low_m + _HOME_STEPS * airframe.commands.altitude_step_m
        _, altitude_m = place(self.tracks.own_slot, np.zeros(TRACK_SIZE), 0.0, lowest_m, self._shadow.airframe)
        self._home = (*self._frame.to_local(*setup.shadow.home_deg or setup.origin_deg), altitude_m)

    def tick(self, index: int, frames: list[Frame]) -> list[Message]:
        now_s, outbox = index / self.rate_hz, super().tick(index, frames)
        if not self.supervisor.engaged:
            outbox += self.commander.idle(now_s)
        if index >= self._next_housekeeping:
            self._next_housekeeping = index + self.rate_hz // _HOUSEKEEPING_HZ
            self._forget(now_s)
            outbox += self._journal.next_text() + self._parameters.answer(self._values())
            if self._listing:
                lowest, *asker = self._listing
                outbox.append(self._page(lowest, now_s).message(*asker))
                self._listing = None
        return outbox

    def parting(self) -> list[Message]:
        return self.commander.release()

    def warm_up(self) -> None:
        pilot, own = self.pilot, self.telemetry.state
        berths_of(pilot.picture.tracks[0], self.tracks.wide, own[0], self.terms.berth_m)
        pilot.maneuver(0.0, own, self.tracks.reports)
        pilot.allocate()
        self._shadow.for_autopilot(pilot, own, 0)
        density_ratio(0.0)
        self.narrator.warm_up(own)

    def _equip(self, frame: LocalFrame) -> tuple[AutopilotTelemetry, Sightings, Allocator]:
        manifest, telemetry = self.bundle.manifest, AutopilotTelemetry(frame, self.setup.ground_m)
        allocator = make_allocator(self.setup.allocator, manifest.airframe, SHADOW_ALLOCATORS)
        return telemetry, Sightings(self.setup, frame, telemetry, manifest.tracking.max_age_s), allocator

    def _read(self, frames: list[Frame], now_s: float) -> list[Message]:
        ours, tracks, commander, replies = self.setup.system, self.tracks, self.commander, []
        self.telemetry.begin_tick()
        self._journal.begin_tick(self.telemetry.clock.flight_s(now_s))
        for message_id, system, component, payload, _ in frames:
            if system == ours and component == AUTOPILOT:
                commander.read(message_id, payload, now_s)
                if message_id in self._readers:
                    self._readers[message_id](payload, now_s)
            if message_id == TRACK.id:
                tracks.read(payload, now_s)
            elif message_id == REMOTE_ID.id:
                tracks.read_remote_id(payload, now_s)
            elif component == AUTOPILOT:
                if system != ours and message_id == POSITION.id:
                    tracks.read_position(system, payload, now_s)
                elif system != ours and message_id == HEARTBEAT.id:
                    tracks.read_heartbeat(system, payload)
            elif component == COMPANION:
                if system != ours:
                    self.team.read(message_id, system, payload, now_s)
            elif message_id in REQUESTS:
                self._parameters.read(message_id, system, payload)
            elif message_id in COMMANDS:
                first, second, command, target, target_component = COMMANDS[message_id].unpack(payload)
                if target in (0, ours) and target_component == COMPANION:
                    answer = self._answer(command, first, second, (system, component), now_s)
                    replies.append(ANSWER(command, *answer, system, component))
        while tracks.news:
            address, category = tracks.news.popitem()
            self._journal.note("track", address, detail=f"{category.name} {tracks.known[address].source.name}")
        self.approvals.review(now_s)
        self.team.offer(self.approvals.order is Order.FOLLOW)
        self.telemetry.objections = COMMANDS_REFUSED * commander.refused(now_s) | UNFENCED * commander.unfenced
        return replies

    def _answer(self, command: int, first: float, second: float, by: tuple[int, int], now_s: float) -> tuple[int, int]:
        refusal = Refusal.NONE
        if command == LIST:
            self._listing = (first if first > 0 else 0.0, *by)
        elif command in ORDERS:
            refusal = self.approvals.obey(command, first, second, by[0], self.terms.approval_s, now_s)
        else:
            result = self._obey(command, first, now_s)
            if command == ENGAGE and result == mavlink.MAV_RESULT_ACCEPTED:
                self._journal.note("ordered", 0, by[0], "ENGAGE" if first > 0.5 else "RELEASE")
            return result, refusal
        return mavlink.MAV_RESULT_DENIED if refusal else mavlink.MAV_RESULT_ACCEPTED, refusal

    def _change(self, name: str, value: float, by: int) -> None:
        """A setting, for the rest of this run. It has the limits that it has in a file."""
        try:
            terms = settings.convert(msgspec.to_builtins(self.terms) | {name: value}, Terms, name)
            self._shadow.set_station(self.pilot.everyone, flown_as(self.bundle, terms).station)
        except UserError:
            self._journal.note("denied", 0, by, f"{name} {value:g}")
        else:
            self.terms = terms
            self._journal.note("set", 0, by, f"{name} {value:g}")

    def _engage(self, index: int, now_s: float) -> None:
        super()._engage(index, now_s)
        self.pilot.surfaces[:] = math.nan  # as the log shows sticks that are not ours

    def _maneuver(self, own: Floats, now_s: float) -> None:
        """Telemetry is slower than the tick, so our position is first brought up to date."""
        telemetry, picture, state = self.telemetry, self.pilot.picture, self._own[0]
        state[:] = own[0]
        state[NORTH : DOWN + 1] += (telemetry.clock.flight_s(now_s) - telemetry.position_s) * state[V_NORTH:TIME]
        self._shadow.berths = berths_of(
            picture.tracks[0], self.tracks.wide & picture.live[0], state, self.terms.berth_m
        )
        self._shadow.homes[0] = self._home if self.approvals.order is Order.RECALL else math.nan
        super()._maneuver(self._own, now_s)

    def _command(self, now_s: float, outbox: list[Message]) -> None:
        if self.maneuver_ns:
            start, demand = perf_counter_ns(), self._shadow.for_autopilot(self.pilot, self._own, 0)
            outbox += self.commander.steer(self._own[0], demand, now_s)
            self.control_ns = perf_counter_ns() - start

    def _doing(self) -> tuple[int, int]:
        """The mode, and the track that is followed or 0."""
        if not self.supervisor.engaged:
            return 0, 0
        slot = self.pilot.followed.item()
        return self._shadow.mode(0), 0 if slot == NO_TRACK else self.tracks.addresses[slot]

    def _values(self) -> list[float]:
        """In the order of the parameters' names."""
        supervisor, approvals = self.supervisor, self.approvals
        status = (supervisor.state, supervisor.faults, approvals.order, *self._doing())
        return [
            *(getattr(self.terms, name) for name in SETTINGS.values()),
            *status,
            len(self.tracks.known),
            len(approvals),
        ]

    def _page(self, lowest: float, now_s: float) -> Page:
        rows, more = listed(self.tracks, self.approvals, self._frame, lowest, now_s)
        mode, followed = self._doing()
        return Page(self.supervisor.state, self.approvals.order, mode, more, followed, rows)
