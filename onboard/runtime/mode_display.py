"""The present mode, for a ground station."""

from onboard.link.messages import STATUS_TEXT, Layout, Message, mavlink

NAMED_VALUE = Layout("named_value_float", "time_boot_ms value name")
_TEXT_EVERY_S = 1.0  # at most: a mode can change at every decision, and a ground station keeps every text


class ModeDisplay:
    def __init__(self, names: tuple[str, ...]) -> None:
        self._texts = [STATUS_TEXT(mavlink.MAV_SEVERITY_INFO, f"Skyherd mode {name}".encode()) for name in names]
        self._told, self._quiet_until_s = -1, 0.0

    def show(self, mode: int, now_s: float, outbox: list[Message]) -> None:
        """Its number at every decision, and its name when that is not the last one given."""
        outbox.append(NAMED_VALUE(round(1e3 * now_s) & 0xFFFFFFFF, mode, b"MODE"))
        if mode != self._told and now_s >= self._quiet_until_s:
            self._told, self._quiet_until_s = mode, now_s + _TEXT_EVERY_S
            outbox.append(self._texts[mode])
