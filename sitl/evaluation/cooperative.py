"""Episodes of the cooperative task, for a learned team or the scripted one."""

from collections.abc import Callable, Iterator
from typing import Any, Literal

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.layout import Floats32
from sitl.cooperative.dynamics import ACTION_SIZE
from sitl.cooperative.observation import FEATURE_SIZE, observe_intruder, observe_team
from sitl.cooperative.rules import fly_intruder, fly_team
from sitl.cooperative.world import INTRUDER, LEAD, PERIOD_S, TEAM, Outcome, World
from sitl.evaluation.statistics import share_interval

Intruder = Literal["evasive", "steady", "self"]
Policy = Callable[[Floats32], Floats32]  # from observations to actions

_BATCH = 500


def flown(
    airframe: Airframe, policy: Policy, scripted: bool, intruder: Intruder, episodes: range, seed: int
) -> Iterator[tuple[World, Floats32]]:
    """The world and the team's observation, before each decision and at the end. An episode depends on its number."""
    world, size = World(airframe, len(episodes)), len(episodes)
    for row, episode in enumerate(episodes):
        world.reset(row, np.random.default_rng([seed, episode]))
    ours, theirs = np.zeros((size * TEAM, FEATURE_SIZE), np.float32), np.zeros((size, FEATURE_SIZE), np.float32)
    while True:
        observe_team(world, ours)
        yield world, ours
        if world.outcome.all():
            return
        if intruder == "self":
            observe_intruder(world, theirs)
            world.actions[:, INTRUDER] = policy(theirs).clip(-1, 1)
        else:
            fly_intruder(world, np.full(size, intruder == "evasive"))
        if scripted:
            fly_team(world)
        else:
            world.actions[:, :TEAM] = policy(ours).reshape(size, TEAM, ACTION_SIZE).clip(-1, 1)
        world.step()


def evaluate_cooperative(
    airframe: Airframe, policy: Policy, episodes: int, seed: int, scripted: bool = False, intruder: Intruder = "evasive"
) -> dict[str, Any]:
    outcomes, wingman_lost, decisions = np.zeros(len(Outcome), np.int64), 0, 0
    closest_m: list[float] = []
    for first in range(0, episodes, _BATCH):
        batch = range(episodes)[first : first + _BATCH]
        *_, (world, _) = flown(airframe, policy, scripted, intruder, batch, seed)
        outcomes += np.bincount(world.outcome, minlength=len(Outcome))
        wingman_lost += int((~world.flying[:, LEAD + 1 : TEAM]).any(1).sum())
        closest_m += world.closest_m.tolist()
        decisions += int(world.decisions.sum())
    counts = {outcome.name.lower(): int(outcomes[outcome]) for outcome in Outcome if outcome}
    counts["wingman_lost"] = wingman_lost
    return {
        "episodes": episodes,
        **{name: count / episodes for name, count in counts.items()},
        "mean_s": PERIOD_S * decisions / episodes,
        "min_separation_m": min(closest_m),
        "median_closest_m": float(np.median(closest_m)),
        "intervals": {name: share_interval(count, episodes) for name, count in counts.items()},
    }
