import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

from sitl.game.rules import Fate
from trainer.envs.zoo import Game

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
ENVIRONMENTS = [("Control-v0", {}), ("Control-v0", {"airframe": "c172p"}), ("Duel-v0", {})]


def make(name, options):
    return gymnasium.make(f"trainer.envs.gym:skyherd/{name}", **options)


def episode(env, seed, steps=150):
    env.action_space.seed(0)
    trace = [env.reset(seed=seed)[0]]
    for _ in range(steps):
        observation, _, terminated, truncated, _ = env.step(env.action_space.sample())
        trace.append(observation)
        if terminated or truncated:
            break
    return np.array(trace)


@pytest.mark.parametrize(("name", "options"), ENVIRONMENTS)
def test_gymnasiums_checker_passes(name, options):
    check_env(make(name, options).unwrapped)


@pytest.mark.parametrize(("name", "options"), ENVIRONMENTS)
def test_a_seed_repeats_whatever_came_before(name, options):
    env = make(name, options)
    firsts = [episode(env, seed) for seed in range(6)]
    for seed in reversed(range(6)):
        assert episode(env, seed) == pytest.approx(firsts[seed], abs=1e-5)
    assert not np.allclose(firsts[0][0], firsts[1][0])


def test_pettingzoos_checkers_pass():
    parallel_api_test(Game(2, duration_s=10), 100)
    parallel_seed_test(lambda: Game(2, duration_s=10), 20)


def test_a_time_limit_truncates_every_agent():
    game = Game(2, duration_s=1)
    game.reset(seed=0)
    for _ in range(5):
        _, _, terminated, truncated, _ = game.step(dict.fromkeys(game.agents, (2, 2, 2)))
    assert list(truncated.values()) == [True] * 4 and not any(terminated.values()) and game.agents == []


def test_a_side_that_lost_separation_is_not_paid_for_a_win():
    game, paid = Game(3), []
    for blue in (Fate.CAPTURED, Fate.LOST_SEPARATION):
        game.reset(seed=0)
        game._match.referee.fate[0, 1:] = [blue] * 2 + [Fate.CAPTURED] * 3
        paid.append(game.step(dict.fromkeys(game.agents, (2, 2, 2)))[1]["blue_0"])
    assert paid == [5, 0]
