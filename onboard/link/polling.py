"""Waiting on a link for an answer: for commands that may block, never for the tick."""

from collections.abc import Callable, Iterator, Sequence

from onboard.link.frames import Frame
from onboard.link.link import Link
from onboard.link.messages import Message

_POLL_S, _POLLS_A_REPEAT = 0.02, 25


def poll(
    link: Link, question: Sequence[Message], wait_s: float, pause: Callable[[float], None]
) -> Iterator[list[Frame]]:
    """What arrives during each pause. `question` is sent at once, and again twice a second."""
    for count in range(max(1, round(wait_s / _POLL_S))):
        if count % _POLLS_A_REPEAT == 0:
            link.send(question)
        pause(_POLL_S)
        yield link.receive()
