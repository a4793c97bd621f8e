"""The world of a game: two sides, and a referee."""

import contextlib
from pathlib import Path
from typing import Any

from onboard.inference.bundle import Bundle
from sitl.game.rules import Fate, Referee
from sitl.game.starts import head_on
from sitl.scenarios import Scenario
from sitl.swarm.world import World
from sitl.tracking.score import ScoreReferee
from sitl.tracking.starts import draw_start

_OUTCOMES = {1: "win", 0: "draw", -1: "loss"}


class Game(World):
    def __init__(self, scenario: Scenario, bundle: Bundle, resources: contextlib.ExitStack) -> None:
        rates, airframe, named, seed = bundle.manifest.rates, bundle.manifest.airframe, scenario.start, scenario.seed
        sizes = scenario.ours.size, scenario.vehicles - scenario.ours.size
        self.referee = (
            ScoreReferee(airframe, 1, *sizes, 1 / rates.maneuver_hz)
            if scenario.rules == "score"
            else Referee(airframe, 1, *sizes, scenario.rules)
        )
        starts = draw_start(airframe, named, seed) if named else head_on(airframe, *sizes, seed)
        super().__init__(scenario, bundle, resources, starts)

    def over(self) -> bool:
        return bool(self.referee.over()[0])

    def progress(self) -> str:
        return " against ".join(str(count[0]) for count in self.referee.left())

    def result(self, folder: Path) -> dict[str, Any]:
        referee = self.referee
        ours, theirs = referee.left()
        return {
            "outcome": _OUTCOMES[int(referee.outcome()[0])],
            "vehicles": referee.fate.shape[1],
            "ours_left": int(ours[0]),
            "theirs_left": int(theirs[0]),
            "removed": [
                {"vehicle": system, "fate": Fate(referee.fate[0, system - 1]).name.lower(), "time_s": time_s}
                for system, time_s in self.left_s.items()
            ],
            "min_separation_m": float(referee.min_separation_m[0]),
        }

    def _judge(self) -> list[int]:
        self.referee.judge(self.fleet.state[None], self.fleet.broken[None])
        fates = self.referee.fate[0].tolist()
        return [system for system in self.flying if fates[system - 1] != Fate.FLYING]
