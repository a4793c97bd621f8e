"""An agent's tick as log records. Recording and replay both come here, so they cannot disagree about the contents."""

from onboard.core.layout import NO_TRACK, TIME
from onboard.log.bundles import bundle_hash
from onboard.log.schemas import FORMAT, TICK, Header, Status, decision_record
from onboard.runtime.agent import Agent
from onboard.runtime.counters import names
from onboard.runtime.supervisor import Fault
from onboard.safety.events import Event, Mode


class Records:
    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        features, path = agent.pilot.policy.observation.shape[1], agent.bundle.path
        modes = agent.pilot.kind.mode_names
        self.header = Header(FORMAT, agent.setup, str(path), bundle_hash(path), agent.rate_hz, features, modes, True)
        self.decision_record = decision_record(self.header)
        self._status: tuple[int | str, ...] = ()

    def tick(self, index: int, frames_in: int, frames_out: int, tick_ns: int) -> bytes:
        agent = self._agent
        sticks = agent.pilot.surfaces[0].tolist() if agent.supervisor.engaged else 4 * [float("nan")]
        return TICK.pack(
            self._flight_s(index),
            index,
            frames_in,
            frames_out,
            agent.supervisor.state,
            agent.supervisor.faults,
            *self._monitor(),
            *agent.telemetry.state[0].tolist(),
            *sticks,
            agent.control_ns / 1e3,
            agent.maneuver_ns / 1e3,
            agent.allocate_ns / 1e3,
            tick_ns / 1e3,
        )

    def decision(self, index: int) -> bytes | None:
        """None on a tick without a manoeuvre."""
        if not self._agent.maneuver_ns:
            return None
        pilot, addresses = self._agent.pilot, self._agent.tracks.addresses
        live, followed = pilot.picture.live[0].tolist(), pilot.followed.item()
        return self.decision_record.pack(
            self._flight_s(index),
            index,
            0 if followed == NO_TRACK else addresses[followed],
            *([pilot.kind.mode(0)] if self.header.modes else []),
            *pilot.steps[0].tolist(),
            *pilot.command[0].tolist(),
            *pilot.policy.observation[0].tolist(),
            *[address * alive for address, alive in zip(addresses, live, strict=True)],
            *[0 if slot == NO_TRACK else addresses[slot] for slot in pilot.assignment[0].tolist()],
            *pilot.picture.tracks[0, :, :TIME].T.ravel().tolist(),
        )

    def status(self, index: int) -> Status | None:
        """None while nothing has changed."""
        supervisor, (mode, events) = self._agent.supervisor, self._monitor()
        leader = self._agent.team.leader if supervisor.engaged else 0
        modes = self.header.modes
        flown = modes[self._agent.pilot.kind.mode(0)] if modes and supervisor.engaged else ""
        doing = (flown, self._agent.narrator.maneuver)
        if (status := (supervisor.state, supervisor.faults, mode, events, leader, *doing)) == self._status:
            return None
        self._status = status
        faults = names(Fault, supervisor.faults)
        return Status(
            self._flight_s(index), supervisor.state.name, faults, Mode(mode).name, names(Event, events), leader, *doing
        )

    def _flight_s(self, index: int) -> float:
        return self._agent.telemetry.clock.flight_s(index / self._agent.rate_hz)

    def _monitor(self) -> tuple[int, int]:
        monitor = self._agent.pilot.monitor
        return (monitor.mode.item(), monitor.events.item()) if self._agent.supervisor.engaged else (0, 0)
