"""One flight in real time behind ArduPlane SITL, for test_arduplane.py. It writes FOLDER/figures.json.

The runtime is a real `skyherd run` on a pseudo-terminal held to 57,600 baud, and this script stands in for systemd.
"""

import contextlib
import json
import math
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np

from onboard.autopilot.messages import CHANGE_HEADING, FULL_COMMAND_INT, LOITER
from onboard.core.geodesy import LocalFrame
from onboard.link.frames import Decoder
from onboard.link.messages import COMPANION, ENGAGE, GUIDED, mavlink
from tests.sitl.arduplane import COMPANION_PORT, HOME, Pilot, connect, skyherd
from tests.sitl.bench import Wire

TRACK, WATCHDOG_S = 0xABC123, 2.0
WIND = ("--wind", 8, "--wind-from", 270, "--turbulence", 1)
FRAME = LocalFrame(*HOME[:2])


class Intruder:
    """A fixed-wing drone at 25 m/s in the same wind, on a figure of eight. It is reported at 1 Hz, to within 3 m."""

    def __init__(self, pilot):
        self.pilot, self.rng, self.rows = pilot, random.Random(1), []
        self.corners = [(900, 900), (900, -900), (-900, 900), (-900, -900)]
        self.place, self.heading, self.time_s, self.reported_s = np.array([1100.0, 300.0, 130.0]), 1.6, pilot.time_s, 0
        pilot.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_SIM_STATE, 1e5)
        pilot.watchers.append(self.see)

    def see(self, truth):
        if truth.get_type() != "SIM_STATE":
            return
        dt, self.time_s = self.pilot.time_s - self.time_s, self.pilot.time_s
        north, east = self.corners[0] - self.place[:2]
        if math.hypot(north, east) < 350:
            self.corners.append(self.corners.pop(0))
        self.heading += dt * np.clip(0.3 * math.remainder(math.atan2(east, north) - self.heading, math.tau), -0.1, 0.1)
        velocity = np.array([25 * math.cos(self.heading), 25 * math.sin(self.heading) + 8, math.sin(self.time_s / 20)])
        self.place += dt * velocity
        own = np.array([*FRAME.to_local(truth.lat_int / 1e7, truth.lon_int / 1e7), truth.alt - HOME[2]])
        station = self.place + np.array([*-100 * velocity[:2] / math.hypot(*velocity[:2]), 20])
        self.rows.append((self.time_s, math.dist(own, station), math.dist(own, self.place), own[2]))
        if self.time_s >= self.reported_s + 1:
            self.reported_s = math.floor(self.time_s)
            self.report([self.rng.gauss(x, 3) for x in self.place], [self.rng.gauss(v, 0.3) for v in velocity])

    def report(self, place, velocity):
        lat, lon = (round(1e7 * degrees) for degrees in FRAME.to_geodetic(*place[:2]))
        course = round(100 * math.degrees(math.atan2(velocity[1], velocity[0]))) % 36_000
        motion = course, round(100 * math.hypot(*velocity[:2])), round(100 * velocity[2])
        self.pilot.mav.adsb_vehicle_send(
            TRACK, lat, lon, 0, round(1e3 * (HOME[2] + place[2])), *motion, b"", 14, 0, 143, 0
        )


class Service:
    def __init__(self, resources, folder, pilot):
        self.resources, self.folder, self.pilot = resources, folder, pilot
        self.wire, self.fed_s, self.longest_s = Wire(connect(resources, COMPANION_PORT)), None, 0.0
        self.notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self.notify.bind("\0watchdog")
        self.environment = os.environ | {"NOTIFY_SOCKET": "@watchdog", "RUNTIME_DIRECTORY": str(folder)}
        (folder / "settings.toml").write_text(f'format = 1\nconnect = "{self.wire.url}"\n')
        self._done, thread = threading.Event(), threading.Thread(target=self._attend)
        thread.start()
        resources.callback(thread.join)
        resources.callback(self._done.set)

    def _attend(self):
        while not self._done.is_set():
            before_s = time.monotonic()
            time.sleep(0.01)
            self.wire.carry((now_s := time.monotonic()) - before_s)
            with contextlib.suppress(BlockingIOError):
                if b"WATCHDOG=1" in self.notify.recv(99):
                    self.longest_s, self.fed_s = max(self.longest_s, now_s - (self.fed_s or now_s)), now_s

    def start(self, command):
        options = {"env": self.environment, "stdout": subprocess.PIPE, "cwd": self.folder}
        return skyherd(self.resources, command, "--settings", "settings.toml", "--json", **options)

    def result(self, process):
        self.pilot.until(lambda: process.poll() is not None)
        return json.loads(process.stdout.read())

    def run(self):
        self.fed_s, process = None, self.start("run")
        self.pilot.until(lambda: self.fed_s, 600)
        return process

    def commands_in(self, seconds):
        """The numbers of those that the runtime sends meanwhile."""
        start = len(self.wire.carried["up"])
        self.pilot.wait(seconds)
        frames = Decoder().decode(bytes(self.wire.carried["up"][start:]))
        return [FULL_COMMAND_INT.unpack(frame[3])[4] for frame in frames if frame[0] == FULL_COMMAND_INT.id]

    def engage(self):
        self.pilot.select(GUIDED)
        self.pilot.until(lambda: CHANGE_HEADING in self.commands_in(0.5))
        self.pilot.command(mavlink.MAV_CMD_DO_FOLLOW, TRACK, 1200, COMPANION)

    def until_loiter(self, runtime, number):
        """Seconds from the signal to LOITER."""
        start_s = self.pilot.time_s
        runtime.send_signal(number)
        if number == signal.SIGSTOP:
            self.pilot.until(lambda: time.monotonic() - self.fed_s > WATCHDOG_S)
            runtime.kill()
        if number != signal.SIGTERM:
            runtime.wait()
            loiter = self.start("loiter")
            self.pilot.until(lambda: self.pilot.mode == LOITER, 60)
            self.resources.callback(loiter.wait)
        self.pilot.until(lambda: self.pilot.mode == LOITER, 60)
        return self.pilot.time_s - start_s


def set_parameter(pilot, name, value):
    pilot.mav.param_set_send(1, 1, name.encode(), value, mavlink.MAV_PARAM_TYPE_REAL32)
    pilot.wait(0.5)


def fence_verdicts(pilot, service):
    """What preflight says of a fence that is off, of a lone exclusion zone, and of an inclusion zone."""

    def verdict():
        return service.result(service.start("preflight"))["fence"]

    def upload(kind, radius_m, lat_deg):
        pilot.mav.mission_count_send(1, 1, 1, 1)
        pilot.wait(0.5)
        pilot.mav.mission_item_int_send(
            1, 1, 0, 0, kind, 0, 0, radius_m, 0, 0, 0, round(1e7 * lat_deg), 8 * 10**7, 0, 1
        )
        pilot.wait(0.5)
        return verdict()

    set_parameter(pilot, "FENCE_ENABLE", 0)
    verdicts = [verdict()]
    set_parameter(pilot, "FENCE_TYPE", 4)
    set_parameter(pilot, "FENCE_ENABLE", 1)
    verdicts.append(upload(mavlink.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION, 100, HOME[0] + 0.1))
    verdicts.append(upload(mavlink.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION, 2200, HOME[0]))
    return verdicts


def station_keeping(rows, start_s, end_s):
    """From joining, which is the first time within 30 m of the station, or after 120 s."""
    time_s, error_m = rows[(rows[:, 0] >= start_s) & (rows[:, 0] < end_s), :2].T
    joined = np.argmax((error_m <= 30) | (time_s > start_s + 120))
    return time_s[joined] - start_s, error_m[joined:]


def fly(resources, folder, half_s):
    pilot = Pilot(resources, folder, *WIND)
    service = Service(resources, folder, pilot)
    pilot.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
    figures = {"preflight": service.result(service.start("preflight"))}
    pilot.take_off()
    figures["fences"] = fence_verdicts(pilot, service)
    runtime, intruder, wire = service.run(), Intruder(pilot), service.wire
    pilot.wait(3)
    service.engage()
    start_s, before, wire.backlog = pilot.time_s, {way: len(data) for way, data in wire.carried.items()}, 0
    pilot.wait(half_s)
    figures["bytes_per_s"] = {way: (len(wire.carried[way]) - size) / half_s for way, size in before.items()}

    pilot.select(mavlink.PLANE_MODE_FLY_BY_WIRE_B)
    taken_s = pilot.time_s
    figures["commands_just_after_takeover"] = len(service.commands_in(1))
    figures["commands_after_takeover"] = service.commands_in(5)
    pilot.select(GUIDED)
    figures["commands_after_takeover"] += service.commands_in(7)
    figures["mode_after_takeover"] = pilot.mode
    pilot.command(ENGAGE, 1, 0, COMPANION)
    service.engage()
    resumed_s = pilot.time_s
    pilot.wait(half_s)

    rows = np.array(intruder.rows)
    legs = station_keeping(rows, start_s, taken_s), station_keeping(rows, resumed_s, pilot.time_s)
    errors_m = np.concatenate([leg[1] for leg in legs])
    figures |= {
        "joined_s": [leg[0] for leg in legs],
        "on_station": np.mean(errors_m <= 30),
        "station_rms_m": np.sqrt(np.mean(errors_m**2)),
        "min_separation_m": rows[rows[:, 0] >= start_s, 2].min(),
        "lowest_m": rows[:, 3].min(),
        "announced": [text for time_s, text in pilot.texts if time_s > start_s and "RELEASED" in text],
        "longest_unfed_s": service.longest_s,
        "killed_to_loiter_s": service.until_loiter(runtime, signal.SIGKILL),
    }
    np.save(folder / "station.npy", rows)
    for name, number in (("hung", signal.SIGSTOP), ("stopped", signal.SIGTERM)):
        pilot.wait(3)
        runtime = service.run()
        service.engage()
        figures[f"{name}_to_loiter_s"] = service.until_loiter(runtime, number)
    service.result(runtime)

    runtime = service.run()
    service.engage()
    runtime.kill()  # and nothing follows, as when the companion computer loses power
    pilot.until(lambda: pilot.mode != GUIDED, 600)
    return figures | {"mode_when_abandoned": pilot.mode}


if __name__ == "__main__":
    out = Path(sys.argv[1]).resolve()
    with contextlib.ExitStack() as stack:
        (out / "figures.json").write_text(json.dumps(fly(stack, out, float(sys.argv[2])), indent=1))
