from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from onboard.core.layout import AILERON, THROTTLE
from onboard.observation.features import Feature
from sitl.game.rules import Fate
from trainer.baselines.env import STATE_PER_AIRCRAFT, TeamEnv
from trainer.baselines.learned import Learned
from trainer.baselines.qmix import Mixer, Qmix
from trainer.baselines.recipe import Baseline
from trainer.baselines.train import _TUNING
from trainer.envs.base import Env
from trainer.learn.loop import Run, Stage

TEAM = 3


class Signals(Env):
    """Each agent sees one of five signals. The team is paid, a step later, for each first head that named its own."""

    def __init__(self, seed):
        super().__init__(16 * TEAM, 2 * TEAM * STATE_PER_AIRCRAFT)
        self.observation, self.hints[:] = np.zeros((self.size, 5), np.float32), 1.0
        self._owed = np.zeros(self.size)
        self.restart(seed)

    def _begin(self):
        self.observation[:] = np.eye(5)[self.rng.integers(5, size=self.size)]

    def step(self, actions):
        right = actions[:, 0] == self.observation.argmax(1)
        self.reward[:], self._owed = self._owed, right.reshape(-1, TEAM).mean(1).repeat(TEAM)
        self.fresh[:] = False
        self._begin()


def test_qmix_learns_each_agents_part_from_a_late_team_reward(tmp_path):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    learner = Qmix([Feature(f"signal{n}", "1") for n in range(5)], TEAM)
    tuning = replace(_TUNING["qmix"], discount=0.5, trace=0.9, minibatch=384, learning_rate=(2e-3, 1e-3))
    with closing(Run(tmp_path, {"seed": 0})) as run:
        run.train(learner, [Stage("signals", Signals, tuning, 20_000)], 1.0, None, 1)
    values = learner.actor(torch.eye(5), torch.zeros(5, learner.actor.memory_size))[0]
    assert values[:, :5].argmax(1).tolist() == [0, 1, 2, 3, 4]


def test_the_teams_value_never_falls_when_an_agents_rises():
    torch.manual_seed(0)
    mixer, values = Mixer(TEAM), torch.randn(500, TEAM, requires_grad=True)
    for parameter in mixer.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    mixer.mix(values, torch.randn(500, 2 * TEAM * STATE_PER_AIRCRAFT)).sum().backward()
    assert values.grad.min() >= 0 and values.grad.max() > 0


def env_of(bundle, method, size):
    return TeamEnv(bundle, Baseline(method, size, "", 0, None, 1), 1, None, 0)


def place(env, *aircraft):
    """From (north, east) of each aircraft, all flying north."""
    starts = env.match.states.copy()
    starts[0, :, :9] = [(north, east, -6000, 0, 0, 0, 0, 0, 0) for north, east in aircraft]
    env.match.reset(np.arange(1), starts)
    env.match.sides[0].pilot.assignment[0, :2] = 2, 3
    env._look()


def test_agents_see_their_neighbours(shipped):
    env = env_of(shipped, "mappo", 2)
    place(env, (0, 0), (0, 4000), (12000, 0), (-4000, 0))
    teammate, nobody, opponent, _ = env.observation[0, -28:].reshape(4, 7)
    assert teammate == pytest.approx([1, 0, 0.5, 0, 1, 0, 0], abs=0.02) and not nobody.any()
    assert opponent == pytest.approx([1, -0.5, 0, 0, 1, 0, 0], abs=0.02)


def test_a_capture_pays_its_captor_and_lost_separation_costs_both(shipped):
    env, straight = env_of(shipped, "mappo", 2), np.full((2, 3), 2)
    place(env, (0, 0), (0, 20000), (2000, 0), (0, 30000))
    env.step(straight)
    assert env.match.referee.fate[0].tolist() == [0, 0, Fate.CAPTURED, 0] and not env.terminated.any()
    assert env.reward == pytest.approx([4.25, 0.75], abs=0.1)
    assert env.hints[0, ::STATE_PER_AIRCRAFT].tolist() == [1, 1, 0, 1]

    place(env, (0, 0), (0, 100), (0, 20000), (0, 30000))
    env.step(straight)
    assert env.reward == pytest.approx([-10, -10]) and env.terminated.all()
    env.step(straight)
    assert env.fresh.all() and not env.terminated.any()


def test_the_flat_policy_moves_the_sticks_itself(shipped):
    env = env_of(shipped, "flat", 1)
    for _ in range(4):
        env.step(np.array([[3, 2, 4]]))
    assert env.match.sides[0].pilot.surfaces[0, [AILERON, THROTTLE]] == pytest.approx([0.25, 1.0], abs=0.02)


def test_the_flat_policy_meets_a_new_track_with_a_blank_memory_as_in_training(shipped):
    pilot, steps = env_of(shipped, "mappo", 2).match.sides[0].pilot, np.zeros((2, 3))
    flat = Learned(Baseline("flat", 1, "", 0, None, 1), None, shipped.manifest, pilot)
    flat.decide(np.array([True, True]), steps)
    first = flat._memory.clone()
    flat.decide(np.array([True, False]), steps)
    assert torch.equal(flat._memory[0], first[0]) and not torch.equal(flat._memory[1], first[1])
