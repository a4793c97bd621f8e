"""Questions to the autopilot that wait for their answers: for before and after a flight, never for the tick."""

import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from onboard.autopilot.messages import FULL_COMMAND_INT, PARAMETER_READ, PARAMETER_VALUE, parameter_name
from onboard.core.errors import UserError
from onboard.link.link import Link
from onboard.link.messages import (
    AUTOPILOT,
    COMMAND_ACK,
    COMPANION,
    HEARTBEAT,
    Layout,
    Message,
    companion_heartbeat,
    mavlink,
)
from onboard.link.polling import poll

ANSWER_S = 3.0


class Dialogue:
    """`pause` passes the time between two looks at the link."""

    def __init__(self, link: Link, system: int, pause: Callable[[float], None] = time.sleep) -> None:
        self.link, self.system, self._pause = link, system, pause
        self._others: set[int] = set()

    def listen(
        self, answer: Layout, wait_s: float = ANSWER_S, question: Sequence[Message] = ()
    ) -> Iterator[list[tuple[Any, ...]]]:
        """The messages of one kind, in the batches in which they come. `question` is repeated meanwhile."""
        for arrived in poll(self.link, [companion_heartbeat(False), *question], wait_s, self._pause):
            frames = [frame for frame in arrived if frame[2] == AUTOPILOT]
            self._others.update(frame[1] for frame in frames if frame[1] != self.system)
            if batch := [answer.unpack(frame[3]) for frame in frames if frame[:2] == (answer.id, self.system)]:
                yield batch

    def ask(
        self, question: Sequence[Message], answer: Layout, fits: Callable[[tuple[Any, ...]], bool] = bool
    ) -> tuple[Any, ...] | None:
        """The fields of the first answer that fits, or None after silence."""
        self.link.discard()
        return next((each for batch in self.listen(answer, ANSWER_S, question) for each in batch if fits(each)), None)

    def command(self, message: Message) -> int | None:
        """Its MAV_RESULT."""
        ours = FULL_COMMAND_INT.unpack(message[1])[4], self.system, COMPANION
        ack = self.ask([message], COMMAND_ACK, lambda fields: (fields[0], *fields[2:]) == ours)
        return None if ack is None else int(ack[1])

    def parameter(self, name: str) -> float | None:
        """None if there is no such parameter, to which ArduPlane says nothing."""
        question = PARAMETER_READ(-1, self.system, AUTOPILOT, name.encode())
        found = self.ask([question], PARAMETER_VALUE, lambda fields: parameter_name(fields[3]) == name)
        return None if found is None else float(found[0])

    def arduplane(self, wait_s: float) -> Iterator[tuple[int, int]]:
        """Its mode and mode flags, whenever they have just been heard. Any other autopilot is refused, as is none."""
        heard = False
        self.link.discard()
        for batch in self.listen(HEARTBEAT, wait_s):
            mode, kind, autopilot, flags, _, _ = batch[-1]
            if (autopilot, kind) != (mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, mavlink.MAV_TYPE_FIXED_WING):
                raise UserError(
                    f"vehicle {self.system} reports {_name('MAV_AUTOPILOT', autopilot)} and {_name('MAV_TYPE', kind)}: "
                    "only ArduPlane on a fixed-wing aircraft is supported"
                )
            heard = True
            yield mode, flags
        if not heard:
            raise self.silence("heartbeat", wait_s)

    def silence(self, what: str, wait_s: float) -> UserError:
        message = f"no {what} from vehicle {self.system} on {self.link.url} in {wait_s:g} s"
        dropped = self.link.dropped()
        if self._others:
            message += f"; vehicle {min(self._others)} is there: choose it with --system"
        elif dropped["unauthentic"]:
            message += "; frames came unsigned, too old, or signed with another key"
        elif self.link.url.scheme == "serial":
            message += "; check the wiring, and that the autopilot's port has this baud rate and MAVLink 2"
        return UserError(message)


def _name(enumeration: str, value: int) -> str:
    entry = mavlink.enums[enumeration].get(value)
    return str(entry.name) if entry else f"{enumeration} {value}"
