"""The flight's time, which is the autopilot's, carried on through a wrap of its counter and through a reboot."""

from enum import Enum

_REBOOT_BACK_MS = 2_000  # further back than any link reorders
_REBOOT_AHEAD_MS = 60_000  # after 25 days of running, a reboot looks like a jump ahead


class Stamp(Enum):
    NEW = 0
    OLD = 1  # a duplicate, or overtaken on the way
    REBOOTED = 2


class VehicleClock:
    """Flight time is zero at the first message heard. `now_s` is always the runtime's own clock."""

    def __init__(self) -> None:
        self.started = False
        self._boot_ms = self._flight_ms = 0
        self._heard_s = 0.0

    def advance(self, boot_ms: int, now_s: float) -> Stamp:
        step_ms, stamp = (boot_ms - self._boot_ms + 0x80000000 & 0xFFFFFFFF) - 0x80000000, Stamp.NEW
        silence_ms = 1e3 * (now_s - self._heard_s)
        if not self.started:
            self.started, step_ms = True, 0
        elif not -_REBOOT_BACK_MS < step_ms < silence_ms + _REBOOT_AHEAD_MS:
            step_ms, stamp = round(silence_ms), Stamp.REBOOTED
        elif step_ms <= 0:
            return Stamp.OLD
        self._boot_ms, self._heard_s = boot_ms, now_s
        self._flight_ms += step_ms
        return stamp

    def flight_s(self, now_s: float) -> float:
        return self._flight_ms / 1e3 + (now_s - self._heard_s)

    def time_of(self, boot_ms: int) -> float:
        """The flight time of a stamp within half a minute of the newest. Only its low 16 bits are read."""
        return (self._flight_ms + (boot_ms - self._boot_ms + 0x8000 & 0xFFFF) - 0x8000) / 1e3
