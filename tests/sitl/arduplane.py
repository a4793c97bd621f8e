"""A real ArduPlane SITL behind `skyherd physics`, and a pilot at a ground station.

SITL listens on every interface, so this runs only in a network namespace that has nothing but loopback.
"""

import os
import socket
import subprocess
import sys
import time

from onboard.link.messages import mavlink
from sitl.ardupilot import PARAMETERS

BINARY = os.environ.get("ARDUPLANE")
ISOLATED = ["unshare", "--user", "--map-root-user", "--net", "--pid", "--fork", "--kill-child"]
HOME = 47.0, 8.0, 400.0
STATION_PORT, COMPANION_PORT = 5760, 5762


def skyherd(resources, *arguments, **options):
    return _start(resources, sys.executable, "-m", "skyherd", *arguments, **options)


def _start(resources, *command, **options):
    process = resources.enter_context(subprocess.Popen(list(map(str, command)), text=True, **options))
    resources.callback(process.kill)
    return process


def connect(resources, port):
    for _ in range(600):
        try:
            connection = resources.enter_context(socket.create_connection(("127.0.0.1", port)))
        except ConnectionRefusedError:
            time.sleep(0.1)
        else:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return connection
    raise TimeoutError(f"nothing listens on {port}")


class Pilot:
    """Waits in the autopilot's time. `watchers` are given each message."""

    def __init__(self, resources, folder, *weather, speedup=1):
        assert [name for _, name in socket.if_nameindex()] == ["lo"]
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        skyherd(resources, "physics", "--ground", HOME[2], *weather, stderr=subprocess.PIPE).stderr.readline()
        (quiet := folder / "quiet.parm").write_text("LOG_BACKEND_TYPE 0\n")
        options = ["--model", "JSON", "--defaults", f"{PARAMETERS},{quiet}", "--speedup", speedup]
        log = resources.enter_context((folder / "arduplane.txt").open("w"))
        home = ",".join(map(str, (*HOME, 0)))
        _start(resources, os.path.abspath(BINARY), *options, "--home", home, cwd=folder, stdout=log, stderr=log)
        self.socket = connect(resources, STATION_PORT)
        self.socket.settimeout(60)
        self.mav, self.last, self.texts, self.watchers, self.time_s = mavlink.MAVLink(self, 255, 190), {}, [], [], 0.0
        self.mav.robust_parsing = True
        self.until(lambda: "HEARTBEAT" in self.last)
        self.until(lambda: self.mode != mavlink.PLANE_MODE_INITIALIZING)
        self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_ATTITUDE, 1e5)
        self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAVLINK_MSG_ID_GLOBAL_POSITION_INT, 1e5)

    @property
    def mode(self):
        return self.last["HEARTBEAT"].custom_mode

    def write(self, data):
        self.socket.sendall(data)

    def until(self, condition, limit_s=120.0):
        give_up_s = self.time_s + limit_s
        while not condition():
            assert self.time_s < give_up_s, self.texts[-8:]
            data = self.socket.recv(65_535)
            assert data, "ArduPlane has stopped"
            for message in self.mav.parse_buffer(data) or ():
                self._hear(message)

    def _hear(self, message):
        kind = message.get_type()
        if kind == "STATUSTEXT":
            self.texts.append((self.time_s, message.text))
        if message.get_srcComponent() == 1 or kind == "COMMAND_ACK":
            self.last[kind] = message
            if kind == "ATTITUDE":
                self.time_s = message.time_boot_ms / 1e3
            elif kind == "HEARTBEAT":
                self.mav.heartbeat_send(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)
        for watcher in self.watchers:
            watcher(message)

    def wait(self, seconds):
        end_s = self.time_s + seconds
        self.until(lambda: self.time_s >= end_s, seconds + 1)

    def command(self, number, first, second=0, component=1):
        """Repeated each second until it is accepted."""
        for _ in range(120):
            self.last.pop("COMMAND_ACK", None)
            self.mav.command_long_send(1, component, number, 0, first, second, 0, 0, 0, 0, 0)
            again_s = self.time_s + 1

            def accepted():
                return (ack := self.last.get("COMMAND_ACK")) and (ack.command, ack.result) == (number, 0)

            self.until(lambda again_s=again_s: accepted() or self.time_s > again_s)
            if accepted():
                return
        raise TimeoutError(f"command {number}: {self.texts[-8:]}")

    def select(self, mode):
        self.command(mavlink.MAV_CMD_DO_SET_MODE, 1, mode)
        self.until(lambda: self.mode == mode)

    def take_off(self):
        self.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 1)
        self.select(mavlink.PLANE_MODE_TAKEOFF)
        self.until(lambda: self.last["GLOBAL_POSITION_INT"].relative_alt > 95_000, 60)
