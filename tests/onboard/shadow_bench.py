"""A shadow runtime on frames from a script. pymavlink makes and reads the other end's."""

import math

from onboard.autopilot.messages import CHANGE_ALTITUDE, CHANGE_HEADING, CHANGE_SPEED, FULL_COMMAND_INT
from onboard.bundles import SHADOW
from onboard.core.geodesy import LocalFrame
from onboard.inference.bundle import load_bundle
from onboard.link.encoding import telemetry
from onboard.link.frames import Decoder, Encoder
from onboard.link.messages import ARMED, COMMAND_ACK, GUIDED, HEARTBEAT, mavlink
from onboard.operator.protocol import APPROVE
from onboard.runtime.agents import make_agent
from onboard.runtime.setup import Setup, Terms

ORIGIN, GROUND_M = (47.0, 8.0), 430.0
FRAME, BUNDLE = LocalFrame(*ORIGIN), load_bundle(SHADOW)
DRONE, MAC = 0x4C1A2B, bytes(range(1, 21))
ACCEPTED, DENIED = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_DENIED
ALL_VALID = 0b10001111


def place(north, east):
    return [round(1e7 * degrees) for degrees in FRAME.to_geodetic(north, east)]


def adsb(address=DRONE, emitter=14, flags=ALL_VALID, north=0.0, east=3000.0, datum=0, speed=0, age=0):
    lat, lon = place(north, east)
    fields = (datum, 530_000, 9000, speed, 0, b"", emitter, age, flags, 0)
    return mavlink.MAVLink_adsb_vehicle_message(address, lat, lon, *fields), (1, 1)


def remote_id(mac=MAC, north=0.0, pressure=-1000, ellipsoid=530, height=-1000, motion=(0, 0, 0), stamp=0xFFFF):
    fields = (*motion, *place(north, 3000), pressure, ellipsoid, 0, height, 0, 0, 0, 0, stamp, 0)
    return mavlink.MAVLink_open_drone_id_location_message(0, 0, mac, 2, *fields), (1, 236)


def other_system(boot_ms, kind=mavlink.MAV_TYPE_QUADROTOR, north=0.0, system=42):
    position = mavlink.MAVLink_global_position_int_message(boot_ms, *place(north, 3000), 530_000, 0, 0, 500, -100, 0)
    beat = [(mavlink.MAVLink_heartbeat_message(kind, 3, 0, 0, 4, 3), (system, 1))] * (kind is not None)
    return [*beat, (position, (system, 1))]


class Bench:
    """A real vehicle, 150 m above a high field, that flies north whatever it is told, and accepts every command."""

    def __init__(self, team=(1,), **terms):
        setup = Setup(1, list(team), ORIGIN, slots=16, ground_m=GROUND_M, shadow=Terms(**terms))
        self.agent = make_agent(BUNDLE, setup)
        self.index, self.mode, self.obedient, self.journal, self._acks = 0, GUIDED, True, [], []
        self.tick()

    def frames(self, *extra):
        own, self._acks, t = self._acks, [], self.index / 60
        if self.index % 6 == 0:
            state = [25 * t, 0, -GROUND_M - 150, 25, 0, 0, 0.01 * math.sin(t), 0.05, 0, 0, 0, 0, 25, 0, 0, 1]
            own += [*telemetry(9000 + round(1e3 * t), state, 0.5, FRAME)[:3], HEARTBEAT(self.mode, 1, 3, ARMED, 4, 3)]
        others = [message.pack(mavlink.MAVLink(None, *sender)) for message, sender in extra]
        return Decoder().decode(b"".join(Encoder(1, 1).encode(own) + others))

    def step(self, frames):
        outbox = self.agent.tick(self.index, frames)
        self.index += 1
        self.journal += [(entry.event, entry.track, entry.by) for entry in self.agent.entries]
        if self.obedient:
            self._acks = [COMMAND_ACK(command, ACCEPTED, 1, 191) for command, _ in targets(outbox)]
        return outbox

    def tick(self, *extra):
        return self.step(self.frames(*extra))

    def run(self, seconds, *each_second):
        ticks = range(round(60 * seconds))
        return [message for tick in ticks for message in self.tick(*each_second * (tick % 60 == 0))]

    def ask(self, command, first=0, second=0, target=(1, 191)):
        order = mavlink.MAVLink_command_long_message(*target, command, 0, first, second, 0, 0, 0, 0, 0)
        return [(ack.result, ack.result_param2) for ack in heard(self.tick((order, (255, 190))), "COMMAND_ACK")]

    def parameters(self, request):
        outbox = self.tick((request, (255, 190))) + self.run(1.3)
        return {value.param_id: value.param_value for value in heard(outbox, "PARAM_VALUE")}

    def report(self, track):
        return self.agent.tracks.reports[0, self.agent.tracks.slot_of[track]]

    def followed(self):
        slot = self.agent.pilot.followed[0]
        return self.agent.tracks.addresses[slot] if slot >= 0 else None


def heard(outbox, kind):
    messages = mavlink.MAVLink(None).parse_buffer(b"".join(Encoder(1, 191).encode(outbox))) or []
    return [message for message in messages if message.get_type() == kind]


def targets(outbox):
    commands = [FULL_COMMAND_INT.unpack(payload) for message_id, payload in outbox if message_id == FULL_COMMAND_INT.id]
    return [(each[4], each[:4]) for each in commands if each[4] in (CHANGE_HEADING, CHANGE_ALTITUDE, CHANGE_SPEED)]


def following(**terms):
    bench = Bench(**terms)
    bench.run(1, adsb())
    bench.ask(APPROVE, DRONE, 60)
    bench.run(2, adsb())
    assert bench.followed() == DRONE
    return bench
