"""How often the runtime's link carries each message."""

import math
from collections.abc import Iterable

from onboard.autopilot.messages import ACCEPTED, SYSTEM_STATUS
from onboard.link.messages import AIR_DATA, ATTITUDE, FLOW_ANGLES, IMU, POSITION, Message
from sitl.vehicle.guided import DENIED

_SHORTEST_MS = 25  # ArduPlane's limit at its default loop rate
_USUAL_MS = 1000
_DEFAULT_MS = {layout.id: 0.0 for layout in (ATTITUDE, POSITION, AIR_DATA, FLOW_ANGLES, IMU)}
_DEFAULT_MS[SYSTEM_STATUS.id] = math.inf


class Streams:
    """Until a rate is asked for, a state's messages go at every step, as a game's controller needs."""

    def __init__(self) -> None:
        self._interval_ms, self._due_ms = dict(_DEFAULT_MS), dict(_DEFAULT_MS)

    def request(self, message_id: float, interval_us: float) -> int:
        """Zero is the default, and -1 is never."""
        if message_id not in _DEFAULT_MS or not (interval_us in (0, -1) or interval_us >= 1000 * _SHORTEST_MS):
            return DENIED
        stream = int(message_id)
        for other in (FLOW_ANGLES.id, IMU.id):  # only a game needs them, and it asks for nothing
            self._interval_ms[other] = self._interval_ms[other] or _USUAL_MS
        self._interval_ms[stream] = math.inf if interval_us < 0 else interval_us // 1000 or _DEFAULT_MS[stream]
        self._due_ms[stream] = math.inf if self._interval_ms[stream] == math.inf else 0.0
        return ACCEPTED

    def due(self, messages: Iterable[Message], time_ms: int) -> list[Message]:
        ready = [message for message in messages if time_ms >= self._due_ms[message[0]]]
        for stream, _ in ready:
            if interval_ms := self._interval_ms[stream]:
                self._due_ms[stream] = time_ms - time_ms % interval_ms + interval_ms
        return ready
