"""The shadow runtime's tracks and its operator, on frames from a script. pymavlink makes and reads the other end's."""

import gc
import math
import random
import struct
import threading

import numba
import pytest

from onboard.autopilot.messages import CHANGE_ALTITUDE, CHANGE_HEADING, CHANGE_SPEED, FULL_COMMAND_INT, SYSTEM_STATUS
from onboard.bundles import SETTINGS, SHADOW
from onboard.core.errors import UserError
from onboard.core.geodesy import LocalFrame
from onboard.core.layout import DOWN, TIME, V_NORTH
from onboard.inference.bundle import load_bundle
from onboard.link.encoding import telemetry
from onboard.link.frames import Decoder, Encoder
from onboard.link.link import Link
from onboard.link.messages import ARMED, COMMAND_ACK, GUIDED, HEARTBEAT, STICKS, mavlink
from onboard.link.url import LOOPBACK, Url
from onboard.operator.protocol import APPROVE, HOLD, RECALL, REVOKE, Category, Refusal, hashed_address
from onboard.runtime.agent import Agent
from onboard.runtime.options import load_options
from onboard.runtime.setup import Setup, Terms
from onboard.runtime.supervisor import Fault, State
from onboard.shadow.modes import Mode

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
        self.agent = Agent(BUNDLE, Setup(1, list(team), ORIGIN, slots=16, ground_m=GROUND_M, shadow=Terms(**terms)))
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


def test_a_vehicle_that_is_not_simulated_gets_guided_targets_and_no_sticks():
    bench = Bench()
    outbox = bench.run(2)
    assert bench.agent.supervisor.state is State.ENGAGED and len(targets(outbox)) == 30
    assert dict(targets(outbox))[CHANGE_ALTITUDE][3] == pytest.approx(GROUND_M + 150, abs=1)
    assert STICKS.id not in {message_id for message_id, _ in outbox}


@pytest.mark.parametrize(
    ("track", "messages"), [(DRONE, [adsb()]), (hashed_address(MAC), [remote_id()]), (42, other_system(1000))]
)
def test_a_uav_from_each_source_is_followed_once_it_is_approved(track, messages):
    bench = Bench()
    bench.run(1, *messages)
    assert bench.report(track)[: DOWN + 1] == pytest.approx([0, 3000, -100], abs=0.02) and bench.followed() is None
    assert bench.ask(APPROVE, track) == [(ACCEPTED, 0)]
    bench.run(1.5)
    assert bench.followed() == track and bench.journal == [("track", track, 0), ("approved", track, 255)]


@pytest.fixture(scope="module")
def alone():
    return targets(Bench().run(4))


@pytest.mark.parametrize(
    ("track", "messages", "answer"),
    [
        (None, [adsb(), remote_id(), *other_system(1000)], None),
        (DRONE, [adsb(emitter=1)], Refusal.NOT_A_UAV),
        (DRONE, [adsb(emitter=7)], Refusal.NOT_A_UAV),
        (DRONE, [adsb(emitter=0)], Refusal.NOT_A_UAV),
        (DRONE, [adsb(emitter=99)], Refusal.NOT_A_UAV),
        (DRONE, [adsb(emitter=1), adsb(emitter=14)], Refusal.NOT_A_UAV),  # once called crewed
        (DRONE, [adsb(flags=ALL_VALID - 2)], Refusal.NOT_A_UAV),  # no altitude
        (DRONE, [adsb(flags=ALL_VALID - 1)], Refusal.NO_SUCH_TRACK),  # no position
        (DRONE, [adsb(age=20)], Refusal.NO_SUCH_TRACK),
        (DRONE + 1, [adsb()], Refusal.NO_SUCH_TRACK),
        (DRONE + 0.5, [adsb(7)], Refusal.BAD_NUMBER),
        (math.nan, [adsb()], Refusal.BAD_NUMBER),
        (42, other_system(1000, kind=None), Refusal.NOT_A_UAV),
        (42, other_system(1000, kind=mavlink.MAV_TYPE_GROUND_ROVER), Refusal.NO_SUCH_TRACK),
        (hashed_address(MAC), [remote_id(), adsb(hashed_address(MAC))], Refusal.NOT_A_UAV),  # two under one number
    ],
)
def test_an_unapproved_crewed_or_unknown_track_changes_no_command(alone, track, messages, answer):
    bench = Bench()
    outbox = bench.run(1, *messages)
    assert bench.ask(APPROVE, track) == [(DENIED, answer)] if answer else bench.tick() is not None
    assert targets(outbox + bench.run(3 - 1 / 60, *messages)) == alone


def following(**terms):
    bench = Bench(**terms)
    bench.run(1, adsb())
    bench.ask(APPROVE, DRONE, 60)
    bench.run(2, adsb())
    assert bench.followed() == DRONE
    return bench


@pytest.mark.parametrize(
    ("end", "event"),
    [
        (lambda bench: bench.ask(REVOKE, DRONE), "revoked"),
        (lambda bench: bench.ask(APPROVE, 0), "revoked"),
        (lambda bench: (bench.ask(RECALL), bench.ask(HOLD, 1)), "revoked"),
        (lambda bench: bench.run(58, adsb()), "expired"),
        (lambda bench: bench.tick(adsb(emitter=1)), "voided"),
        (lambda bench: bench.tick(adsb(emitter=0)), "voided"),
        (lambda bench: bench.run(31), "lost"),
    ],
)
def test_an_approval_that_has_ended_stops_the_following_at_the_next_decision_and_for_good(end, event):
    bench = following()
    end(bench)
    bench.run(0.2)
    assert bench.followed() is None and event in [each[0] for each in bench.journal if each[1] == DRONE]
    bench.run(3, adsb())
    assert (bench.followed(), bench.agent.pilot.kind.mode(0)) == (None, Mode.WAIT)


def test_a_track_that_takes_over_an_approved_tracks_slot_is_not_followed():
    bench = following()
    slot = bench.agent.tracks.slot_of[DRONE]
    while DRONE in bench.agent.tracks.slot_of:
        bench.tick()
    bench.run(2, adsb(DRONE + 1))
    assert (bench.agent.tracks.slot_of[DRONE + 1], bench.followed()) == (slot, None)


def test_a_leaders_assignment_is_no_approval_and_a_teammate_cannot_be_approved():
    bench = Bench(team=(1, 2))
    bench.run(1, adsb(), *other_system(1000, system=2))
    bench.agent.pilot.assignment[0, 0] = bench.agent.tracks.slot_of[DRONE]
    bench.run(0.2)
    assert bench.followed() is None and bench.ask(APPROVE, 2) == [(DENIED, Refusal.NO_SUCH_TRACK)]


def test_a_hold_keeps_approvals_and_tells_the_team_and_a_recall_flies_home():
    bench = following()
    bench.ask(HOLD, 0)
    beats = heard(bench.run(1, adsb()), "HEARTBEAT")
    assert bench.followed() is None and {beat.system_status for beat in beats} == {mavlink.MAV_STATE_STANDBY}
    bench.ask(HOLD, 1)
    bench.run(2, adsb())
    assert bench.followed() == DRONE
    assert bench.ask(RECALL, target=(1, 0)) == bench.ask(RECALL, target=(2, 191)) == []  # those are not for us
    assert bench.ask(RECALL, target=(0, 191)) == [(ACCEPTED, 0)]
    bench.run(1, adsb())
    assert (bench.followed(), bench.agent.pilot.kind.mode(0)) == (None, Mode.RECALL)


@pytest.mark.parametrize("seconds", [-1, 0.5, 3601, math.inf])
def test_an_approval_cannot_last_for_ever(seconds):
    bench = Bench()
    bench.tick(adsb())
    assert bench.ask(APPROVE, DRONE, seconds) == [(DENIED, Refusal.BAD_NUMBER)]


def test_altitudes_are_brought_to_one_reference_by_what_our_autopilot_measures():
    bench = Bench()
    gps = mavlink.MAVLink_gps_raw_int_message(0, 3, 0, 0, 580_000, 0, 0, 0, 0, 9, 628_000)
    pressure = mavlink.MAVLink_scaled_pressure_message(0, 954.61, 0, 0)  # 500 m in the standard atmosphere
    bench.tick((gps, (1, 1)), (pressure, (1, 1)))
    macs = [bytes([number]) * 20 for number in (1, 2, 3)]
    bench.tick(
        adsb(datum=0),
        adsb(DRONE + 1, datum=1),
        remote_id(macs[0], pressure=0, height=0),
        remote_id(macs[1], ellipsoid=-1000, pressure=470, height=0),
        remote_id(macs[2], ellipsoid=-1000, height=75),
    )
    altitudes = [-bench.report(track)[DOWN] for track in (DRONE, DRONE + 1, *map(hashed_address, macs))]
    assert altitudes == pytest.approx([100, 52, 52, 120, 75], abs=0.2)


def test_a_track_with_no_altitude_is_taken_to_be_at_ours():
    bench = Bench()
    bench.tick(remote_id(ellipsoid=-1000))
    assert bench.report(hashed_address(MAC))[DOWN] == pytest.approx(-150) and bench.agent.tracks.wide.sum() == 1


def test_velocities_and_a_velocity_that_is_unknown():
    bench = Bench()
    bench.tick(adsb(speed=2000), *other_system(1000), remote_id(bytes(19) + b"\1", motion=(18_000, 700, 200)))
    velocities = [bench.report(track)[V_NORTH:TIME] for track in (DRONE, 42, hashed_address(bytes(19) + b"\1"))]
    assert velocities == [pytest.approx(each, abs=1e-6) for each in ([0, 20, 0], [0, 5, -1], [-7, 0, -2])]
    for second in range(12):
        north = 10.0 * second
        bench.run(1, remote_id(north=north, motion=(36_100, 25_500, 6300)), adsb(7, flags=3, north=north, speed=999))
    for track in (hashed_address(MAC), 7):
        assert bench.report(track)[V_NORTH:TIME] == pytest.approx([10, 0, 0], abs=0.1)


def test_remote_id_is_timed_by_utc_across_the_hour_and_old_news_is_dropped():
    bench = Bench()
    utc = mavlink.MAVLink_system_time_message(3600 * 10**6 * 490_000 + 500_000, 0)
    bench.tick((utc, (1, 1)), remote_id(stamp=3599.25), adsb(speed=2000), *other_system(5000))
    assert bench.report(hashed_address(MAC))[TIME] == pytest.approx(1 / 60 - 1.25, abs=1e-3)
    bench.run(1)
    bench.tick(adsb(speed=2000), *other_system(4900, north=50))
    assert bench.report(DRONE)[TIME] == bench.report(42)[TIME] == pytest.approx(1 / 60)


def test_our_own_echoes_and_far_traffic_take_no_slot():
    bench = Bench(echoes=(DRONE,))
    bench.tick(adsb(), adsb(1), remote_id(bytes(20)), adsb(9, east=30_000))
    assert not bench.agent.tracks.known


@pytest.mark.parametrize(("emitter", "mode"), [(1, Mode.GIVE_WAY), (0, Mode.GIVE_WAY), (14, Mode.WAIT)])
def test_crewed_and_unknown_traffic_is_given_way_to_from_far_off(emitter, mode):
    bench = Bench()
    bench.run(1, adsb(emitter=emitter, east=-3000, speed=6000))
    assert bench.agent.pilot.kind.mode(0) == mode


def test_settings_and_status_are_parameters():
    values = following().parameters(mavlink.MAVLink_param_request_list_message(1, 191))
    assert values == {
        "SH_STANDOFF": 100,
        "SH_ABOVE": 20,
        "SH_APPROVAL": 600,
        "SH_BERTH": 500,
        "SH_STATE": 1,
        "SH_FAULTS": 0,
        "SH_ORDER": 0,
        "SH_MODE": Mode.ORBIT,
        "SH_FOLLOWED": DRONE,
        "SH_TRACKS": 1,
        "SH_APPROVED": 1,
    }


@pytest.mark.parametrize(
    ("name", "value", "after"),
    [
        *(("SH_STANDOFF", value, 100) for value in (59.9, 0, -100, math.nan, math.inf)),
        ("SH_STANDOFF", 60, 60),
        ("SH_BERTH", 299, 500),
        ("SH_BERTH", math.nan, 500),
        ("SH_APPROVAL", 1e6, 600),
        ("SH_APPROVED", 5, 1),
    ],
)
def test_no_parameter_goes_past_its_limit(name, value, after):
    bench = following()
    assert bench.parameters(mavlink.MAVLink_param_set_message(1, 191, name.encode(), value, 9)) == {name: after}
    assert bench.agent.pilot.policy.observation[0, 1] == (after if name == "SH_STANDOFF" else 100)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[shadow]\nstandoff_m = 59", "from 60 m, its floor"),
        ("[shadow]\nstandoff_m = nan", "finite"),
        ("[shadow]\nberth_m = 100", "berth_m"),
        ("[shadow]\nstandof_m = 100", "standof_m"),
        ("format = 2", "format 2"),
    ],
)
def test_nor_does_a_settings_file(cli, tmp_path, text, cause):
    (path := tmp_path / "settings.toml").write_text(f'connect = "serial:{tmp_path}/none"\n{text}')
    assert cause in cli("run", "--settings", path, refused=True)
    with pytest.raises(UserError, match="its floor"):
        Bench(standoff_m=59.0)


def test_a_settings_files_paths_are_relative_to_it(tmp_path):
    (path := tmp_path / "s.toml").write_bytes('\ufefffence = "a.plan"\r\nbundle = "b/c"\r\n'.encode())
    options = load_options(path)
    assert (options.fence, options.bundle, options.key) == (str(tmp_path / "a.plan"), str(tmp_path / "b/c"), None)
    assert load_options(SETTINGS).bundle == str(SHADOW)


def test_a_pilots_takeover_ends_the_targets_until_a_person_engages_again():
    bench = following()
    bench.mode = mavlink.PLANE_MODE_FLY_BY_WIRE_A
    bench.run(0.1)
    bench.mode = GUIDED
    assert targets(bench.run(2, adsb())) == []
    bench.ask(mavlink.MAV_CMD_NAV_GUIDED_ENABLE, 1)
    assert targets(bench.run(2, adsb())) and bench.followed() == DRONE


def test_an_autopilot_that_ignores_us_or_drops_its_fence_is_released():
    ignoring, unfenced, faults = Bench(), Bench(), 0
    ignoring.obedient = False
    for _ in range(180):
        ignoring.tick()
        faults |= ignoring.agent.supervisor.faults
    unfenced.step([(SYSTEM_STATUS.id, 1, 1, SYSTEM_STATUS(0, 0, 0)[1], b"")])
    assert (faults, unfenced.agent.supervisor.faults) == (Fault.COMMANDS_REFUSED, Fault.UNFENCED)
    assert ignoring.agent.supervisor.state is unfenced.agent.supervisor.state is State.RELEASED


def test_nonsense_gives_no_crash_no_wild_target_no_cycle_and_no_compiling():
    def compiled():
        return sum(len(k.overloads) for k in gc.get_objects() if type(k) is numba.core.registry.CPUDispatcher)

    bench, rng = following(follower="learned"), random.Random(0)
    bench.agent.warm_up()
    words = [struct.pack("<f", value) for value in (math.nan, math.inf, -3e38, 0.0, 1.0, 7.0)]
    orders = [mavlink.MAVLink_command_long_message(1, 191, c, 0, 7, *6 * [0]) for c in (APPROVE, REVOKE, HOLD, 31011)]
    orders += [mavlink.MAVLink_param_set_message(1, 191, b"SH_ABOVE", 5, 9)]
    orders += [mavlink.MAVLink_param_request_read_message(1, 191, b"", 3)]
    others = [adsb(7, east=100), remote_id(), *other_system(1), *((order, (255, 190)) for order in orders)]
    samples, before, steered = bench.frames(*others)[-len(others) :], compiled(), 0
    gc.collect()
    gc.disable()
    try:
        for _ in range(3000):
            frames = bench.frames()
            for message_id, system, component, payload, _ in rng.sample(samples, 3):
                at = rng.randrange(len(payload) - 3)
                payload = payload[:at] + rng.choice([*words, rng.randbytes(4)]) + payload[at + 4 :]
                frames.append((message_id, system, component, payload, b""))
            for command, values in targets(bench.step(frames)):
                assert all(map(math.isfinite, values)) and (command != CHANGE_ALTITUDE or 490 <= values[3] <= 1430)
                steered += 1
        assert gc.collect() < 20  # a first call may leave a few; one for each command would be hundreds
    finally:
        gc.enable()
    assert steered > 500 and compiled() == before
    assert {sighting.category for sighting in bench.agent.tracks.known.values()} >= {Category.UAV, Category.UNKNOWN}


@pytest.fixture
def served():
    """A runtime that hears eight drones and an aeroplane, behind a loopback port."""
    bench, link, done = Bench(), Link(Url("udpin", LOOPBACK, 0), 1), threading.Event()

    def serve():
        while not done.wait(0.004):
            tracks = [adsb(DRONE + n, emitter=1 if n == 8 else 14) for n in range(9 * (bench.index % 60 == 1))]
            link.send(bench.step(bench.frames(*tracks) + link.receive()))

    (thread := threading.Thread(target=serve)).start()
    yield bench, ("--connect", f"udpout:{link.transport.handle.getsockname()[1]}", "--wait", 60)
    done.set()
    thread.join()
    link.close()


def test_the_operator_command(cli, served, monkeypatch):
    bench, link = served
    monkeypatch.setattr("onboard.operator.client._ROLL_CALL_S", 0.0)
    assert cli("operator", "approve", hex(DRONE), "--seconds", 3000, *link)["vehicles"][0]["answer"] == "accepted"
    assert "not reported as a UAV" in cli("operator", "approve", DRONE + 8, *link, refused=True)
    assert "vehicle 2 was not heard" in cli("operator", "hold", "--system", 2, *link, refused=True)
    (vehicle,) = cli("operator", "list", *link)["vehicles"]
    first, *_, last = tracks = vehicle["tracks"]
    assert [row["track"] - DRONE for row in tracks] == list(range(9)) and last["category"] == "CREWED"
    assert (first["lat_deg"], first["lon_deg"]) == pytest.approx(FRAME.to_geodetic(0, 3000), abs=1e-6)
    assert (first["altitude_m"], last["approved_s"]) == (100, 0) and 600 < first["approved_s"] <= 3000
    cli("operator", "recall", *link)
    (vehicle,) = cli("operator", "list", *link)["vehicles"]
    assert (vehicle["order"], vehicle["tracks"][0]["approved_s"]) == ("RECALL", 0)
    assert ("revoked", DRONE, 254) in bench.journal


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["approve"], "takes a track"),
        (["approve", "all"], "a number"),
        (["approve", 0], "a number"),
        (["hold", 5], "no"),
    ],
)
def test_an_operators_mistake_is_named(cli, tmp_path, arguments, cause):
    assert cause in cli("operator", *arguments, "--connect", f"serial:{tmp_path}/none", refused=True)
