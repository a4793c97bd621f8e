"""The loop around the tick: read, decide, send, and only then count and log."""

import contextlib
from collections.abc import Callable
from pathlib import Path
from time import perf_counter_ns

from onboard.link.link import Link
from onboard.log.recorder import Recorder
from onboard.runtime.agent import Agent
from onboard.runtime.counters import STAGES, Counters
from onboard.runtime.pacing import Pacer
from onboard.runtime.rehearsal import Rehearsal
from onboard.runtime.supervisor import State


def fly(
    agent: Agent,
    link: Link,
    pacer: Pacer,
    folder: Path,
    running: Callable[[], bool],
    rehearsal: Rehearsal | None = None,
) -> Counters:
    """Tick while `running()`, with logs in `folder`. However it ends, the autopilot gets the vehicle back."""
    counters, supervisor = Counters(), agent.supervisor
    control, maneuver, allocate, tick = (counters.stages[stage].add for stage in STAGES)
    with contextlib.closing(Recorder(folder, agent, pacer.deadlines)) as recorder:
        try:
            while running():
                if (index := pacer.wait()) is None:
                    continue
                start = perf_counter_ns()
                received = link.receive()
                sent = link.send(agent.tick(index, received))
                tick_ns = perf_counter_ns() - start
                pacer.sent(len(sent))
                counters.ticks += 1
                if supervisor.engaged:  # an idle tick would flatter the figures
                    control(agent.control_ns)
                    maneuver(agent.maneuver_ns)
                    allocate(agent.allocate_ns)
                    tick(tick_ns)
                    counters.events |= agent.pilot.monitor.events.item()
                if supervisor.state is not State.WAITING:
                    counters.faults |= supervisor.faults
                recorder.record(index, received, sent, tick_ns)
                if rehearsal:
                    rehearsal.remember(received)
        finally:
            if supervisor.engaged:
                recorder.record_parting(link.send(agent.parting()))
    counters.deadline_misses, counters.log_error = pacer.misses, recorder.error
    counters.dropped.update(link.dropped())
    return counters
