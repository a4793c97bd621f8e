"""The messages that we use, as `struct` layouts taken from pymavlink's definitions.

pymavlink builds an object for every message, which costs several times more than the control step that reads it.
"""

import re
import struct

from pymavlink.dialects.v20 import ardupilotmega as mavlink

__all__ = ["mavlink"]

Message = tuple[int, bytes]  # its id and its payload

AUTOPILOT: int = mavlink.MAV_COMP_ID_AUTOPILOT1
COMPANION: int = mavlink.MAV_COMP_ID_ONBOARD_COMPUTER
GUIDED: int = mavlink.PLANE_MODE_GUIDED
ARMED: int = mavlink.MAV_MODE_FLAG_SAFETY_ARMED
SIMULATED: int = mavlink.MAV_MODE_FLAG_HIL_ENABLED
ENGAGE: int = mavlink.MAV_CMD_NAV_GUIDED_ENABLE


class Layout:
    """Some of a message's fields, named in the order in which they travel. The others are sent as zero."""

    def __init__(self, name: str, fields: str) -> None:
        kind, wanted = getattr(mavlink, f"MAVLink_{name}_message"), fields.split()
        if [field for field in kind.ordered_fieldnames if field in wanted] != wanted:
            raise ValueError(f"the fields of {name} travel in the order {kind.ordered_fieldnames}")
        codes = re.findall(r"\d*[a-zA-Z]", re.sub(r"(\d)B", r"\1s", kind.unpacker.format))
        parts = (
            code if field in wanted else f"{struct.calcsize('<' + code)}x"
            for field, code in zip(kind.ordered_fieldnames, codes, strict=True)
        )
        layout = struct.Struct("<" + "".join(parts))
        self.id: int = kind.id
        self.unpack, self._pack = layout.unpack_from, layout.pack

    def __call__(self, *values: float | bytes) -> Message:
        return self.id, self._pack(*values)


HEARTBEAT = Layout("heartbeat", "custom_mode type autopilot base_mode system_status mavlink_version")
ATTITUDE = Layout("attitude", "time_boot_ms roll pitch yaw rollspeed pitchspeed yawspeed")
POSITION = Layout("global_position_int", "time_boot_ms lat lon alt relative_alt vx vy vz hdg")
AIR_DATA = Layout("vfr_hud", "airspeed groundspeed alt climb heading throttle")
FLOW_ANGLES = Layout("aoa_ssa", "time_usec AOA SSA")
IMU = Layout("scaled_imu", "time_boot_ms zacc")
TRACK = Layout(
    "adsb_vehicle",
    "ICAO_address lat lon altitude heading hor_velocity ver_velocity flags squawk altitude_type emitter_type tslc",
)
STICKS = Layout("rc_channels_override", "chan1_raw chan2_raw chan3_raw chan4_raw target_system target_component")
COMMAND_LONG = Layout("command_long", "param1 param2 command target_system target_component")
COMMAND_INT = Layout("command_int", "param1 param2 command target_system target_component")
COMMAND_ACK = Layout("command_ack", "command result target_system target_component")
TUNNEL = Layout("tunnel", "payload_type target_system target_component payload_length payload")
STATUS_TEXT = Layout("statustext", "severity text")

COMMANDS = {layout.id: layout for layout in (COMMAND_LONG, COMMAND_INT)}


def companion_heartbeat(engaged: bool) -> Message:
    status = mavlink.MAV_STATE_ACTIVE if engaged else mavlink.MAV_STATE_STANDBY
    return HEARTBEAT(0, mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID, 0, status, 3)
