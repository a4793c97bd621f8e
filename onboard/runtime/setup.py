"""Everything, besides the bundle and the link, that decides how a runtime flies. The flight log stores it."""

from typing import Annotated, Any

import msgspec

from onboard.core.settings import Settings

MAX_SYSTEM = 250  # the ids above belong to ground stations
MAX_TEAM = 64
MAX_SLOTS = 128  # teammates and tracks together

System = Annotated[int, msgspec.Meta(ge=1, le=MAX_SYSTEM)]


class Setup(Settings, frozen=True):
    system: System
    team: Annotated[list[System], msgspec.Meta(max_length=MAX_TEAM)]  # ourselves included
    origin_deg: tuple[float, float]  # of the local frame
    allocator: str = "default"
    slots: Annotated[int, msgspec.Meta(le=MAX_SLOTS)] = MAX_SLOTS
    fence: Any = None  # from `Fence.to_data`

    def __post_init__(self) -> None:
        if self.system not in self.team or self.team != sorted(set(self.team)):
            raise ValueError("the team lists each system id once, in rising order, and this vehicle's among them")
        if self.slots < len(self.team):
            raise ValueError("there must be a slot for each member of the team")
