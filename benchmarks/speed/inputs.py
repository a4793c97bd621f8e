"""What a row needs before it can be timed: files to read, and vehicles to talk to. Each is made for a size."""

import contextlib
import json
import math
import platform
import socket
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import tomli_w

from tests.processes import free_port

SKYHERD = [sys.executable, "-m", "skyherd"]


class Inputs:
    def __init__(self, scratch: Path):
        self._scratch = scratch
        self.peers = contextlib.ExitStack()  # the flights that go on beside a row

    def n(self, size):
        return size

    def arch(self, _):
        return platform.machine()

    def folder(self, _=None):
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def out(self, _=None):
        return self.folder() / "out"

    def flight(self, seconds):
        return self._made(f"flight-{seconds}", "fly", "3v3", f"--duration={seconds}")

    def run(self, _):
        return self._made("run", "train", "maneuver", "--steps=1000", "--processes=1")

    def image(self, _):
        """This fetches the runtime's wheels with pip."""
        return self._made("image.tar", "image", f"--arch={platform.machine()}")

    def wheels(self, size):
        with tarfile.open(self.image(size)) as archive:
            archive.extractall(folder := self.folder(), filter="data")
        return folder / "wheels"

    def fence(self, points):
        angles = [math.tau * index / points for index in range(points - 1)]
        ring = [[8 + 0.1 * math.cos(angle), 47 + 0.1 * math.sin(angle)] for angle in [*angles, 0]]
        geometry = {"type": "Polygon", "coordinates": [ring]}
        return self._file(json.dumps({"type": "Feature", "properties": {"inclusion": True}, "geometry": geometry}))

    def game(self, size):
        return self._file(tomli_w.dumps({"ours": {"size": size}, "theirs": {"size": size}}))

    def patrol(self, visitors, **more):
        """One of ours, among hovering drones."""
        drone = {"kind": "multirotor", "source": "remote_id", "speed_mps": 5}
        places = [(600 + 100 * (index // 8), 100 * (index % 8), 100) for index in range(visitors)]
        drones = [drone | {"name": f"drone {n}", "route": [[*at, 600], [0, 600, 100]]} for n, at in enumerate(places)]
        origin = {"lat_deg": 47, "lon_deg": 8}
        return self._file(tomli_w.dumps({"ours": {"size": 1}, "origin": origin, "visitors": drones, **more}))

    def vehicle(self, _):
        """The link to a simulated aircraft that has no runtime."""
        return self._flying(6, external=[1])

    def runtime(self, tracks):
        """The link to one whose runtime hears these tracks."""
        return self._flying(tracks)

    def _flying(self, visitors, **more):
        with socket.socket(type=socket.SOCK_DGRAM) as station:
            station.bind(("127.0.0.1", 0))
            station.settimeout(300)
            scenario = self.patrol(visitors, port=(port := free_port()), forward=station.getsockname()[1], **more)
            command = [*SKYHERD, "fly", scenario, "--realtime", "--out", self.out()]
            flight = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            self.peers.callback(self.peers.enter_context(flight).terminate)
            station.recv(1)  # it is in the air
        return f"udpout:{port}"

    def _file(self, text):
        (path := self.folder() / "input.toml").write_text(text)
        return path

    def _made(self, name, *arguments):
        if not (path := self._scratch / name).exists():
            subprocess.run([*SKYHERD, *arguments, f"--out={path}"], stdout=subprocess.DEVNULL, check=True)
        return path
