"""Fits the manoeuvre filter's tables from priors and scripted flights: `python -m sitl.maneuvers.fit`."""

import msgspec
import numpy as np
from scipy import ndimage, optimize

from onboard.core.jit import kernel
from onboard.core.layout import ROLL, Floats, Ints
from onboard.explain.filter import BINS, EVIDENCE, FORMAT, MANEUVERS, TABLES, Phase, Tables, believe, binned
from sitl.airframes import load_aircraft
from sitl.maneuvers.scripts import fly_scripts, with_noise

FLIGHTS = {"f16": 16, "aerosonde": 10}
_MIRRORED = np.array([0, 1, 2, 4, 3, 6, 5, 7, 8, 9, 10, 11])
_BLUR_BINS = 0.6
_UNSEEN = 0.01  # the share of each likelihood that is spread evenly, for flying that no script had
# The prior count of a change of phase. Any may give way to an ordinary one, but a loop has only its own way in.
_TO_ORDINARY = 2.0


def examples() -> list[tuple[Ints, Ints]]:
    """Evidence and truth, of each flight as it was, and of its mirror image with sensor noise."""
    rng, found = np.random.default_rng(0), []
    for seed, (name, count) in enumerate(FLIGHTS.items()):
        aircraft = load_aircraft(name)
        for flight in fly_scripts(aircraft, count, seed, fitting=True):
            mirrored = with_noise(flight, rng).states
            mirrored[:, ROLL] *= -1
            found.append((binned(aircraft.airframe, flight.states), flight.phases))
            found.append((binned(aircraft.airframe, mirrored), _MIRRORED[flight.phases]))
    return found


def fit(flights: list[tuple[Ints, Ints]]) -> tuple[Floats, Floats]:
    """Both tables are counted. The evidence is far from independent, so each node then gets a fitted exponent."""
    changes = np.tile(np.where(np.array(Phase) < Phase.PULL_UP, _TO_ORDINARY, 0.0), (len(Phase), 1))
    counts = np.zeros((len(EVIDENCE), BINS, len(Phase)))
    for bins, phases in flights:
        np.add.at(changes, (phases[:-1], phases[1:]), 1.0)
        np.add.at(counts, (np.arange(len(EVIDENCE)), bins, phases[:, None]), 1.0)
    transition, counts = changes / changes.sum(1, keepdims=True), ndimage.gaussian_filter1d(counts, _BLUR_BINS, 1)
    log_likelihood = np.log((1 - _UNSEEN) * counts / counts.sum(1, keepdims=True) + _UNSEEN / BINS)

    def surprise(exponents: Floats) -> float:
        weighed = exponents[:, None, None] * log_likelihood
        return sum(_surprise(transition, weighed, *flight) for flight in flights) / sum(len(f[1]) for f in flights)

    best = optimize.minimize(surprise, np.full(len(EVIDENCE), 0.5), bounds=[(0.02, 3.0)] * len(EVIDENCE), tol=3e-4)
    return transition, best.x[:, None, None] * log_likelihood


@kernel
def _surprise(transition: Floats, log_likelihood: Floats, bins: Ints, phases: Ints) -> float:
    """The sum of −log P(the true manoeuvre | the evidence so far), with a limit on what one step can cost."""
    belief, scratch, total = np.zeros(len(transition)), np.empty(len(transition)), 0.0
    for step, truth in enumerate(phases):
        believe(transition, log_likelihood, bins[step], belief, scratch)
        right = 0.02
        for phase in range(len(belief)):
            right += belief[phase] * (MANEUVERS[phase] == MANEUVERS[truth])
        total -= np.log(right)
    return total


if __name__ == "__main__":
    changing, seeing = fit(examples())
    rows = [[float(f"{chance:.5g}") for chance in row] for row in changing]
    tables = Tables(FORMAT, "python -m sitl.maneuvers.fit", rows, seeing.round(2).tolist())
    TABLES.write_bytes(msgspec.json.encode(tables) + b"\n")
