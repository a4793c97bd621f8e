"""The runtime's tick, on frames from a script."""

import gc
import math
import random
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from onboard.core.geodesy import LocalFrame
from onboard.core.layout import FOLLOWABLE, TIME, TRAFFIC
from onboard.link import messages
from onboard.link.encoding import GONE_S, telemetry, track_report, vehicle_heartbeat
from onboard.link.frames import Decoder, Encoder
from onboard.link.messages import ARMED, COMMAND_ACK, COMMAND_LONG, ENGAGE, GUIDED, HEARTBEAT, STICKS, TRACK, mavlink
from onboard.log.records import Records
from onboard.runtime.agent import Agent
from onboard.runtime.setup import Setup
from onboard.runtime.supervisor import Fault, State
from sitl.bundles import open_bundle

ORIGIN = (47.0, 179.99)
FRAME = LocalFrame(*ORIGIN)
LOITER = 12


class Bench:
    """A vehicle that flies north-east in a straight line."""

    def __init__(self, slots=4, v_north=200.0, team=(1,)):
        self.agent = Agent(open_bundle(None), Setup(1, list(team), ORIGIN, slots=slots))
        self.index, self.v_north, self.heartbeat = 0, v_north, vehicle_heartbeat(GUIDED, True)

    @property
    def boot_ms(self):
        return 9000 + round(self.index * 1000 / 60)

    def truth(self):
        t, v = self.index / 60, self.v_north
        motion, attitude = [v * t, 90 * t, -6000.0, v, 90, 0], [0.1 * math.sin(t), 0.02, 6, 0.01, 0.02, 0.03]
        return [*motion, *attitude, abs(v) + 20, 0.04, 0.01, 1.2]

    def frames(self, *extra, sender=(1, 1)):
        own = [*telemetry(self.boot_ms, self.truth(), 0.5, FRAME), self.heartbeat]
        return Decoder().decode(b"".join(Encoder(1, 1).encode(own) + Encoder(*sender).encode(extra)))

    def tick(self, *extra, sender=(1, 1)):
        outbox = self.agent.tick(self.index, self.frames(*extra, sender=sender))
        self.index += 1
        return outbox

    def run(self, ticks):
        return [message for _ in range(ticks) for message in self.tick()]

    def track(self, address, age_s=0, **changes):
        message = track_report(address, self.boot_ms, [9000, 100, -5000, -200, 30, 5], FRAME, age_s)
        fields = list(TRACK.unpack(message[1]))
        for name, value in changes.items():
            fields[{"flags": 7, "emitter": 10}[name]] = value
        return TRACK(*fields)

    def ask(self, enable, command=ENGAGE):
        outbox = self.tick(COMMAND_LONG(enable, 0, command, 1, 191), sender=(255, 190))
        return [COMMAND_ACK.unpack(payload)[1] for message_id, payload in outbox if message_id == COMMAND_ACK.id]


def sticks(outbox):
    return [STICKS.unpack(payload)[:4] for message_id, payload in outbox if message_id == STICKS.id]


@pytest.mark.parametrize("v_north", [200.0, 380.0, -380.0])
def test_the_state_survives_the_messages_even_beyond_their_speed_range(v_north):
    bench = Bench(v_north=v_north)
    bench.run(600)
    truth = bench.truth()
    bench.tick()
    assert bench.agent.telemetry.state[0] == pytest.approx(truth, abs=0.006)
    assert bench.agent.supervisor.faults == 0


def test_a_game_bundle_never_engages_on_a_vehicle_that_is_not_simulated():
    bench = Bench()
    bench.heartbeat = HEARTBEAT(GUIDED, 1, 3, ARMED | 1, 4, 3)
    assert sticks(bench.run(120)) == []
    assert bench.ask(1) == [mavlink.MAV_RESULT_TEMPORARILY_REJECTED]
    assert (sticks(bench.run(60)), bench.agent.supervisor.faults) == ([], Fault.NOT_SIMULATED)


def test_another_systems_heartbeat_does_not_make_ours_simulated():
    bench = Bench()
    bench.heartbeat = HEARTBEAT(GUIDED, 1, 3, ARMED | 1, 4, 3)
    assert sticks(bench.tick(vehicle_heartbeat(GUIDED, True), sender=(2, 1))) == []


def test_it_waits_for_an_armed_vehicle_in_guided_and_never_asks_for_either():
    bench = Bench()
    for bench.heartbeat in (vehicle_heartbeat(GUIDED, False), vehicle_heartbeat(LOITER, True)):
        assert {message_id for message_id, _ in bench.run(30)} == {HEARTBEAT.id}
    bench.heartbeat = vehicle_heartbeat(GUIDED, True)
    assert all(1000 <= channel <= 2000 for channel in sticks(bench.tick())[0])


def test_a_mode_change_and_back_within_one_tick_is_a_takeover():
    bench = Bench()
    bench.run(5)
    assert sticks(bench.tick(vehicle_heartbeat(LOITER, True), bench.heartbeat)) == [(0, 0, 0, 0)]
    assert sticks(bench.run(300)) == []


def test_a_person_can_ask_it_to_let_go_and_to_engage():
    bench = Bench()
    bench.run(5)
    assert (bench.ask(0), bench.agent.supervisor.state) == ([mavlink.MAV_RESULT_ACCEPTED], State.RELEASED)
    assert (bench.ask(1, command=400), sticks(bench.run(90))) == ([mavlink.MAV_RESULT_UNSUPPORTED], [])
    assert (bench.ask(1), bench.agent.supervisor.state) == ([mavlink.MAV_RESULT_ACCEPTED], State.ENGAGED)


@pytest.mark.parametrize(
    ("changes", "kind"),
    [({}, FOLLOWABLE), ({"emitter": 1}, TRAFFIC), ({"emitter": 0}, TRAFFIC), ({"flags": 0b10001111}, TRAFFIC)],
)
def test_only_a_simulated_uav_is_followed(changes, kind):
    bench = Bench()
    for _ in range(30):
        bench.tick(bench.track(77, **changes))
    pilot = bench.agent.pilot
    assert pilot.picture.live[0].tolist() == [True, True, False, False]
    assert (pilot.picture.kind[0, 1], pilot.followed[0]) == (kind, 1 if kind == FOLLOWABLE else -1)


def test_a_late_track_keeps_its_own_time_and_an_overtaken_one_is_dropped():
    bench = Bench()
    bench.run(6)
    first = bench.track(77)
    bench.run(6)
    second = bench.track(77)
    bench.run(12)
    bench.tick(second, first)
    assert bench.agent.tracks.reports[0, 1] == pytest.approx([9000, 100, -5000, -200, 30, 5, 0.2], abs=0.02)


def test_a_track_that_has_gone_is_dropped_at_once_and_a_silent_one_ages_out():
    bench = Bench()
    bench.tick(bench.track(77), bench.track(78))
    bench.tick(bench.track(77, GONE_S))
    bench.run(12)
    assert bench.agent.pilot.picture.live[0].tolist() == [True, False, True, False]
    bench.run(190)
    assert not bench.agent.pilot.picture.live[0, 1:].any()


def test_too_many_tracks_is_a_fault_and_slots_are_used_again():
    bench = Bench(slots=2)
    bench.tick(bench.track(77), bench.track(78))
    assert (bench.agent.supervisor.faults, bench.agent.tracks.addresses) == (Fault.TRACKS_FULL, [1, 77])
    bench.run(8 * 60)
    assert np.isnan(bench.agent.tracks.reports[0, 1, TIME])
    bench.tick(bench.track(78))
    assert (bench.agent.supervisor.faults, bench.agent.tracks.addresses) == (0, [1, 78])


def test_ticks_leave_no_cycles_for_the_frozen_collector():
    bench = Bench()
    records = Records(bench.agent)
    bench.run(70)
    gc.collect()
    gc.disable()
    try:
        for _ in range(300):
            bench.tick(bench.track(77))
            records.tick(0, 0, 0, 0), records.decision(0), records.status(0)
        assert gc.collect() == 0
    finally:
        gc.enable()


def test_a_million_malformed_frames_cause_no_crash_and_almost_none_pass():
    rng, good = np.random.default_rng(0), [frame[4] for frame in Bench().frames()]
    width, passed = max(map(len, good)), 0
    table = np.array([list(frame.ljust(width, b"\0")) for frame in good], np.uint8)
    for decoder in 50 * [Decoder(), Decoder(stream=True)]:
        batch = table[rng.integers(len(good), size=10_000)]
        batch[np.arange(10_000), rng.integers(1, 18, 10_000)] ^= rng.integers(1, 256, 10_000, np.uint8)
        batch[::4, 1:] = rng.integers(256, size=(2500, width - 1))
        passed += len(decoder.decode(batch.tobytes()))
    assert passed < 50  # the checksum has 16 bits


def test_well_formed_frames_of_nonsense_never_give_sticks_out_of_range():
    bench, rng = Bench(slots=8, team=(1, 2)), random.Random(0)
    records = Records(bench.agent)
    layouts = [each for each in vars(messages).values() if isinstance(each, messages.Layout) and each is not HEARTBEAT]
    words = [struct.pack("<f", value) for value in (math.nan, math.inf, -math.inf, 3e38, -3e38, 1e-40, 0.0, 1.0)]
    flown = 0
    for _ in range(6000):
        frames = bench.frames(bench.track(rng.randrange(1, 12)))
        for _ in range(8):
            message_id, _, _, payload, _ = rng.choice(frames)
            if rng.random() < 0.5 or message_id == HEARTBEAT.id:
                message_id, payload = rng.choice(layouts).id, payload[:4] + rng.randbytes(251)
            at = rng.randrange(4, len(payload) - 3)
            payload = payload[:at] + rng.choice([*words, rng.randbytes(4)]) + payload[at + 4 :]
            sender = rng.choice([(1, 1), (2, 191), (255, 190)])
            frames.insert(rng.randrange(len(frames)), (message_id, *sender, payload, b""))
        for channels in sticks(bench.agent.tick(bench.index, frames)):
            assert channels == (0, 0, 0, 0) or all(1000 <= channel <= 2000 for channel in channels)
            flown += 1
        records.tick(0, 0, 0, 0), records.decision(0), records.status(0)
        bench.index += 1
        if bench.agent.supervisor.state is State.RELEASED:
            bench.ask(1)
    assert flown > 1000


def test_nothing_is_compiled_after_the_warm_up():
    script = """
import gc, numba
from tests.onboard.test_agent import Bench
bench = Bench()
bench.agent.warm_up()
compiled = lambda: sum(len(k.overloads) for k in gc.get_objects() if isinstance(k, numba.core.dispatcher.Dispatcher))
before = compiled()
for _ in range(130):
    bench.tick(bench.track(77))
print(compiled() - before, bench.agent.supervisor.state.name)
"""
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True) == "0 ENGAGED\n"
