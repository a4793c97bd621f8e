"""Aircraft-seconds per CPU second of in-process games with the whole pilot, beside bare JSBSim."""

import time

import jsbsim
import numpy as np

from onboard.allocation.allocators import make_allocator
from sitl.bundles import open_bundle
from sitl.evaluation.games import Fixture, jobs_of, play
from sitl.evaluation.statistics import mean_interval
from sitl.game.match import Team

ROUNDS = 5


def bare():
    """One stock f16 in a loop of `run()`, with nothing read or written: the limit."""
    jsbsim.FGJSBBase().debug_lvl = 0
    fdm = jsbsim.FGFDMExec(None)
    fdm.set_dt(1 / 60)
    fdm.load_model("f16")
    fdm["ic/h-sl-ft"], fdm["ic/vt-fps"] = 19_685, 800
    fdm["gear/gear-cmd-norm"] = fdm["gear/gear-pos-norm"] = 0
    began = time.process_time()
    for _ in range(50):
        fdm.reset_to_initial_conditions(0)
        fdm["propulsion/set-running"] = -1
        for _ in range(1800):
            fdm.run()
    return 50 * 30 / (time.process_time() - began)


def main():
    bundle = open_bundle(None)
    ours, theirs = (Team(bundle, 12, make_allocator(name, bundle.manifest.airframe)) for name in ("default", "nearest"))
    play(Fixture(ours, theirs, duration_s=2), [0])  # loads the kernels
    fixture, rates = Fixture(ours, theirs, duration_s=200), []
    for seeds in jobs_of(fixture, 2 * ROUNDS, 1):
        played = play(fixture, seeds)
        rates.append((played.aircraft_s / played.cpu_s, bare()))
    game, limit = np.transpose(rates)
    low, high = mean_interval(game / limit)
    print(f"12v12 {game.mean():,.0f}; bare JSBSim {limit.mean():,.0f}")
    print(f"share {(game / limit).mean():.2f} (95%: {low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
