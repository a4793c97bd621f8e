"""The few of ArduPlane's parameters that the simulated vehicle obeys, and the protocol for them."""

import math

from onboard.autopilot.messages import PARAMETER_READ, PARAMETER_VALUE, parameter_name
from onboard.autopilot.preflight import FENCE_CIRCLE, FENCE_RTL
from onboard.core.airframe import Airframe
from onboard.link.messages import AUTOPILOT, Layout, Message, mavlink

PARAMETER_LIST = Layout("param_request_list", "target_system target_component")
PARAMETER_SET = Layout("param_set", "param_value target_system target_component param_id")
REQUESTS = (PARAMETER_READ.id, PARAMETER_LIST.id, PARAMETER_SET.id)

_FENCE_RADIUS_M = 5000.0


def defaults(airframe: Airframe) -> dict[str, float]:
    """They pass preflight. The game's aircraft would cross the fence in seconds, so it is on for small ones only."""
    return {
        "AIRSPEED_MIN": airframe.commands.slow_mps,
        "AIRSPEED_MAX": airframe.commands.fast_mps,
        "ROLL_LIMIT_DEG": round(math.degrees(airframe.gains.max_bank_rad)),
        "GUIDED_P": 5000,
        "FENCE_ENABLE": int(airframe.size == "small"),
        "FENCE_TYPE": FENCE_CIRCLE,
        "FENCE_ACTION": FENCE_RTL,
        "FENCE_RADIUS": _FENCE_RADIUS_M,
    }


def answer(parameters: dict[str, float], system: int, message_id: int, payload: bytes) -> list[Message]:
    """An unknown name, or a value that is not finite, gets silence."""
    names, value = list(parameters), None
    if message_id == PARAMETER_LIST.id:
        wanted, (target, component) = names, PARAMETER_LIST.unpack(payload)
    elif message_id == PARAMETER_READ.id:
        index, target, component, name = PARAMETER_READ.unpack(payload)
        wanted = names[index : index + 1] if index >= 0 else [parameter_name(name)]
    else:
        value, target, component, name = PARAMETER_SET.unpack(payload)
        wanted = [parameter_name(name)] if math.isfinite(value) else []
    if target != system or component not in (0, AUTOPILOT):
        return []
    known = [name for name in wanted if name in parameters]
    if value is not None:
        parameters.update(dict.fromkeys(known, value))
    real = mavlink.MAV_PARAM_TYPE_REAL32
    return [PARAMETER_VALUE(parameters[name], len(names), names.index(name), name.encode(), real) for name in known]
