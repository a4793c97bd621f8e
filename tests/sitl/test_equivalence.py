"""The MAVLink path against the in-process path."""

import numpy as np
import pytest

from onboard.allocation.allocators import make_allocator
from onboard.core.geodesy import LocalFrame
from onboard.core.geometry import wrap
from onboard.core.picture import Picture
from onboard.link.encoding import surfaces_of, telemetry, track_report, vehicle_heartbeat
from onboard.link.frames import Decoder, Encoder
from onboard.link.messages import AUTOPILOT, COMPANION, GUIDED, STICKS
from onboard.pilot.pilot import Pilot
from onboard.runtime.agent import Agent
from onboard.runtime.setup import Setup
from sitl.bundles import aircraft_of, open_bundle
from sitl.game.match import Match, Side
from sitl.game.plant import JSBSimPlant
from sitl.game.reports import Reports
from sitl.game.starts import head_on
from tests.sitl.flights import flight

SIZE, DECISIONS, TICKS = 3, 50, 12
CLOSE_CALL = 0.05  # between the two best logits; rounding may then choose either


@pytest.fixture(scope="module")
def in_process():
    """Our side of a game: what it knew and did at each decision, and at each tick."""
    bundle = open_bundle(None)
    airframe, decisions, ticks = bundle.manifest.airframe, [], []
    ours, theirs = (
        Side(
            Pilot(bundle, Picture.of_teams(1, SIZE, SIZE), make_allocator(name, airframe)),
            JSBSimPlant(aircraft_of(bundle).jsbsim, SIZE, TICKS),
            Reports(1, 2 * SIZE, 0),
        )
        for name in ("default", "nearest")
    )
    pilot, match = ours.pilot, Match(bundle.manifest, ours, theirs)

    def control(own, rows, control=pilot.control):
        before = pilot.surfaces.copy()
        control(own, rows)
        ticks.append((own.copy(), before, pilot.surfaces.copy()))

    pilot.control = control
    match.reset(np.array([0]), head_on(airframe, SIZE, SIZE, 0)[None])
    for _ in range(DECISIONS):
        states = match.states[0].copy()
        match.sense()
        match.advance()
        best = np.sort(pilot.policy.logits.reshape(SIZE, 3, -1))
        clear = best[..., -1] - best[..., -2] > CLOSE_CALL
        decisions.append((states, pilot.followed.copy(), pilot.command.copy(), clear))
    return decisions, ticks


def same_command(one, other):
    """For each of heading, altitude and speed."""
    return np.abs([wrap(one[0] - other[0]), one[1] - other[1], one[2] - other[2]]) < [1e-4, 0.01, 0.01]


def test_the_same_states_give_the_same_commands_and_sticks(in_process):
    (decisions, ticks), frame, team = in_process, LocalFrame(0, 0), list(range(1, SIZE + 1))
    agents = [Agent(open_bundle(None), Setup(system, team, (0, 0), slots=2 * SIZE)) for system in team]
    radio, compared = [], 0
    for index, (own, before, after) in enumerate(ticks):
        (states, followed, commands, clear), heard, radio = decisions[index // TICKS], radio, []
        for row, agent in enumerate(agents):
            boot_ms = round(index * 1000 / 60)
            messages = [*telemetry(boot_ms, own[row], 0.5, frame), vehicle_heartbeat(GUIDED, True)]
            if index % TICKS == 0:
                messages += [track_report(k + 1, boot_ms, state, frame) for k, state in enumerate(states)]
            # The aircraft flew the other path's sticks, so this path goes on from those too.
            agent.pilot.surfaces[0] = before[row]
            outbox = agent.tick(index, Decoder().decode(b"".join(Encoder(row + 1, AUTOPILOT).encode(messages) + heard)))
            radio += Encoder(row + 1, COMPANION).encode(outbox)
            same = same_command(agent.pilot.command[0], commands[row])
            assert agent.pilot.followed[0] == followed[row]
            assert same[clear[row]].all()
            if same.all():
                [channels] = [STICKS.unpack(payload)[:4] for message_id, payload in outbox if message_id == STICKS.id]
                assert surfaces_of(channels) == pytest.approx(after[row], abs=0.004)  # a microsecond is 0.002
                compared += 1
    assert compared > 0.8 * SIZE * DECISIONS * TICKS


def test_a_flight_over_sockets_begins_as_the_game_in_process_does(in_process, tmp_path):
    """Rounding grows in a closed loop, so only the first second is compared."""
    flown = flight(tmp_path, 1, size=SIZE)
    for row in range(SIZE):
        ticks, logged = flown.ticks(row + 1), flown.decisions(row + 1)
        for k, (states, followed, _, _) in enumerate(in_process[0][:5]):
            position = [ticks[name][k * TICKS] for name in ("north_m", "east_m", "down_m")]
            assert position == pytest.approx(states[row, :3], abs=1.0)
            assert logged["followed"][k] == followed[row] + 1
