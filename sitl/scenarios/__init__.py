"""Scenario files: who flies, under which rules, in what weather, and what goes wrong."""

from pathlib import Path
from typing import Annotated, Literal

import msgspec

from onboard.allocation.allocators import ALLOCATORS
from onboard.core import settings, toml_files
from onboard.core.settings import Settings
from onboard.runtime.setup import MAX_TEAM, System, Terms
from sitl.game.rules import Variant
from sitl.scenarios.faults import AnyFault, Kill
from sitl.scenarios.visitors import MAX_ACTS, MAX_VISITORS, Act, Visitor, check_visitors
from sitl.tracking.starts import Start

FORMAT = 1
MAX_DURATION_S = 86_400.0
MAX_FAULTS = 256

# The keys whose values are our words, in any letter case.
_NAMES = {"action", "allocator", "category", "follower", "kind", "mode", "rules", "sensor", "source", "start"}


class Side(Settings, frozen=True):
    size: Annotated[int, msgspec.Meta(ge=1, le=MAX_TEAM)]
    allocator: str | None = None

    def __post_init__(self) -> None:
        if self.allocator is not None and self.allocator not in ALLOCATORS:
            raise ValueError(f"no allocator {self.allocator!r}: choose from {', '.join(ALLOCATORS)}")


class Origin(Settings, frozen=True):
    lat_deg: Annotated[float, msgspec.Meta(ge=-80, le=80)] = 0.0
    lon_deg: Annotated[float, msgspec.Meta(ge=-180, le=180)] = 0.0


class Wind(Settings, frozen=True):
    speed_mps: Annotated[float, msgspec.Meta(ge=0, le=50)] = 0.0
    from_deg: Annotated[float, msgspec.Meta(ge=0, le=360)] = 0.0
    turbulence_mps: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.0  # the standard deviation on each axis


class Scenario(Settings, frozen=True):
    """Our vehicles have the system ids from 1, and theirs follow. A shadow scenario has visitors in place of them."""

    ours: Side
    theirs: Side | None = None
    format: int = FORMAT
    duration_s: Annotated[float, msgspec.Meta(gt=0, le=MAX_DURATION_S)] = 600.0
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    rules: Variant | Literal["score"] = "standard"
    start: Start | None = None  # one of the score game's, in place of two lines abreast
    origin: Origin = Origin()
    wind: Wind = Wind()
    fence: str | None = None  # a file, relative to the scenario's
    port: Annotated[int, msgspec.Meta(ge=1024, le=65_535)] | None = None  # the first vehicle's; None takes free ones
    forward: Annotated[int, msgspec.Meta(ge=1024, le=65_535)] | None = None  # a ground station's port, on loopback
    external: tuple[System, ...] = ()  # vehicles whose runtimes the user starts
    faults: Annotated[tuple[AnyFault, ...], msgspec.Meta(max_length=MAX_FAULTS)] = ()
    visitors: Annotated[tuple[Visitor, ...], msgspec.Meta(max_length=MAX_VISITORS)] = ()
    operator: Annotated[tuple[Act, ...], msgspec.Meta(max_length=MAX_ACTS)] = ()
    shadow: Terms = Terms()

    def __post_init__(self) -> None:
        if (self.theirs is None) != bool(self.visitors):
            raise ValueError("give either `theirs`, for a game, or `visitors`, for the shadow task")
        if self.theirs and (self.operator or self.shadow != Terms()):
            raise ValueError("a game has no `operator` and no `shadow` settings")
        if self.visitors and (self.start or self.rules != "standard"):
            raise ValueError("the shadow task has no `rules` and no `start`")
        check_visitors(self.visitors, self.operator, self.ours.size)
        scripted: list[AnyFault | Act] = [*self.faults, *self.operator]
        named = [*self.external, *(system for each in scripted for system in each.vehicles or ())]
        if (highest := max(named, default=0)) > self.vehicles:
            raise ValueError(f"there is no vehicle {highest}: this scenario's are 1 to {self.vehicles}")
        if self.start and self.vehicles > 2:
            raise ValueError(f"the start {self.start!r} is for one against one")
        if self.port and self.port + self.vehicles > 65_536:
            raise ValueError(f"port {self.port} leaves no room for {self.vehicles} vehicles")
        if self.port and self.forward in range(self.port, self.port + self.vehicles):
            raise ValueError(f"port {self.forward} is a vehicle's own, so a ground station cannot be listening there")
        if self.external and self.port is None:
            raise ValueError("external runtimes need a port to connect to")
        if any(isinstance(fault, Kill) and fault.affects(system) for fault in self.faults for system in self.external):
            raise ValueError("an external runtime is not ours to kill")

    @property
    def vehicles(self) -> int:
        return self.ours.size + (self.theirs.size if self.theirs else 0)

    def team_of(self, system: int) -> list[int]:
        first_of_theirs = self.ours.size + 1
        return list(
            range(1, first_of_theirs) if system < first_of_theirs else range(first_of_theirs, self.vehicles + 1)
        )

    def allocator_of(self, system: int) -> str:
        if self.theirs and system > self.ours.size:
            return self.theirs.allocator or "nearest"
        return self.ours.allocator or "default"


def load_scenario(name: str, **overrides: object) -> Scenario:
    """A built-in scenario by name, or a user's by its path. An override of None leaves the file's value."""
    path = toml_files.find(name, Path(__file__).parent, "scenario")
    scenario = toml_files.load(path, Scenario, FORMAT, _NAMES)
    if given := {key: value for key, value in overrides.items() if value is not None}:
        scenario = settings.convert(msgspec.to_builtins(scenario) | given, Scenario, "the options")
    if scenario.fence is None:
        return scenario
    return msgspec.structs.replace(scenario, fence=str(toml_files.locate(path.parent, scenario.fence)))
