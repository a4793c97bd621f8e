"""Who is who in a flight."""

from typing import Literal, NamedTuple

from onboard.link.messages import Layout
from onboard.operator.protocol import Category
from sitl.report.flight import Flight
from sitl.report.heard import heard
from sitl.report.result import Result
from sitl.report.text import visible

Side = Literal["ours", "theirs", "drone", "traffic"]

_CALL_SIGN = Layout("adsb_vehicle", "ICAO_address callsign")


class Aircraft(NamedTuple):
    name: str
    side: Side
    logged: bool  # or else it is known only from others' estimates


def cast(flight: Flight, result: Result) -> list[Aircraft]:
    """Ours are the team of the lowest system id. A track has its scenario's name for it, or else its call sign."""
    ours = flight.sources[0].log.header.setup.team
    vehicles = {system for source in flight.sources for system in source.log.header.setup.team}
    names = {visitor.track: visitor.name for visitor in result.visitors}
    names = _call_signs(flight, set(flight.addresses) - vehicles - names.keys()) | names
    entries = (entry for source in flight.sources for entry in source.log.entries() if entry.event == "track")
    categories = {entry.track: entry.detail.partition(" ")[0] for entry in entries}  # the last word on each
    followed, aircraft = set(flight.followed.ravel().tolist()), []
    for row, address in enumerate(flight.addresses):
        if address in vehicles:
            side: Side = "ours" if address in ours else "theirs"
            aircraft.append(Aircraft(f"Vehicle {address}", side, row < len(flight.sources)))
        else:
            is_drone = categories[address] == Category.UAV.name if address in categories else row in followed
            side = "drone" if is_drone else "traffic"
            aircraft.append(Aircraft(visible(names.get(address) or f"Track {address}"), side, False))
    return aircraft


def _call_signs(flight: Flight, wanted: set[int]) -> dict[int, str]:
    found: dict[int, str] = {}
    for source in flight.sources:
        if wanted <= found.keys():
            break
        for payload in heard(source.log.path.with_suffix(".tlog"), _CALL_SIGN):
            address, raw = _CALL_SIGN.unpack(payload)
            found[address] = raw.partition(b"\0")[0].decode(errors="replace").strip() or found.get(address, "")
    return found
