"""What must hold before we steer. Nothing here arms, changes mode or writes a parameter."""

import math
from typing import NamedTuple

from onboard.autopilot import messages
from onboard.autopilot.commander import HEADING_LEAD_RAD
from onboard.autopilot.dialogue import Dialogue
from onboard.autopilot.messages import ACCEPTED, FENCE, ITEM, ITEM_COUNT, STREAMS_HZ, SYSTEM_STATUS, VERSION
from onboard.core.airframe import Airframe
from onboard.link.messages import AUTOPILOT, POSITION, SIMULATED, mavlink

MIN_BAUD = 57_600
FENCE_CIRCLE, FENCE_POLYGON = 2, 4  # bits of FENCE_TYPE
FENCE_RTL = 1  # FENCE_ACTION
NAVIGATION: int = mavlink.MAV_SYS_STATUS_SENSOR_GPS | mavlink.MAV_SYS_STATUS_AHRS

_MAX_FENCE_ITEMS = 256
_FENCE_LIST: int = mavlink.MAV_MISSION_TYPE_FENCE
_INCLUSIONS = (mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION, mavlink.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION)
_RELEASES = {0: "-dev", 64: "-alpha", 128: "-beta", 192: "-rc"}


class Report(NamedTuple):
    firmware: str
    simulated: bool
    origin_deg: tuple[float, float]  # where the aircraft is
    ground_m: float  # its home, above sea level
    problems: dict[str, list[str]]  # for each check; empty where it passed

    @property
    def failures(self) -> list[str]:
        return [problem for problems in self.problems.values() for problem in problems]


def preflight(dialogue: Dialogue, airframe: Airframe, wait_s: float) -> Report:
    """Raises `UserError` if there is no ArduPlane to check."""
    _, flags = next(dialogue.arduplane(wait_s))
    simulated = bool(flags & SIMULATED)
    if unusable := _link(dialogue):  # silence would fail every other check, for the wrong reason
        return Report("ArduPlane", simulated, (0.0, 0.0), 0.0, {"link": unusable})
    _, enabled, healthy = dialogue.ask([], SYSTEM_STATUS) or (0, 0, 0)
    _, lat, lon, above_sea_mm, above_home_mm, *_ = dialogue.ask([], POSITION) or (0,) * 5
    navigating = (lat or lon or simulated) and healthy & NAVIGATION == NAVIGATION
    problems = {
        "link": [],
        "position": [] if navigating else ["the autopilot has no healthy position yet: wait for its GPS and its EKF"],
        "commands": _commands(dialogue),
        "fence": _fence(dialogue, enabled, healthy),
        "limits": _limits(dialogue, airframe),
    }
    ground_m = (above_sea_mm - above_home_mm) / 1e3
    return Report(_firmware(dialogue), simulated, (lat / 1e7, lon / 1e7), ground_m, problems)


def _link(dialogue: Dialogue) -> list[str]:
    url = dialogue.link.url
    if url.scheme == "serial" and url.number < MIN_BAUD:
        return [f"{url.number} baud is too slow: use at least {MIN_BAUD}"]
    for stream, rate_hz in STREAMS_HZ.items():
        if (result := dialogue.command(messages.request_stream(dialogue.system, stream))) != ACCEPTED:
            what = f"a request for {mavlink.mavlink_map[stream].msgname} at {rate_hz} Hz"
            if result is None:
                return [f"the autopilot does not answer {what}: check the wire to it, and its signing key"]
            return [f"the autopilot refuses {what}"]
    for stream in messages.EXTRAS_HZ:
        dialogue.command(messages.request_stream(dialogue.system, stream))
    return []


def _commands(dialogue: Dialogue) -> list[str]:
    """An impossible heading changes nothing, and is refused in one way if the command exists and another if not."""
    result = dialogue.command(messages.command(dialogue.system, messages.CHANGE_HEADING, 1.0, -1.0))
    if result in (mavlink.MAV_RESULT_DENIED, mavlink.MAV_RESULT_FAILED):
        return []
    if result is None:
        return ["the autopilot does not answer GUIDED_CHANGE_HEADING"]
    return ["this firmware was built without the GUIDED_CHANGE commands: flash one that has them"]


def _fence(dialogue: Dialogue, enabled: int, healthy: int) -> list[str]:
    """If the link fails, the last heading is held until this fence turns the aircraft back."""
    problems = []
    if not enabled & FENCE:
        problems.append("the autopilot's own fence is off: set FENCE_ENABLE to 1")
    elif not healthy & FENCE:
        problems.append("the aircraft is outside the autopilot's fence")
    # The other actions either do nothing, or return in GUIDED, where our targets would overrule them.
    if dialogue.parameter("FENCE_ACTION") != FENCE_RTL:
        problems.append(f"a breach of the fence must select RTL: set FENCE_ACTION to {FENCE_RTL}")
    kinds = int(dialogue.parameter("FENCE_TYPE") or 0)
    circle = kinds & FENCE_CIRCLE and (dialogue.parameter("FENCE_RADIUS") or 0) > 0
    if not (circle or (kinds & FENCE_POLYGON and _has_inclusion(dialogue))):
        problems.append(
            "the fence does not enclose the aircraft: "
            f"add {FENCE_CIRCLE} to FENCE_TYPE and set FENCE_RADIUS, "
            f"or add {FENCE_POLYGON} and upload an inclusion zone"
        )
    return problems


def _has_inclusion(dialogue: Dialogue) -> bool:
    address = dialogue.system, AUTOPILOT, _FENCE_LIST
    listed = dialogue.ask([messages.ITEMS_REQUEST(*address)], ITEM_COUNT, lambda fields: fields[3] == _FENCE_LIST)
    for number in range(min(listed[0], _MAX_FENCE_ITEMS) if listed else 0):
        item = dialogue.ask([messages.ITEM_REQUEST(number, *address)], ITEM, lambda fields: fields[2] == _FENCE_LIST)
        if item is None or item[1] in _INCLUSIONS:
            return item is not None
    return False


def _limits(dialogue: Dialogue, airframe: Airframe) -> list[str]:
    """The monitor counts on the airframe's speeds and its steepest bank."""
    bank_deg = math.floor(math.degrees(airframe.gains.max_bank_rad))
    ranges = {
        "AIRSPEED_MIN": (airframe.envelope.min_speed_mps, airframe.commands.slow_mps),
        "AIRSPEED_MAX": (airframe.commands.fast_mps, airframe.envelope.max_speed_mps),
        "ROLL_LIMIT_DEG": (bank_deg, math.inf),
        "GUIDED_P": (100 * bank_deg / HEADING_LEAD_RAD, math.inf),  # centidegrees of bank for each radian
    }
    problems = []
    for name, (least, most) in ranges.items():
        if (value := dialogue.parameter(name)) is None:
            return [f"the autopilot does not report {name}: it takes ArduPlane 4.5 or later"]
        if not least <= value <= most:
            wanted = f"at least {least:g}" if most == math.inf else f"{least:g} to {most:g}"
            problems.append(f"{name} is {value:g}, and the airframe {airframe.name!r} needs {wanted}")
    return problems


def _firmware(dialogue: Dialogue) -> str:
    version = dialogue.ask([messages.command(dialogue.system, mavlink.MAV_CMD_REQUEST_MESSAGE, VERSION.id)], VERSION)
    if version is None:
        return "ArduPlane"
    major, minor, patch, release = version[0].to_bytes(4, "big")
    return f"ArduPlane {major}.{minor}.{patch}{_RELEASES.get(release, '')}"
