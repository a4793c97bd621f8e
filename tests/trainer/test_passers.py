import numpy as np

from onboard.core.layout import AIRSPEED, DOWN, LOAD, NORTH, STATE_SIZE, V_NORTH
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
