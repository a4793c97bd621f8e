"""A batch of games between two pilots, in-process. Evaluation and training both step this."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from onboard.allocation.allocators import Allocator
from onboard.core.layout import STATE_SIZE, Floats, Ints
from onboard.core.picture import Picture
from onboard.inference.bundle import Bundle, Manifest
from onboard.pilot.pilot import Pilot
from onboard.pilot.policies import Maneuver
from sitl.bundles import aircraft_of
from sitl.game.opponents import Rule, RulePilot
from sitl.game.plant import JSBSimPlant, Plant
from sitl.game.reports import Reports
from sitl.game.rules import Fate, Referee, Variant


@dataclass(frozen=True)
class Team:
    bundle: Bundle
    size: int
    allocator: Allocator
    rule: Rule | None = None  # flies in place of the bundle's manoeuvre policy
    # Faults on this team's links alone.
    loss: float = 0.0
    delay_s: float = 0.0
    noise_m: float = 0.0
    refit: Callable[[Pilot], object] | None = None  # swaps layers of the new pilot, for baselines and ablations


@dataclass(frozen=True)
class Side:
    pilot: Pilot  # its picture is `Picture.of_teams`, with a sky for each game
    plant: Plant
    reports: Reports

    @property
    def size(self) -> int:
        return len(self.pilot.active) // len(self.pilot.assignment)


def make_side(
    team: Team,
    others: int,
    games: int,
    seed: int,
    policy: Maneuver | None = None,
    plant: Plant | None = None,
    measure: bool = False,
) -> Side:
    """`team` in each of `games` games. Unless told otherwise it flies its bundle's policy, on JSBSim."""
    bundle, size = team.bundle, games * team.size
    aircraft, rates = aircraft_of(bundle), bundle.manifest.rates
    seeds = np.random.SeedSequence(seed).generate_state(3).tolist()
    if team.rule is not None:
        policy = RulePilot(aircraft, size, team.rule, seeds[0])
    pilot = Pilot(bundle, Picture.of_teams(games, team.size, others), team.allocator, policy=policy)
    if team.refit is not None:
        team.refit(pilot)
    ticks = rates.control_hz // rates.maneuver_hz
    plant = plant or JSBSimPlant(aircraft.jsbsim, size, ticks, measure=measure, loss=team.loss, seed=seeds[1])
    reports = Reports(games, team.size + others, seeds[2])
    reports.loss[:], reports.noise_m[:] = team.loss, team.noise_m
    reports.delay[:] = np.ceil(round(team.delay_s * rates.maneuver_hz, 6))
    return Side(pilot, plant, reports)


class Match:
    """After `reset`, repeat `sense` and `advance`. Between the two, each policy's observation is ready."""

    def __init__(self, manifest: Manifest, ours: Side, theirs: Side, variant: Variant = "standard") -> None:
        self.sides, self.decisions, self._rates = (ours, theirs), 0, manifest.rates
        games, count = len(ours.pilot.assignment), ours.size + theirs.size
        self.referee = Referee(manifest.airframe, games, ours.size, theirs.size, variant)
        self.states = np.zeros((games, count, STATE_SIZE))
        self._broken, self._flying = np.zeros((2, games, count), np.bool_)
        self._columns = (slice(0, ours.size), slice(ours.size, count))

    def reset(
        self, games: Ints, starts: Floats, fuel_scales: Floats | None = None, winds: Floats | None = None
    ) -> None:
        """`starts` is (games, aircraft, STATE_SIZE), `fuel_scales` (games, aircraft), and `winds` (games, 3)."""
        self.referee.reset(games)
        for side, columns in zip(self.sides, self._columns, strict=True):
            side.pilot.reset(games)
            side.reports.reset(games)
            for k, game in enumerate(games):
                for place, aircraft in enumerate(range(columns.start, columns.stop)):
                    fuel_scale = 1.0 if fuel_scales is None else fuel_scales[k, aircraft]
                    wind = None if winds is None else winds[k]
                    side.plant.reset(game * side.size + place, starts[k, aircraft], fuel_scale, wind)
        self._gather()

    def sense(self) -> None:
        now_s = self.decisions / self._rates.maneuver_hz
        for side, columns in zip(self.sides, self._columns, strict=True):
            side.reports.update(now_s, self.states, self._flying, columns.start)
            side.pilot.sense(now_s, side.plant.state, side.reports.latest)

    def advance(self) -> None:
        """Decide, fly for one manoeuvre period, and judge. The aircraft of a game that is over stand still."""
        allocating = self.decisions % (self._rates.maneuver_hz // self._rates.allocation_hz) == 0
        playing = self._flying & ~self.referee.over()[:, None]
        for side, columns in zip(self.sides, self._columns, strict=True):
            side.pilot.active[:] = playing[:, columns].ravel()
            side.pilot.decide(side.plant.state)
            if allocating:
                side.pilot.allocate()
            side.plant.fly(side.pilot)
        self.decisions += 1
        self._gather()
        self.referee.judge(self.states, self._broken)
        np.equal(self.referee.fate, Fate.FLYING.value, self._flying)

    def _gather(self) -> None:
        for side, columns in zip(self.sides, self._columns, strict=True):
            self.states[:, columns] = side.plant.state.reshape(len(self.states), -1, STATE_SIZE)
            self._broken[:, columns] = side.plant.broken.reshape(len(self.states), -1)
        np.equal(self.referee.fate, Fate.FLYING.value, self._flying)
