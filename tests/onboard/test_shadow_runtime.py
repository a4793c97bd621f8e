"""The shadow runtime's settings, and its dealings with the autopilot."""

import gc
import math
import random
import struct

import numba
import pytest

from onboard.autopilot.messages import CHANGE_ALTITUDE, SYSTEM_STATUS
from onboard.bundles import SETTINGS, SHADOW
from onboard.core.errors import UserError
from onboard.link.messages import GUIDED, STICKS, mavlink
from onboard.operator.protocol import APPROVE, HOLD, REVOKE, Category
from onboard.runtime.agent import Agent
from onboard.runtime.options import load_options
from onboard.runtime.setup import Setup
from onboard.runtime.supervisor import Fault, State
from tests.onboard.shadow_bench import (
    BUNDLE,
    DRONE,
    GROUND_M,
    ORIGIN,
    Bench,
    adsb,
    following,
    other_system,
    remote_id,
    targets,
)


def test_a_vehicle_that_is_not_simulated_gets_guided_targets_and_no_sticks():
    bench = Bench()
    outbox = bench.run(2)
    assert bench.agent.supervisor.state is State.ENGAGED and len(targets(outbox)) == 30
    assert dict(targets(outbox))[CHANGE_ALTITUDE][3] == pytest.approx(GROUND_M + 150, abs=1)
    assert STICKS.id not in {message_id for message_id, _ in outbox}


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
def test_no_settings_file_goes_past_a_limit(cli, tmp_path, text, cause):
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


def test_the_agent_of_the_games_refuses_a_shadow_bundle():
    with pytest.raises(TypeError, match="without approval"):
        Agent(BUNDLE, Setup(1, [1], ORIGIN))
