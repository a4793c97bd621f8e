"""Every kind of bundle, by its manifest's `task`."""

from onboard.pilot.game import Game
from onboard.pilot.kind import Kind
from onboard.pilot.pursuit import Pursuit
from onboard.pilot.shadow import Shadow

KINDS: dict[str, type[Kind]] = {
    "game": Game,
    "pursuit": Pursuit,
    "shadow": Shadow,
}
