"""The ground's end of the operator's protocol."""

import time
from collections.abc import Iterator

from onboard.core.errors import UserError
from onboard.link.frames import Frame
from onboard.link.link import Link
from onboard.link.messages import COMMAND_LONG, COMPANION, HEARTBEAT, TUNNEL, Message, mavlink
from onboard.link.polling import poll
from onboard.operator.protocol import ANSWER, LIST, PAGE_ROWS, Page
from onboard.runtime.setup import MAX_SLOTS

# Not 255, whose heartbeats an autopilot's ground-station failsafe watches: ours come and go.
SYSTEM = 254
COMPONENT: int = mavlink.MAV_COMP_ID_MISSIONPLANNER

_HELLO = HEARTBEAT(0, mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, mavlink.MAV_STATE_ACTIVE, 3)
_ROLL_CALL_S = 1.0  # five of a runtime's heartbeats


class Client:
    """Every command may safely be repeated, and is, until it is answered or `wait_s` has passed."""

    def __init__(self, link: Link, wait_s: float) -> None:
        self._link, self._wait_s = link, wait_s

    def runtimes(self) -> list[int]:
        """The system ids of all that are heard within a second of the first."""

        def beating(wait_s: float) -> Iterator[int]:
            return (frame[1] for frame in self._listen([], wait_s) if frame[0] == HEARTBEAT.id)

        if (first := next(beating(self._wait_s), None)) is None:
            signed = "; frames came unsigned, too old, or with another key" * bool(self._link.dropped()["unauthentic"])
            raise UserError(f"no runtime was heard on {self._link.url} in {self._wait_s:g} s{signed}")
        return sorted({first, *beating(_ROLL_CALL_S)})

    def command(self, system: int, command: int, first: float = 0.0, second: float = 0.0) -> tuple[int, int] | None:
        """Its MAV_RESULT and `Refusal`, or None after silence."""
        for message_id, sender, _, payload, _ in self._ask(system, command, first, second):
            if (message_id, sender) == (ANSWER.id, system):
                answered, result, refusal, *asker = ANSWER.unpack(payload)
                if (answered, *asker) == (command, SYSTEM, COMPONENT):
                    return result, refusal
        return None

    def listing(self, system: int) -> Page | None:
        """All of a runtime's pages as one, or None after silence."""
        whole = self._page(system, 0)
        for _ in range(MAX_SLOTS // PAGE_ROWS):
            if whole is None or not (whole.more and whole.rows):
                break
            page = self._page(system, whole.rows[-1].track + 1)
            whole = page and page._replace(rows=whole.rows + page.rows)
        return whole

    def _page(self, system: int, lowest: int) -> Page | None:
        for message_id, sender, _, payload, _ in self._ask(system, LIST, lowest, 0.0):
            ours = (message_id, sender) == (TUNNEL.id, system) and TUNNEL.unpack(payload)[1:3] == (SYSTEM, COMPONENT)
            if ours and (page := Page.read(payload)) and all(row.track >= lowest for row in page.rows):
                return page
        return None

    def _ask(self, system: int, command: int, first: float, second: float) -> Iterator[Frame]:
        return self._listen([COMMAND_LONG(first, second, command, system, COMPANION)], self._wait_s)

    def _listen(self, question: list[Message], wait_s: float) -> Iterator[Frame]:
        for arrived in poll(self._link, [_HELLO, *question], wait_s, time.sleep):
            yield from (frame for frame in arrived if frame[2] == COMPANION)
