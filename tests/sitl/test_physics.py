"""ArduPilot's JSON backend, with the test in ArduPilot's place."""

import json
import signal
import socket
import struct

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sitl.ardupilot.aircraft import Launched
from sitl.ardupilot.backend import Backend
from sitl.scenarios import Wind
from tests.processes import free_port
from tests.sitl.bench import AIRCRAFT

IDLE, CRUISE = (1500, 1500, 1000, 1500), (1500, 1500, 1700, 1500)


def packet(count, pulses, magic=18458, outputs=16):
    return struct.pack(f"<HHI{outputs}H", magic, 300, count, *pulses, *[0] * (outputs - 4))


def fly(*legs, wind=None):
    backend = Backend(lambda: Launched(AIRCRAFT, wind or Wind(), 1000.0, 0))
    pulses = [each for seconds, each in legs for _ in range(round(300 * seconds))]
    lines = [json.loads(backend.answer(packet(count, each))) for count, each in enumerate(pulses)]
    lines = [line.pop("imu") | line for line in lines]
    return backend, {key: np.array([line[key] for line in lines]) for key in lines[0]}


def test_the_inertial_readings_integrate_to_the_flight():
    _, flown = fly((1, IDLE), (4, CRUISE), (2, (1600, 1600, 1900, 1500)), wind=Wind(6, 300, 1))
    assert not flown["position"][299].any() and flown["airspeed"][299] == 0
    assert np.diff(flown["timestamp"]) == pytest.approx(1 / 300)
    truth, turned = Rotation.from_euler("ZYX", flown["attitude"][:, ::-1]), Rotation.identity()
    for rates in flown["gyro"]:
        turned *= Rotation.from_rotvec(rates / 300)
    assert (truth[-1].inv() * truth[0] * turned).magnitude() < 0.01
    velocity = np.cumsum(truth.apply(flown["accel_body"]) + np.array([0, 0, 9.80665]), axis=0) / 300
    assert velocity == pytest.approx(flown["velocity"], abs=0.02)
    assert np.cumsum(velocity, axis=0) / 300 == pytest.approx(flown["position"], abs=0.3)
    assert flown["airspeed"][749] == pytest.approx(25 * (1.1117 / 1.225) ** 0.5, abs=0.2)  # equivalent, at 1,000 m


@pytest.mark.parametrize(("channel", "axis"), [(0, 0), (1, 1), (3, 2)])
def test_a_long_pulse_rolls_right_pitches_up_or_yaws_right(channel, axis):
    pulses = [1750 if k == channel else us for k, us in enumerate(CRUISE)]
    assert fly((2, CRUISE), (0.2, pulses))[1]["gyro"][-1, axis] > 0.1


def test_it_stops_at_the_ground_repeats_an_answer_and_starts_again_with_ardupilot():
    backend, flown = fly((2, CRUISE), (3, (1500, 1200, 1000, 1500)))
    assert backend.aircraft.down and not flown["velocity"][-1].any() and 0 <= flown["position"][-1, 2] < 1
    assert json.loads(backend.answer(packet(1499, IDLE)))["timestamp"] == flown["timestamp"][-1]
    assert json.loads(backend.answer(packet(0, IDLE, 29569, 32)))["position"] == [0, 0, 0]


def test_the_command_answers_packets_and_counts_the_rest(start_cli, cli):
    port = free_port()
    process = start_cli("physics", "--port", port, "--json")
    assert "aerosonde.parm" in process.stderr.readline()
    assert "in use" in cli("physics", "--port", port, refused=True)
    assert "speed_mps" in cli("physics", "--wind", "nan", refused=True)
    with socket.socket(type=socket.SOCK_DGRAM) as ardupilot:
        ardupilot.settimeout(60)
        for data in (b"", b"hello", packet(0, IDLE)[:-1], packet(0, IDLE)):
            ardupilot.sendto(data, ("127.0.0.1", port))
        answer = ardupilot.recv(4096)
    assert answer[:2] == b"\n{" and answer[-2:] == b"}\n"
    process.send_signal(signal.SIGINT)
    assert json.loads(process.communicate(timeout=60)[0])["ignored"] == 3
