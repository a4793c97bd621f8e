"""The jobs. Each prepares for a size, and returns what is to be timed.

They import what they need, so that a row pays for its own imports and no others.
"""

import contextlib
import io
import itertools
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

from benchmarks.speed.inputs import SKYHERD
from tests.processes import free_port


def command(arguments):
    from skyherd.cli import main

    def job():
        sys.argv = ["skyherd", *arguments]
        try:
            with contextlib.redirect_stderr(said := io.StringIO()):
                main()
        except SystemExit as stopped:
            if stopped.code > 1:  # 1 is a verdict, such as a missed budget, at the end of the whole job
                raise RuntimeError(f"{' '.join(sys.argv)}: {said.getvalue()}") from None

    return job


def help_command(_):
    return partial(subprocess.run, [*SKYHERD, "--help"], stdout=subprocess.DEVNULL, check=True)


def physics_command(seconds):
    """A thread takes ArduPlane's place, and its time is counted too."""
    port = free_port()

    def ardupilot():
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            link.settimeout(0.2)
            count = 0
            while count < 300 * seconds:
                packet = struct.pack("<HHI4H24x", 18458, 300, count, 1500, 1500, 1700, 1500)
                link.sendto(packet, ("127.0.0.1", port))
                with contextlib.suppress(TimeoutError):
                    count += bool(link.recv(4096))
        os.kill(os.getpid(), signal.SIGINT)

    def job():
        threading.Thread(target=ardupilot, daemon=True).start()
        command(["physics", f"--port={port}"])()

    return job


def predict(calls):
    import numpy as np

    from onboard.prediction import predict

    histories = np.random.default_rng(0).normal(size=(calls, 3, 3))
    return lambda: [predict(history, 1.0, 2.0) for history in histories]


def allocate(size):
    """Small matrices take turns, so that the processor's cache and branch predictor help neither size."""
    import numpy as np

    from onboard.allocation import allocate

    matrices = itertools.cycle(np.random.default_rng(0).random((max(1, 10**6 // size**2), size, size)))
    return lambda: allocate(next(matrices))


def load_fence(_, path):
    from onboard.core.geodesy import LocalFrame
    from onboard.safety.fence_files import load_fence

    return partial(load_fence, Path(path), LocalFrame(47.0, 8.0))


def find_logs(_, flight):
    from onboard.log.reader import find_logs

    return lambda: [(log.table("/tick"), log.table("/decision"), log.statuses()) for log in find_logs(Path(flight))]


def explain_flight(_, flight):
    from onboard.explain.timeline import explain_flight
    from onboard.log.reader import find_logs

    return lambda: explain_flight(find_logs(Path(flight)))


def pilot(aircraft):
    """One decision, allocation and control step of each aircraft, in as many duels."""
    from onboard.allocation.allocators import make_allocator
    from sitl.bundles import open_bundle
    from sitl.evaluation.games import Fixture, start
    from sitl.game.match import Team

    bundle = open_bundle(None)
    team = Team(bundle, 1, make_allocator("default", bundle.manifest.airframe))
    match = start(Fixture(team, team), list(range(aircraft)))
    match.sense()
    side = match.sides[0]

    def job():
        side.pilot.allocate()
        side.pilot.decide(side.plant.state)
        side.pilot.control(side.plant.state, side.pilot.everyone)

    return job


def _stepped(name, steps):
    import gymnasium

    env = gymnasium.make(f"trainer.envs.gym:skyherd/{name}")
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(steps)]

    def job():
        env.reset(seed=0)
        for action in actions:
            if any(env.step(action)[2:4]):
                env.reset()

    return job


control_environment, duel_environment = partial(_stepped, "Control-v0"), partial(_stepped, "Duel-v0")


def game_environment(steps):
    from trainer.envs.zoo import Game

    game = Game(size=3)

    def job():
        game.reset(seed=0)
        for _ in range(steps):
            game.step(dict.fromkeys(game.agents, (2, 2, 2)))

    return job
