from contextlib import closing
from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from onboard.observation.control import LATERAL
from onboard.observation.features import Feature
from trainer.envs.base import Env
from trainer.learn.loop import Run, Stage
from trainer.learn.networks import Critic, GaussianActor, RecurrentActor
from trainer.learn.ppo import Learner, Tuning
from trainer.learn.returns import advantages
from trainer.learn.smoothness import Smoothing, Smoothness

FEATURES = [Feature(LATERAL[0], "1"), Feature("other", "1")]
NOISE = ((0.3,) * 4, (0.1,) * 4)
torch.set_num_threads(1)


class Toy(Env):
    """Episodes of three steps. A cue of ±1 is shown on the first; `score` judges the actions."""

    def __init__(self, score, seed):
        super().__init__(64, 1)
        self.score, self.observation = score, np.zeros((64, 2), np.float32)
        self.probe[:4] = True
        self.restart(seed)

    def _begin(self):
        self.age, self.cue = 0, self.rng.choice([-1.0, 1.0], self.size)
        self.observation[:, 0], self.observation[:, 1], self.hints[:, 0] = self.cue, 0, self.cue
        self.terminated[:], self.fresh[:] = False, True

    def step(self, actions):
        if self.terminated[0]:
            self._begin()
            return
        self.reward[:], self.cost[:] = self.score(self, actions)
        self.age += 1
        self.observation[:], self.fresh[:], self.terminated[:] = (0, self.age), False, self.age == 3


def recall(env, actions):
    return (env.age == 2) * (actions[:, 0] == 2 + 2 * env.cue), 0


def lean(env, actions):
    """The reward wants the elevator at 0.8, and the cost wants it at 0."""
    return -((actions[:, 1] - 0.8) ** 2), np.abs(actions[:, 1])


def trained(folder, actor, smoothness, score, steps, **tuning):
    learner = Learner(actor, Critic(3), smoothness, torch.device("cpu"))
    stage = Stage("toy", partial(Toy, score), Tuning(8, 256, 2, 0.9, 0.9, learning_rate=(2e-3, 1e-3), **tuning), steps)
    with closing(Run(folder, {"seed": 0})) as run:
        run.train(learner, [stage], 1.0, None, 1)
    return actor


def test_the_recurrent_actor_learns_to_remember(tmp_path):
    torch.manual_seed(0)
    actor = trained(tmp_path, RecurrentActor(FEATURES), None, recall, 40_000, window=4, regulariser=(0.01, 0.01))
    memory = torch.zeros(2, 128)
    for seen in ([[-1.0, 0], [1, 0]], [[0.0, 1]] * 2, [[0.0, 2]] * 2):
        logits, memory = actor(torch.tensor(seen), memory)
    assert logits[:, :5].argmax(-1).tolist() == [0, 4]


@pytest.mark.parametrize(("gradient", "expected"), [(0.0, 0.8), (1.0, 0.3)])
def test_sag_alone_holds_the_cost_at_its_bound(tmp_path, gradient, expected):
    torch.manual_seed(0)
    settings = Smoothing(bound=0.3, gradient=gradient, penalty=0.0, first_multiplier=0.7, discount=0.0)
    actor = trained(tmp_path, GaussianActor(FEATURES), Smoothness(2, 4, settings), lean, 100_000, noise=NOISE)
    left, right = actor(torch.tensor([[-1.0, 0], [1, 0]])).detach()
    assert float(right[1]) == pytest.approx(expected, abs=0.12)
    bias = actor.body[-1].bias.detach()
    assert (left - bias).tolist() == pytest.approx(((right - bias) * torch.tensor([-1, 1, -1, 1])).tolist(), abs=1e-5)


@given(st.integers(0, 2**32))
def test_advantages_are_the_discounted_sums_of_errors(seed):
    rng, steps, discount, trace = np.random.default_rng(seed), 12, 0.9, 0.7
    reward, value = rng.normal(size=(steps, 1)).astype("f4"), rng.normal(size=(steps + 1, 1)).astype("f4")
    ended = rng.random((steps + 1, 1)) < 0.25
    terminated = ended[1:] & (rng.random((steps, 1)) < 0.5)
    errors = reward + discount * value[1:] * ~terminated - value[:-1]
    for first, found in enumerate(advantages(reward, value, terminated, ended, discount, trace)[:, 0]):
        last = next(step for step in range(first, steps + 1) if step == steps or ended[step, 0])
        expected = sum((discount * trace) ** k * error for k, error in enumerate(errors[first:last, 0]))
        assert found == pytest.approx(expected, abs=1e-4)


def test_rescaling_a_critic_keeps_its_predictions():
    critic, inputs = Critic(3), torch.randn(5, 3)
    before = critic(inputs).tolist()
    critic.rescale(50 + 30 * torch.randn(100))
    assert critic(inputs).tolist() == pytest.approx(before, abs=1e-4) and critic.spread > 2
