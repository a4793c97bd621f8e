import math
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from onboard.core.layout import AILERON, ELEVATOR, ROLL
from onboard.inference.bundle import load_bundle
from onboard.observation.features import Feature
from sitl.tracking.starts import draw_start
from trainer.baselines import dqn
from trainer.baselines.pursuit import _TUNING
from trainer.baselines.surfaces import SurfaceEnv
from trainer.envs.base import Env
from trainer.envs.tracking import TrackingEnv, position_reward
from trainer.learn.loop import Run, Stage
from trainer.tasks import pursuit as recipe


@pytest.mark.parametrize(
    ("range_m", "nose", "aspect", "k", "reward"),
    [
        (600, 0, 1, 0.3, 1),
        (200, 0, 1, 0.3, 1),
        (600, 0, 0, 0.3, 0.3),
        (600, 1, 0, 0.3, 0),
        (1200, 0.5, 1, 1, 0.25 / math.e),
    ],
)
def test_the_published_reward(range_m, nose, aspect, k, reward):
    seen = np.array([math.log(range_m / 600), nose * math.pi, aspect * math.pi], np.float32)
    assert position_reward(seen, k) == pytest.approx(reward, abs=1e-6)


def test_lost_separation_costs_more_than_failure_and_the_next_game_starts_afresh(pursuit):
    env, games = TrackingEnv(pursuit, 3, 0, windy=False), np.arange(3)
    starts = np.zeros((3, 2, 16))
    starts[..., 2], starts[..., 12], starts[:, 1, 0] = -6000, 244, (700, -700, 100)
    env.match.reset(games, starts)
    env.match.referee.score[:] = 1.0
    env.match.sense()
    last = np.zeros(3)
    for _ in range(2):
        env.step(np.full((3, 1), 2))
        last = np.where(env.terminated, env.reward, last)
    assert last == pytest.approx([10, -10, -20], abs=0.1)
    assert env.terminated.tolist() == [True, True, False] and (env.match.referee.score[2] == 100).all()


def test_sticks_towards_the_track_roll_towards_it_on_either_side(pursuit):
    env, airframe = SurfaceEnv(pursuit, 6, 0, 0.5), pursuit.manifest.airframe
    starts = np.array([draw_start(airframe, "neutral", seed) for seed in range(6)])
    side = np.sign(np.angle((starts[:, 1, 0] + 1j * starts[:, 1, 1]) / np.exp(1j * starts[:, 0, 8])))
    env.match.reset(np.arange(6), starts)
    env.match.sides[0].reports.loss[:] = env.match.sides[0].reports.delay[:] = 0
    env.match.sense()
    choices = np.full((6, 4), 2)
    choices[:, [AILERON, ELEVATOR]] = 3, 2
    for _ in range(3):
        env.step(choices)
    assert set(side) == {-1, 1} and (side * env.match.states[:, 0, ROLL] > 0.1).all()


class Patience(Env):
    """In the first state, action 0 pays 0.5 and ends. Action 1 leads to the second, where action 1 pays 1."""

    def __init__(self, seed):
        super().__init__(64, 0)
        self.observation = np.zeros((self.size, 1), np.float32)

    def _begin(self): ...

    def step(self, actions):
        action, second, restarting = actions[:, 0], self.observation[:, 0] == 1, self.terminated.copy()
        self.reward[:] = np.where(second, action, 0.5 * (1 - action))
        self.terminated[:] = (second | (action == 0)) & ~restarting
        self.observation[:, 0] = ~restarting


def test_double_dqn_learns_the_values_of_a_reward_that_comes_late(tmp_path, monkeypatch):
    for name, value in {"_WIDTHS": (16,), "_WARM_UP": 200, "_UPDATES_A_TARGET": 100}.items():
        monkeypatch.setattr(dqn, name, value)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    learner = dqn.DoubleDqn([Feature("second", "1")], 2)
    tuning = replace(_TUNING["dqn"], minibatch=32, discount=0.9, learning_rate=(1e-2, 1e-3))
    with closing(Run(tmp_path, {"seed": 0})) as run:
        run.train(learner, [Stage("toy", Patience, tuning, 4000)], 1.0, None, 1)
    values = learner.actor(torch.tensor([[0.0], [1.0]])).flatten().tolist()
    assert values == pytest.approx([0.5, 0.9, 0.0, 1.0], abs=0.05)


def test_train_export_and_play(cli, tmp_path, monkeypatch):
    for name, value in {"POINT_MASS_GAMES": 4, "_TRUE": replace(recipe._TRUE, steps=2)}.items():
        monkeypatch.setattr(recipe, name, value)
    run, out = tmp_path / "run", tmp_path / "bundle"
    assert cli("train", "pursuit", "--minutes", 0.001, "--modes", 3, "--processes", 1, "--out", run)["steps"] > 0
    assert cli("export", run, "--out", out)["max_abs_error"] <= 1e-4
    manifest = load_bundle(out).manifest
    assert manifest.task == "pursuit" and manifest.maneuver.training.command.endswith("--seed=0 --modes=3")
    played = cli("evaluate", "tracking", "--bundle", out, "--start", "neutral", "--episodes", 1)
    assert set(played["modes"]) <= {"lag", "lead", "pure"}
    assert "another modes" in cli("train", "pursuit", "--minutes", 0.001, "--out", run, refused=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("maneuver", "--modes", 3), "for `train pursuit`"),
        (("pursuit", "--nose-weight", 1.5), "from 0 to 1"),
        (("pursuit", "--airframe", "c172p"), "from --bundle"),
    ],
)
def test_a_wrong_option_is_refused(cli, options, cause):
    assert cause in cli("train", *options, refused=True)
