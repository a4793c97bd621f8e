"""Texts that only say what the aircraft is doing. They are rationed, so as not to bury warnings."""

import math
from collections.abc import Iterable

from onboard.link.messages import STATUS_TEXT, Message, mavlink

_SEVERITY: int = mavlink.MAV_SEVERITY_INFO


class Remarks:
    """Up to `burst` go at once, and after that one in `every_s`. One that is out of date by its turn is never sent."""

    def __init__(self, texts: Iterable[str], every_s: float, burst: int = 1, told: int | None = None) -> None:
        self._messages = [STATUS_TEXT(_SEVERITY, text.encode()) for text in texts]
        self._every_s, self._credit_s, self._told = every_s, (burst - 1) * every_s, told
        self._paid_s = -math.inf

    def offer(self, which: int, now_s: float, outbox: list[Message]) -> None:
        if which != self._told and now_s >= self._paid_s - self._credit_s:
            self._told, self._paid_s = which, max(self._paid_s, now_s) + self._every_s
            outbox.append(self._messages[which])

    def hush(self, now_s: float) -> None:
        """Nothing goes for the next `every_s`."""
        self._paid_s = now_s + self._every_s + self._credit_s


def is_remark(message: Message) -> bool:
    return message[0] == STATUS_TEXT.id and message[1][0] == _SEVERITY
