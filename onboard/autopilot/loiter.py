"""Taking our targets back once the runtime has stopped. It loads no kernel, so that it starts at once."""

import os
from pathlib import Path

from onboard.autopilot.dialogue import Dialogue
from onboard.autopilot.messages import select_loiter
from onboard.core.errors import UserError
from onboard.link.messages import ARMED, GUIDED, mavlink

WAIT_S = 5.0


def send_to_loiter(dialogue: Dialogue, wait_s: float = WAIT_S) -> tuple[str, bool]:
    """The mode in which the aircraft is left, and whether we asked for one. Only GUIDED is ever changed."""
    asked = False
    for mode, flags in dialogue.arduplane(wait_s):
        if mode != GUIDED or not flags & ARMED:
            entry = mavlink.enums["PLANE_MODE"].get(mode)
            return entry.name.removeprefix("PLANE_MODE_") if entry else str(mode), asked
        dialogue.link.send([select_loiter(dialogue.system)])
        asked = True
    raise UserError(f"vehicle {dialogue.system} is still in GUIDED after {wait_s:g} s: take it over by hand")


def steering_mark(system: int) -> Path | None:
    """Under systemd, a file in memory that exists while our targets may be in force, and outlives a killed runtime."""
    folder = os.environ.get("RUNTIME_DIRECTORY", "").partition(":")[0]
    return Path(folder, f"steering-{system}") if folder else None
