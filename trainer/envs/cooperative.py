"""The cooperative task for the learner: a row for each member of each team."""

import copy
import math
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from onboard.core.airframe import Airframe, Record
from onboard.core.geometry import angle_between, minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import NORTH, V_NORTH, Bools, Floats, Floats32, Ints
from onboard.guidance.pursuit import stand_off_m
from sitl.cooperative.dynamics import ACTION_SIZE, SPEED, escape
from sitl.cooperative.observation import FEATURE_SIZE, observe_intruder, observe_team
from sitl.cooperative.rules import fly_intruder
from sitl.cooperative.world import AGILITY, HOLD_S, INTRUDER, LEAD, TEAM, Outcome, World
from trainer.envs.base import Env
from trainer.learn.networks import Actor

# The team shares these.
SUCCESS, LEAD_LOST, SEPARATION_LOST, WINGMAN_LOST = 1.0, -1.5, -1.5, -0.3
# A second's worth of each. Together they are never positive, so lingering does not pay.
_PLACING, _THREAT, _ENERGY, _COOPERATION, _CROWDING = 0.02, 0.01, 0.001, 0.001, 0.3
_ESCAPE = 0.3  # for the whole team: it must not win by making the intruder swerve

_EASIEST = (1.0, 2.0, 2.0)  # the intruder's agility, the team's hold in seconds, and its reach
_EVASIVE_SHARE = 0.75
_SNAPSHOTS, _SNAPSHOT_EVERY = 4, 0.1


class CooperativeEnv(Env):
    """In the last `selves` episodes the intruder is one of the policy's past selves. The critics' hint is which."""

    def __init__(self, airframe: Airframe, episodes: int, seed: int, curriculum: bool = False, selves: int = 0) -> None:
        super().__init__(episodes * TEAM, 2)
        self.world, self._curriculum = World(airframe, episodes), curriculum
        self.observation = np.zeros((self.size, FEATURE_SIZE), np.float32)
        self._evasive, self._rules = np.arange(episodes) < _EVASIVE_SHARE * (episodes - selves), episodes - selves
        self._their_view = np.zeros((episodes, FEATURE_SIZE), np.float32)
        self._snapshots: list[Actor] = []
        self._rival: Actor | None = None
        self._next_snapshot = 0.0
        self.hints[self._rules * TEAM :, 1] = 1.0
        self.restart(seed)

    def advance(self, progress: float, actor: Any) -> None:
        if self._curriculum:
            self.hints[:, 0] = ease = max(1.0 - progress, 0.0)
            settings = (hard + ease * (easy - hard) for easy, hard in zip(_EASIEST, (AGILITY, HOLD_S, 1), strict=True))
            self.world.agility, self.world.hold_s, self.world.reach = settings
        if self._rules < len(self._evasive) and progress >= self._next_snapshot:
            self._snapshots = [*self._snapshots[1 - _SNAPSHOTS :], copy.deepcopy(actor)]
            self._rival = self._snapshots[self.rng.integers(len(self._snapshots))]
            self._next_snapshot = progress + _SNAPSHOT_EVERY

    def _begin(self) -> None:
        for episode in range(len(self._evasive)):
            self.world.reset(episode, self.rng)
        observe_team(self.world, self.observation)

    def step(self, actions: NDArray[Any]) -> None:
        world = self.world
        ended, before = np.flatnonzero(world.outcome), world.flying.copy()
        fly_intruder(world, self._evasive)
        if self._rival is not None:
            observe_intruder(world, self._their_view)
            with torch.no_grad():
                theirs = self._rival(torch.from_numpy(self._their_view[self._rules :])).clamp(-1, 1)
            world.actions[self._rules :, INTRUDER] = theirs.numpy()
        world.actions[:, :TEAM] = actions.reshape(-1, TEAM, ACTION_SIZE).clip(-1, 1)
        world.step()
        for episode in ended.tolist():
            if episode < self._rules:
                self.records["success"].append(float(world.outcome[episode] == Outcome.SUCCESS))
                self.records["lead_lost"].append(float(world.outcome[episode] == Outcome.LEAD_LOST))
            world.reset(episode, self.rng)
        _reward(world.airframe, world.bodies, before, world.flying, world.held_s, world.outcome, self.reward)
        self.truncated[:] = np.repeat(world.outcome == Outcome.TIMEOUT, TEAM)
        self.terminated[:] = np.repeat(world.outcome != Outcome.FLYING, TEAM) & ~self.truncated
        observe_team(world, self.observation)


@kernel
def _placing(stand_off: float, body: Floats, other: Floats) -> float:
    """1 when facing the other's tail from the stand-off range, and falling with either angle and with distance."""
    line = minus(triple(other, NORTH), triple(body, NORTH))
    nose, tail = angle_between(triple(body, V_NORTH), line), angle_between(triple(other, V_NORTH), line)
    distance = 1.0 / (1.0 + abs(norm(line) - stand_off) / (2.0 * stand_off))
    return (0.25 + 0.75 * distance) * (1.0 - nose / math.pi) * (1.0 - 0.5 * tail / math.pi)


@kernel
def _reward(
    airframe: Record, all_bodies: Floats, before: Bools, flying: Bools, held_s: Floats, outcome: Ints, reward: Floats32
) -> None:
    stand_off, placing = stand_off_m(airframe), np.empty(TEAM)
    for episode in range(len(outcome)):
        bodies, intruder = all_bodies[episode], all_bodies[episode, INTRUDER]
        for member in range(TEAM):
            placed = 0.8 * _placing(stand_off, bodies[member], intruder) + 0.2 * (held_s[episode, 0, member] > 0.0)
            placing[member] = placed * flying[episode, member]
        # The wingmen do best on different bearings from the intruder, and at the same range, so as to arrive together.
        one, two = (
            minus(triple(bodies[1], NORTH), triple(intruder, NORTH)),
            minus(triple(bodies[2], NORTH), triple(intruder, NORTH)),
        )
        apart, mistimed = min(angle_between(one, two), 1.0), abs(norm(one) - norm(two)) / (norm(one) + norm(two))
        shared = -_COOPERATION * (1.0 - apart + mistimed)
        right, up = escape(airframe, bodies, flying[episode], INTRUDER)
        shared -= _ESCAPE * (right != 0.0 or up != 0.0)
        for wingman in range(1, TEAM):
            shared += WINGMAN_LOST * (before[episode, wingman] and not flying[episode, wingman])
        if outcome[episode] == Outcome.SUCCESS.value:
            shared += SUCCESS
        elif outcome[episode] == Outcome.LEAD_LOST.value:
            shared += LEAD_LOST
        elif outcome[episode] == Outcome.SEPARATION_LOST.value:
            shared += SEPARATION_LOST
        for member in range(TEAM):
            body, nearest_m = bodies[member], stand_off
            for other in range(len(bodies)):
                if other != member and flying[episode, other] and flying[episode, member]:
                    nearest_m = min(nearest_m, norm(minus(triple(body, NORTH), triple(bodies[other], NORTH))))
            own = _PLACING * ((placing.max() if member == LEAD else placing[member]) - 1.0)
            if member == LEAD:
                own -= _THREAT * (_placing(stand_off, intruder, body) + (held_s[episode, 1, LEAD] > 0.0))
            own -= _ENERGY * (1.0 - body[SPEED] / airframe.fast_mps) + _CROWDING * (1.0 - nearest_m / stand_off)
            reward[episode * TEAM + member] = shared + own
