"""Airframe files: what the pilot knows, how JSBSim loads the aircraft, and where the control test flies it."""

from pathlib import Path
from typing import Annotated

import msgspec

from onboard.core import toml_files
from onboard.core.airframe import Airframe, Turn
from onboard.core.settings import Positive, Settings, Share

FORMAT = 1
RATE_HZ = 60  # of the physics
_BUILT_IN = Path(__file__).parent


class Model(Settings, frozen=True):
    """A JSBSim aircraft."""

    model: str
    folder: str | None = msgspec.field(default=None, name="root")  # a JSBSim root, relative to the airframe file
    properties: dict[str, float] = msgspec.field(default_factory=dict)  # set at every reset
    cruise_throttle: Share = 0.5
    cruise_alpha_rad: Annotated[float, msgspec.Meta(gt=-1, lt=1)] = 0.0

    @property
    def root(self) -> str | None:
        """Where JSBSim finds it; None is JSBSim's own folder. Ours are found by name, so a bundle holds no path."""
        if self.folder is None and (_BUILT_IN / "aircraft" / self.model).is_dir():
            return str(_BUILT_IN)
        return self.folder


class ControlTest(Settings, frozen=True):
    """Commands stay this close to the cruise point, and step by at most these."""

    altitude_range_m: Positive
    speed_range_mps: Positive
    heading_step_rad: Turn
    altitude_step_m: Positive
    speed_step_mps: Positive


class Aircraft(Settings, frozen=True):
    airframe: Airframe
    jsbsim: Model
    control_test: ControlTest
    format: int = FORMAT
    turn_mps: Positive | None = None  # the speed at which rule pilots turn; the default is the slowest command

    def __post_init__(self) -> None:
        self.airframe.require_separation(self.jsbsim.model)

    @property
    def best_turn_mps(self) -> float:
        return self.turn_mps or self.airframe.commands.slow_mps


def load_aircraft(name: str) -> Aircraft:
    """A built-in airframe by name, or a user's by the path of its TOML file."""
    path = toml_files.find(name, _BUILT_IN, "airframe")
    aircraft = toml_files.load(path, Aircraft, FORMAT, {"size"})
    if aircraft.jsbsim.folder is None:
        return aircraft
    folder = str(toml_files.locate(path.parent, aircraft.jsbsim.folder).resolve())
    return msgspec.structs.replace(aircraft, jsbsim=msgspec.structs.replace(aircraft.jsbsim, folder=folder))
