"""Every kind of bundle, by its manifest's `task`."""

from onboard.pilot.game import Game
from onboard.pilot.kind import Kind
from onboard.pilot.pursuit import Pursuit

KINDS: dict[str, type[Kind]] = {
    "game": Game,
    "pursuit": Pursuit,
}
