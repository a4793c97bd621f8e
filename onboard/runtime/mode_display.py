"""The present mode, for a ground station."""

from onboard.link.messages import Layout, Message
from onboard.link.remarks import Remarks

NAMED_VALUE = Layout("named_value_float", "time_boot_ms value name")
TEXT_EVERY_S, TEXT_BURST = 15.0, 4  # a mode can change at every decision, but one that seldom does is told at once


class ModeDisplay:
    def __init__(self, names: tuple[str, ...]) -> None:
        self._remarks = Remarks((f"Skyherd mode {name}" for name in names), TEXT_EVERY_S, TEXT_BURST)

    def show(self, mode: int, now_s: float, outbox: list[Message]) -> None:
        """Its number at every decision, and its name when that is not the last one given."""
        outbox.append(NAMED_VALUE(round(1e3 * now_s) & 0xFFFFFFFF, mode, b"MODE"))
        self._remarks.offer(mode, now_s, outbox)
