"""What we say to ArduPlane, in the forms that it is known to take."""

import math

from onboard.link.messages import AIR_DATA, ATTITUDE, AUTOPILOT, POSITION, Layout, Message, mavlink

FULL_COMMAND_INT = Layout("command_int", "param1 param2 param3 z command target_system target_component frame")
FULL_COMMAND_LONG = Layout("command_long", "param1 param2 param3 param7 command target_system target_component")
SYSTEM_STATUS = Layout(
    "sys_status", "onboard_control_sensors_present onboard_control_sensors_enabled onboard_control_sensors_health"
)
VERSION = Layout("autopilot_version", "flight_sw_version")
PARAMETER_READ = Layout("param_request_read", "param_index target_system target_component param_id")
PARAMETER_VALUE = Layout("param_value", "param_value param_count param_index param_id param_type")
ITEMS_REQUEST = Layout("mission_request_list", "target_system target_component mission_type")
ITEM_COUNT = Layout("mission_count", "count target_system target_component mission_type")
ITEM_REQUEST = Layout("mission_request_int", "seq target_system target_component mission_type")
ITEM = Layout("mission_item_int", "seq command mission_type")

CHANGE_SPEED: int = mavlink.MAV_CMD_GUIDED_CHANGE_SPEED
CHANGE_ALTITUDE: int = mavlink.MAV_CMD_GUIDED_CHANGE_ALTITUDE
CHANGE_HEADING: int = mavlink.MAV_CMD_GUIDED_CHANGE_HEADING
SET_INTERVAL: int = mavlink.MAV_CMD_SET_MESSAGE_INTERVAL
ACCEPTED: int = mavlink.MAV_RESULT_ACCEPTED
LOITER: int = mavlink.PLANE_MODE_LOITER
FENCE: int = mavlink.MAV_SYS_STATUS_GEOFENCE

# ArduPlane allows four fifths of its loop rate, which is 50 Hz by default.
STREAMS_HZ = {ATTITUDE.id: 10, POSITION.id: 10, AIR_DATA.id: 10, SYSTEM_STATUS.id: 2}
# These relate the tracks' times and altitudes to our own. We can fly without them.
EXTRAS_HZ: dict[int, int] = {
    mavlink.MAVLINK_MSG_ID_SYSTEM_TIME: 1,
    mavlink.MAVLINK_MSG_ID_GPS_RAW_INT: 1,
    mavlink.MAVLINK_MSG_ID_SCALED_PRESSURE: 1,
}


def command(system: int, number: int, first: float, second: float = 0.0, third: float = 0.0, z: float = 0.0) -> Message:
    """`z` is above sea level, which a COMMAND_LONG cannot say."""
    return FULL_COMMAND_INT(first, second, third, z, number, system, AUTOPILOT, mavlink.MAV_FRAME_GLOBAL)


def change_heading(system: int, heading_rad: float, lateral_mps2: float) -> Message:
    """The bank is capped at atan(`lateral_mps2` / g). Whole hundredths keep a float from rounding up to 360°."""
    degrees = round(100 * math.degrees(heading_rad)) % 36_000 / 100
    return command(system, CHANGE_HEADING, mavlink.HEADING_TYPE_HEADING, degrees, lateral_mps2)


def change_altitude(system: int, above_sea_m: float) -> Message:
    """0 and -1 are denied, so the value lies midway between decimetres. A rate, if given, all but stops the climb."""
    return command(system, CHANGE_ALTITUDE, 0.0, z=math.floor(10 * above_sea_m) / 10 + 0.05)


def change_speed(system: int, equivalent_mps: float) -> Message:
    return command(system, CHANGE_SPEED, mavlink.SPEED_TYPE_AIRSPEED, equivalent_mps)


def request_stream(system: int, message_id: int) -> Message:
    return command(system, SET_INTERVAL, message_id, 1e6 / (STREAMS_HZ | EXTRAS_HZ)[message_id])


def select_loiter(system: int) -> Message:
    return command(system, mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, LOITER)


def parameter_name(field: bytes) -> str:
    return field.partition(b"\0")[0].decode("ascii", "replace")
