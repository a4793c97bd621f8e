"""A shadow scenario's other aircraft, and its scripted operator. `docs/shadow.md` describes each key."""

from hashlib import sha256
from typing import Annotated, Literal

import msgspec

from onboard.core.settings import NonNegative, Settings
from onboard.core.toml_files import folded
from onboard.operator.protocol import hashed_address
from onboard.runtime.setup import MAX_APPROVAL_S, MAX_SYSTEM, Address, System

MAX_VISITORS, MAX_WAYPOINTS, MAX_ACTS = 64, 256, 256
_IDENTITY_SIZE = 20

Metres = Annotated[float, msgspec.Meta(ge=-100_000, le=100_000)]
Speed = Annotated[float, msgspec.Meta(ge=1, le=250)]


class Waypoint(Settings, frozen=True, array_like=True):
    north_m: Metres
    east_m: Metres
    altitude_m: Annotated[float, msgspec.Meta(ge=0, le=20_000)]
    hover_s: NonNegative = 0.0


class Visitor(Settings, frozen=True):
    """It appears at its first waypoint, takes no notice of anyone, and vanishes at its last."""

    name: str
    kind: Literal["fixed_wing", "multirotor"]
    source: Literal["adsb", "remote_id", "mavlink"]
    speed_mps: Speed  # a fixed wing's through the air, a multirotor's over the ground
    route: Annotated[tuple[Waypoint, ...], msgspec.Meta(min_length=2, max_length=MAX_WAYPOINTS)]
    address: Address | None = None  # the ICAO address or the system id; Remote ID goes by the name
    category: Literal["uav", "crewed", "unknown"] = "uav"
    start_s: NonNegative = 0.0

    def __post_init__(self) -> None:
        if not (self.name.isprintable() and 0 < len(self.name) <= _IDENTITY_SIZE):
            raise ValueError(f"a name is 1 to {_IDENTITY_SIZE} printable characters, and {self.name!r} is not")
        if (self.address is None) != (self.source == "remote_id"):
            raise ValueError("ADS-B and MAVLink need an address, and Remote ID takes none")
        if self.source == "mavlink" and self.track > MAX_SYSTEM:
            raise ValueError(f"a MAVLink system id is at most {MAX_SYSTEM}")
        if self.category != "uav" and self.source != "adsb":
            raise ValueError("only ADS-B reports an aircraft that is not a UAV")
        if self.kind == "fixed_wing" and any(waypoint.hover_s for waypoint in self.route):
            raise ValueError("only a multirotor can hover")

    @property
    def identity(self) -> bytes:
        raw = self.name.encode()
        return raw.ljust(_IDENTITY_SIZE, b"\0") if len(raw) <= _IDENTITY_SIZE else sha256(raw).digest()[:_IDENTITY_SIZE]

    @property
    def track(self) -> int:
        return self.address or hashed_address(self.identity)


class Act(Settings, frozen=True):
    at_s: NonNegative
    action: Literal["approve", "revoke", "hold", "resume", "recall"]
    visitor: str | None = None
    seconds: Annotated[int, msgspec.Meta(ge=1, le=MAX_APPROVAL_S)] | None = None
    vehicles: Annotated[list[System], msgspec.Meta(min_length=1)] | None = None  # None is all of them

    def __post_init__(self) -> None:
        if (self.visitor is None) == (self.action in ("approve", "revoke")):
            raise ValueError("`approve` and `revoke` name a visitor, and the other actions do not")
        if self.seconds and self.action != "approve":
            raise ValueError("only `approve` takes seconds")


def check_visitors(visitors: tuple[Visitor, ...], acts: tuple[Act, ...], team: int) -> None:
    names, tracks = {each.name for each in visitors}, {each.track for each in visitors}
    if not len(names) == len(tracks) == len(visitors):
        raise ValueError("each visitor needs a name and an address of its own")
    if min(tracks, default=team + 1) <= team:
        raise ValueError(f"the addresses 1 to {team} are our vehicles'")
    for act in acts:
        track_named(visitors, act.visitor)


def track_named(visitors: tuple[Visitor, ...], name: str | None) -> int:
    """0 for no name. Letter case counts only where it tells two visitors apart."""
    if name is None:
        return 0
    alike = [each for each in visitors if folded(each.name) == folded(name)]
    if not (found := [each for each in alike if len(alike) == 1 or each.name == name]):
        raise ValueError(f"the operator names {name!r}, and there is no such visitor")
    return found[0].track
