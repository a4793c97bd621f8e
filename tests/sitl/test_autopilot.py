"""The commander, preflight and loiter, on the simulated vehicle."""

import contextlib
import math
import socket
import subprocess
import sys

import numpy as np
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st

from onboard.autopilot import messages
from onboard.autopilot.commander import Commander
from onboard.autopilot.dialogue import Dialogue
from onboard.autopilot.duty import board, on_duty
from onboard.autopilot.loiter import send_to_loiter
from onboard.autopilot.messages import CHANGE_ALTITUDE, CHANGE_HEADING, CHANGE_SPEED, LOITER, command
from onboard.autopilot.preflight import preflight
from onboard.core.errors import UserError
from onboard.core.layout import AIRSPEED, DOWN, EAST, NORTH, ROLL, STATE_SIZE, V_DOWN, YAW
from onboard.link.frames import Encoder
from onboard.link.messages import ATTITUDE, COMPANION, GUIDED, HEARTBEAT, mavlink
from sitl.vehicle.streams import Streams
from skyherd.commands import autopilot as commands
from tests.sitl.bench import AIRFRAME, Bench

ACCEPTED, DENIED, FAILED = mavlink.MAV_RESULT_ACCEPTED, mavlink.MAV_RESULT_DENIED, mavlink.MAV_RESULT_FAILED
RTL, LEVEL = mavlink.PLANE_MODE_RTL, (0.0, 0.0, 25.0)
anything = st.floats(-1e9, 1e9) | st.sampled_from([-1e-9, math.tau - 2.0 - 1e-9])


@pytest.fixture
def bench():
    with contextlib.closing(Bench()) as made:
        yield made


def parsed(sent):
    return [mavlink.MAVLink(None).parse_char(frame) for frame in Encoder(1, COMPANION).encode(sent)]


@given(st.tuples(anything, anything, anything), anything, anything, st.sampled_from([0.0, -60.0, -61.0, 1500.0]))
def test_every_target_is_one_that_arduplane_accepts(demand, yaw, altitude, ground_m):
    own = np.zeros(STATE_SIZE)
    own[YAW], own[DOWN], own[AIRSPEED] = yaw, -altitude, 25.0
    heading, height, speed = parsed(Commander(1, AIRFRAME, ground_m).steer(own, demand, 0.0))
    assert (heading.command, height.command, speed.command) == (43002, 43001, 43000)
    assert heading.param1 == 1 and 0 <= heading.param2 < 360 and 0 <= heading.param3 < 14.1
    assert height.frame == 0 and height.param3 == 0 and min(abs(height.z), abs(height.z + 1)) > 0.01
    assert 59.9 < height.z - ground_m < 1000.1
    assert speed.param1 == 0 and 20 <= speed.param2 <= 32


def test_airspeed_is_sent_as_equivalent_and_nan_is_never_sent():
    own, commander = np.zeros(STATE_SIZE), Commander(1, AIRFRAME, 1900.0)
    own[DOWN], own[AIRSPEED] = -100.0, 30.0
    assert parsed(commander.steer(own, (0, 0, 30), 0.0))[2].param2 == pytest.approx(30 * (1.0066 / 1.225) ** 0.5, 1e-3)
    assert commander.steer(own, (math.nan, 0, 30), 0.2) == commander.steer(own * math.nan, LEVEL, 0.4) == []


@pytest.mark.parametrize("demand", [(0.3, 0.0, 25.0), (-0.1, 2.0, 22.0), (0.0, -2.0, 30.0)])
def test_the_vehicle_flies_the_rates_that_are_asked(bench, demand):
    states = bench.fly(20, demand)[-300:]
    assert np.diff(np.unwrap(states[:, YAW])).mean() * 60 == pytest.approx(demand[0], abs=0.02)
    assert -states[:, V_DOWN].mean() == pytest.approx(demand[1], abs=0.3)
    assert states[:, AIRSPEED].mean() == pytest.approx(demand[2], abs=0.4)
    assert not bench.commander.refused(bench.time_s) and not bench.commander.unfenced


def test_the_vehicle_refuses_what_arduplane_refuses(bench):
    ask = bench.dialogue.command
    for fields in [(CHANGE_SPEED, 1, 25), (CHANGE_SPEED, 0, 33), (CHANGE_HEADING, 1, 360), (CHANGE_HEADING, 2, 10)]:
        assert ask(command(1, *fields)) == DENIED
    assert [ask(command(1, CHANGE_ALTITUDE, 0, z=z)) for z in (0, -1, math.nan, 99)] == [*3 * [DENIED], ACCEPTED]
    assert ask(messages.FULL_COMMAND_INT(0, 0, 0, 99, CHANGE_ALTITUDE, 1, 1, mavlink.MAV_FRAME_LOCAL_NED)) == DENIED
    assert [ask(command(1, messages.SET_INTERVAL, ATTITUDE.id, us)) for us in (20e3, 25e3)] == [DENIED, ACCEPTED]
    assert bench.dialogue.parameter("NO_SUCH") is None
    bench.autopilot.switch(LOITER, True)
    assert ask(command(1, CHANGE_SPEED, 0, 25)) == FAILED


def test_targets_have_arduplanes_quirks_and_last_until_the_mode_changes(bench):
    bench.link.send([command(1, CHANGE_HEADING, 1, 90, 0), command(1, CHANGE_ALTITUDE, 0, 0, 3, z=250)])
    bench.wait(15)
    assert abs(bench.state[ROLL]) < 0.02 and -bench.state[DOWN] < 156
    bench.link.send([command(1, CHANGE_HEADING, 1, 90, 5), messages.FULL_COMMAND_LONG(0, 0, 0, 200, 43001, 1, 1)])
    bench.wait(60)
    assert (bench.state[YAW], -bench.state[DOWN]) == pytest.approx((math.pi / 2, 200), rel=0.01)
    bench.autopilot.switch(LOITER, True)
    bench.autopilot.switch(GUIDED, True)
    bench.wait(10)
    assert bench.state[ROLL] > 0.3 and -bench.state[DOWN] == pytest.approx(200, abs=2)


def test_the_vehicles_fence_turns_back_a_forgotten_heading(bench):
    bench.link.send([(mavlink.MAVLINK_MSG_ID_PARAM_SET, b"\0\0\xfa\x43\1\1FENCE_RADIUS")])  # 500.0
    bench.fly(2, LEVEL)
    bench.wait(60)
    assert bench.autopilot.mode == RTL and math.hypot(*bench.state[[NORTH, EAST]]) < 500


def test_a_denied_or_unheard_command_is_noticed(bench):
    bench.autopilot.parameters["AIRSPEED_MAX"] = 24
    bench.fly(3, LEVEL)
    assert bench.commander.refused(bench.time_s)
    bench.fly(1, (0, 0, 23))
    assert not bench.commander.refused(bench.time_s)
    bench.fly(3, (0, 0, 23), deaf=True)
    assert bench.commander.refused(bench.time_s)


def test_streams_are_asked_for_again_and_a_fence_switched_off_is_seen(bench):
    board(bench.dialogue, AIRFRAME, 1)
    bench.autopilot.streams = Streams()
    bench.autopilot.streams.request(ATTITUDE.id, 250e3)
    bench.autopilot.parameters["FENCE_ENABLE"] = 0
    bench.fly(5, LEVEL)
    bench.link.discard()
    bench.wait(1)
    assert sum(frame[0] == ATTITUDE.id for frame in bench.link.receive()) == 10 and bench.commander.unfenced


def test_when_steering_stops_the_aircraft_circles_blind_and_loiters_once_heard(bench):
    bench.fly(3, (0.0, -3.0, 32.0))
    where = bench.state[:3].copy()
    bench.link.send(bench.commander.release())
    away = bench.fly(90, deaf=True)[:, :3] - where
    assert bench.autopilot.mode == GUIDED and np.hypot(*away[:, :2].T).max() < 350 and away[:, 2].max() < 8
    bench.fly(1)
    assert bench.autopilot.mode == LOITER and not bench.commander.in_force


@pytest.mark.parametrize("deaf", [False, True])
def test_a_pilot_is_never_overruled(bench, deaf):
    bench.fly(1, LEVEL)
    bench.autopilot.switch(RTL, True)
    bench.fly(8, deaf=deaf)
    assert send_to_loiter(bench.dialogue) == ("RTL", False)
    bench.fly(1)
    bench.autopilot.switch(GUIDED, True)  # his own GUIDED
    assert bench.commander.release() == []
    with on_duty(bench.dialogue, bench.commander, lambda: True):
        bench.fly(8)
    assert bench.autopilot.mode == GUIDED


def test_a_loop_that_fails_feeds_the_watchdog_until_then_and_ends_in_loiter(bench, tmp_path, monkeypatch):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        monkeypatch.setenv("NOTIFY_SOCKET", str(tmp_path / "notify"))
        monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path))
        with pytest.raises(ZeroDivisionError), on_duty(bench.dialogue, bench.commander, lambda: True) as running:
            assert running() and systemd.recv(99) == b"READY=1\nWATCHDOG=1" and not (tmp_path / "steering-1").exists()
            bench.fly(1, LEVEL)
            assert running() and (tmp_path / "steering-1").exists()
            raise ZeroDivisionError
    assert bench.autopilot.mode == LOITER and not (tmp_path / "steering-1").exists()


def test_loiter_loads_no_kernel():
    code = "import sys, skyherd.cli, onboard.autopilot.loiter, onboard.link.lease, onboard.runtime.options; "
    code += "sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_preflight_passes_and_changes_nothing(bench):
    before = dict(bench.autopilot.parameters)
    report = board(bench.dialogue, AIRFRAME, 1)
    assert report.origin_deg == pytest.approx((47, 8), abs=0.01) and report.ground_m == 0 and report.simulated
    assert (bench.autopilot.mode, bench.autopilot.parameters) == (GUIDED, before)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("FENCE_ENABLE", 0, "set FENCE_ENABLE to 1"),
        ("FENCE_ACTION", 0, "set FENCE_ACTION to 1"),
        ("FENCE_ACTION", 6, "set FENCE_ACTION to 1"),
        ("FENCE_TYPE", 5, "does not enclose"),
        ("FENCE_RADIUS", 0.1, "outside the autopilot's fence"),
        ("AIRSPEED_MAX", 22, "AIRSPEED_MAX is 22, and the airframe 'aerosonde' needs 32 to 40"),
        ("AIRSPEED_MIN", 9, "AIRSPEED_MIN is 9"),
        ("ROLL_LIMIT_DEG", 45, "needs at least 55"),
        ("GUIDED_P", 1000, "GUIDED_P is 1000"),
    ],
)
def test_preflight_names_the_setting_to_change(bench, name, value, cause):
    bench.autopilot.parameters[name] = value
    with pytest.raises(UserError, match=cause):
        board(bench.dialogue, AIRFRAME, 1)


def test_firmware_without_the_commands_is_refused(bench, monkeypatch):
    monkeypatch.setattr("sitl.vehicle.guided.Targets.change", lambda *_: mavlink.MAV_RESULT_UNSUPPORTED)
    assert "built without" in preflight(bench.dialogue, AIRFRAME, 1).problems["commands"][0]


@pytest.mark.parametrize(
    ("kind", "autopilot", "cause"), [(1, 12, "MAV_AUTOPILOT_PX4"), (2, 3, "MAV_TYPE_QUADROTOR"), (1, 99, "PILOT 99")]
)
def test_any_other_autopilot_is_refused_and_sent_no_command(bench, kind, autopilot, cause):
    heard = []
    bench.autopilot.heartbeat = lambda: HEARTBEAT(GUIDED, kind, autopilot, 129, 4, 3)
    bench.autopilot.read = lambda frame, _: heard.append(frame[0])
    for attempt in (lambda: board(bench.dialogue, AIRFRAME, 1), lambda: send_to_loiter(bench.dialogue)):
        with pytest.raises(UserError, match=f"{cause}.*only ArduPlane"):
            attempt()
    assert set(heard) == {HEARTBEAT.id}


@pytest.fixture
def link_options(bench, monkeypatch):
    monkeypatch.setattr(Dialogue.__init__, "__defaults__", (bench.wait,))
    return "--connect", f"udpout:{bench.vehicle.port}"


def test_the_preflight_command(bench, link_options, cli, capsys):
    assert cli("preflight", *link_options).items() >= {"passed": True, "fence": "ok", "simulated": True}.items()
    assert "only a shadow bundle" in cli("preflight", *link_options, "--bundle", "game", refused=True)
    assert "--connect" in cli("preflight", refused=True)
    assert "vehicle 1 is there" in cli("preflight", *link_options, "--system", 2, "--wait", 1, refused=True)
    bench.wait(2)
    bench.autopilot.parameters["FENCE_ENABLE"] = 0
    with pytest.raises(typer.Exit) as stopped:
        commands.preflight(connect=link_options[1])
    assert stopped.value.exit_code == 1 and "set FENCE_ENABLE to 1" in capsys.readouterr().out


def test_under_systemd_the_loiter_command_acts_only_on_a_runtimes_mark(bench, link_options, cli, tmp_path, monkeypatch):
    (settings := tmp_path / "settings.toml").write_text(f'format = 1\nconnect = "{link_options[1]}"')
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path))
    assert not cli("loiter", "--settings", settings)["changed"] and bench.autopilot.mode == GUIDED
    (tmp_path / "steering-1").touch()
    assert cli("loiter", "--settings", settings) == {"mode": "LOITER", "changed": True}
    assert not (tmp_path / "steering-1").exists()
