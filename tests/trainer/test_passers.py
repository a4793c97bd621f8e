import numpy as np

from onboard.core.layout import AIRSPEED, DOWN, LOAD, NORTH, STATE_SIZE, V_NORTH
from trainer.envs.duel import DuelEnv
from trainer.envs.passers import SLOT, WithPasser


def test_passers_keep_crossing_the_path_that_we_fly_in_most_games(f16):
    games = 64
    reports, states = WithPasser(f16.airframe, games), np.zeros((games, 2, STATE_SIZE))
    states[..., [DOWN, V_NORTH, AIRSPEED, LOAD]] = -6000, 244, 244, 1
    reports.reset(np.arange(games))
    ranges = []
    for now_s in np.arange(0, 60, 0.2):
        states[..., NORTH] = 244 * now_s
        reports.update(now_s, states, np.ones((games, 2), np.bool_), 0)
        ranges.append(np.linalg.norm(reports.latest[:, SLOT, :3] - states[:, 0, :3], axis=-1))
    for half in np.split(np.nan_to_num(ranges, nan=np.inf), 2):
        assert 100 < np.median(half.min(0)[::2]) < 400 and half[:, 3::4].min() > 5000
    nearest = np.nan_to_num(ranges, nan=np.inf).min(0)
    assert (nearest < 150).any() and reports.too_close[nearest < 150].all()
    assert (nearest > 170).any() and not reports.too_close[nearest > 170].any()


def test_no_passer_appears_where_it_could_not_be_avoided(f16):
    games = 2000
    reports, states = WithPasser(f16.airframe, games), np.zeros((games, 2, STATE_SIZE))
    states[..., [DOWN, V_NORTH, AIRSPEED, LOAD]] = -6000, 244, 244, 1
    reports.reset(np.arange(games))
    seen_s = np.zeros(games)
    for now_s in np.arange(0, 8, 0.2):
        states[..., NORTH] = 244 * now_s
        reports.update(now_s, states, np.ones((games, 2), np.bool_), 0)
        seen_s += 0.2 * np.isfinite(reports.latest[:, SLOT, NORTH])
        assert (seen_s[reports.too_close] > 3.5).all()
    assert reports.too_close.any()


def test_losing_separation_with_a_passer_ends_the_game_in_failure(shipped):
    env, level = DuelEnv(shipped, 2, 0, conflict=-0.03), np.full((2, 3), 2)
    env.match.sides[0].reports.too_close[0] = True
    env.step(level)
    assert env.terminated.tolist() == [True, False] and env.reward[0] <= -10
    env.step(level)
    assert not env.terminated[0]
