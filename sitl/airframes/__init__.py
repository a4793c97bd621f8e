"""Airframe files: what the pilot knows, how JSBSim loads the aircraft, and where the control test flies it."""

from pathlib import Path

import msgspec

from onboard.core import settings
from onboard.core.airframe import Airframe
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
    cruise_alpha_rad: float = 0.0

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
    heading_step_rad: Positive
    altitude_step_m: Positive
    speed_step_mps: Positive


class Aircraft(Settings, frozen=True):
    airframe: Airframe
    jsbsim: Model
    control_test: ControlTest
    format: int = FORMAT
    turn_mps: Positive | None = None  # the speed at which rule pilots turn; the default is the slowest command

    @property
    def best_turn_mps(self) -> float:
        return self.turn_mps or self.airframe.commands.slow_mps


def load_aircraft(name: str) -> Aircraft:
    """A built-in airframe by name, or a user's by the path of its TOML file."""
    path = settings.find(name, _BUILT_IN, "airframe")
    data = settings.read(path, toml=True)
    settings.require_format(data, FORMAT, path)
    aircraft = settings.convert(data, Aircraft, path)
    if aircraft.jsbsim.folder is None:
        return aircraft
    folder = str((path.parent / aircraft.jsbsim.folder).resolve())
    return msgspec.structs.replace(aircraft, jsbsim=msgspec.structs.replace(aircraft.jsbsim, folder=folder))
