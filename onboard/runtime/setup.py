"""Everything, besides the bundle and the link, that decides how a runtime flies. The flight log stores it."""

from typing import Annotated, Any, Literal

import msgspec

from onboard.core.settings import Settings

MAX_SYSTEM = 250  # the ids above belong to ground stations
MAX_TEAM = 64
MAX_SLOTS = 128  # teammates and tracks together
MAX_ADDRESS = 0xFFFFFF  # a track's name is its 24-bit ICAO address, and a teammate's is its system id
MAX_APPROVAL_S = 3600

System = Annotated[int, msgspec.Meta(ge=1, le=MAX_SYSTEM)]
Address = Annotated[int, msgspec.Meta(ge=1, le=MAX_ADDRESS)]
Place = tuple[Annotated[float, msgspec.Meta(ge=-89, le=89)], Annotated[float, msgspec.Meta(ge=-180, le=180)]]


class Terms(Settings, frozen=True, omit_defaults=True):
    """How a shadow bundle is flown. None leaves the bundle's own value."""

    standoff_m: float | None = None  # `Station.check` has the limits of these two, which depend on the airframe
    above_m: float | None = None
    follower: Literal["learned", "classical"] | None = None
    approval_s: Annotated[float, msgspec.Meta(ge=1, le=MAX_APPROVAL_S)] = 600.0  # unless the operator says how long
    berth_m: Annotated[float, msgspec.Meta(ge=300, le=5000)] = 500.0  # from crewed and unknown traffic
    geoid_m: Annotated[float, msgspec.Meta(ge=-120, le=120)] = 0.0  # over the ellipsoid, if the autopilot does not say
    home_deg: Place | None = None  # where a recall leads; the origin by default
    echoes: Annotated[tuple[Address, ...], msgspec.Meta(max_length=2 * MAX_TEAM)] = ()  # our own transponders' tracks


class Setup(Settings, frozen=True):
    system: System
    team: Annotated[list[System], msgspec.Meta(max_length=MAX_TEAM)]  # ourselves included
    origin_deg: tuple[float, float]  # of the local frame
    allocator: str = "default"
    slots: Annotated[int, msgspec.Meta(le=MAX_SLOTS)] = MAX_SLOTS
    fence: Any = None  # from `Fence.to_data`
    ground_m: float = 0.0  # the origin's height above sea level; the pilot's altitudes are above it
    shadow: Terms = Terms()

    def __post_init__(self) -> None:
        if self.system not in self.team or self.team != sorted(set(self.team)):
            raise ValueError("the team lists each system id once, in rising order, and this vehicle's among them")
        if self.slots < len(self.team):
            raise ValueError("there must be a slot for each member of the team")
