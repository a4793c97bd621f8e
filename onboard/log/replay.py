"""Flying a log again: the frames that came in must give the frames and records that went out."""

from dataclasses import dataclass
from itertools import filterfalse

from onboard.core.errors import UserError
from onboard.inference.bundle import Bundle
from onboard.link.frames import Decoder
from onboard.link.remarks import is_remark
from onboard.log.reader import FlightLog
from onboard.log.records import Records
from onboard.log.schemas import TIMINGS_SIZE
from onboard.runtime.agents import make_agent


@dataclass
class Replayed:
    ticks: int = 0
    mismatches: int = 0  # ticks
    first_mismatch_s: float | None = None


def replay(log: FlightLog, bundle: Bundle) -> Replayed:
    """Signatures are not checked again: the tlog holds only frames that passed.

    Remarks steer nothing, and releases ration them differently, so they are not compared.
    """
    agent, decoder, result = make_agent(bundle, log.header.setup), Decoder(), Replayed()
    if agent.rate_hz != log.header.rate_hz:
        raise UserError(f"{log.path} was flown at {log.header.rate_hz} Hz, and this bundle runs at {agent.rate_hz}")
    agent.warm_up()  # as it was before the flight
    records = Records(agent)
    for tick in log.ticks():
        received = decoder.decode(b"".join(tick.received))
        messages = agent.tick(tick.number, received)
        sent = [(frame[0], frame[3]) for frame in decoder.decode(b"".join(tick.sent))]
        result.ticks += 1
        if (
            list(filterfalse(is_remark, messages)) != list(filterfalse(is_remark, sent))
            or records.tick(tick.number, len(received), len(sent), 0)[:-TIMINGS_SIZE] != tick.record[:-TIMINGS_SIZE]
            or records.decision(tick.number) != tick.decision
        ):
            result.mismatches += 1
            if result.first_mismatch_s is None:
                result.first_mismatch_s = tick.number / agent.rate_hz
    return result
