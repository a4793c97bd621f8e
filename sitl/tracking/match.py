"""Score games of one against one, in-process. Evaluation and training both step these."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from onboard.core.layout import Bools, Floats, Ints
from onboard.pilot.policies import Maneuver
from sitl.game.match import Match, Team, make_side
from sitl.game.plant import Plant
from sitl.game.rules import Fate
from sitl.tracking.choosers import RuleChooser
from sitl.tracking.score import ScoreReferee


class ScoreMatch(Match):
    """`team` flies `policy`, or else its bundle's, against the rule opponent, whose links have no faults."""

    referee: ScoreReferee

    def __init__(
        self,
        team: Team,
        games: int,
        seed: int,
        policy: Maneuver | None = None,
        plants: Sequence[Plant | None] = (None, None),
    ) -> None:
        manifest, rival = team.bundle.manifest, replace(team, loss=0.0, delay_s=0.0, noise_m=0.0, refit=None)
        ours = make_side(team, 1, games, seed, policy, plants[0])
        theirs = make_side(rival, 1, games, seed, RuleChooser(manifest.airframe, games), plants[1])
        super().__init__(manifest, ours, theirs)
        self.referee = ScoreReferee(manifest.airframe, games, 1, 1, 1 / manifest.rates.maneuver_hz)

    def reset(
        self, games: Ints, starts: Floats, fuel_scales: Floats | None = None, winds: Floats | None = None
    ) -> None:
        super().reset(games, starts, fuel_scales, winds)
        for side in self.sides:
            side.pilot.assignment[games, 0] = 1


def outcomes(fate: Ints) -> dict[str, Bools]:
    """From each game's two fates. Success, failure, simultaneous and timeout exclude each other."""
    ours, theirs = np.transpose(fate)
    flying = ours == Fate.FLYING
    simultaneous = ~flying & (theirs != Fate.FLYING) & (ours != Fate.LOST_SEPARATION)
    return {
        "success": flying & (theirs != Fate.FLYING),
        "noncrash_success": flying & (theirs == Fate.CAPTURED),
        "failure": ~flying & ~simultaneous,
        "simultaneous": simultaneous,
        "timeout": flying & (theirs == Fate.FLYING),
        "crash": ours >= Fate.CRASHED,
        "lost_separation": ours == Fate.LOST_SEPARATION,
    }
