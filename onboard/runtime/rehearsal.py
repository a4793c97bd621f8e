"""Warming the processor's caches just before a deadline.

They go cold during the sleep, and a cold tick takes several times as long. So an understudy, which shares the code and
the networks' weights but no state, plays the coming tick on frames that have been seen before. What it says is dropped.
"""

from onboard.link.frames import Decoder, Encoder, Frame
from onboard.link.messages import COMPANION
from onboard.link.signing import KEY_SIZE, Signer
from onboard.runtime.agent import Agent
from onboard.runtime.agents import make_agent

LEAD_S = 0.0012  # long enough for the slowest cold tick


class Rehearsal:
    def __init__(self, agent: Agent, signed: bool) -> None:
        self._understudy = make_agent(agent.bundle, agent.setup)
        self._understudy.warm_up()
        self._decoder = Decoder()
        self._encoder = Encoder(agent.setup.system, COMPANION, Signer(bytes(KEY_SIZE)) if signed else None)
        self._data = b""

    def remember(self, frames: list[Frame]) -> None:
        self._data = b"".join([frame[4] for frame in frames])

    def __call__(self, index: int) -> None:
        if not self._understudy.supervisor.engaged:  # the coming tick may be the first
            self._understudy.warm_up()
        self._encoder.encode(self._understudy.tick(index, self._decoder.decode(self._data)))
