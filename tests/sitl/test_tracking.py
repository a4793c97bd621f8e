"""The score game, and the pursuit bundle in flight."""

import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onboard.core import layout as at
from onboard.guidance.pursuit import Mode
from onboard.link.messages import mavlink
from onboard.log.reader import find_logs, read_tlog
from sitl.evaluation.settling import CASES, ranges, settle
from sitl.game.rules import Fate
from sitl.tracking.choosers import RuleChooser
from sitl.tracking.match import outcomes
from sitl.tracking.score import ScoreReferee
from sitl.tracking.starts import STARTS, draw_start
from tests.sitl.flights import write_scenario


def test_each_law_settles_on_the_stand_off_range_without_overshoot(pursuit):
    flown, recovering = settle(pursuit, CASES, 160)
    range_m = ranges(flown)
    assert len(CASES) == 18 and range_m[0] == pytest.approx(6000, abs=304 / 60)  # a reset flies one step
    assert recovering == 0
    assert range_m.min() >= 600 and range_m[120 * 5 :].max() <= 660


def pair(range_m, nose_deg=0.0, their_yaw_deg=0.0):
    states = np.zeros((1, 2, at.STATE_SIZE))
    states[0, :, at.DOWN], states[0, :, at.AIRSPEED], states[0, 1, at.NORTH] = -6000, 244, range_m
    states[0, :, at.YAW] = np.radians([nose_deg, their_yaw_deg])
    return states


def judged(f16, *states):
    referee = ScoreReferee(f16.airframe, 1, 1, 1, 0.2)
    for each in states:
        referee.judge(each, np.zeros((1, 2), np.bool_))
    return referee


def test_a_hold_scores_after_its_dwell_and_takes_two_seconds(f16):
    scores = [judged(f16, *[pair(899, 24)] * count).score[0, 1] for count in (1, 2, 10, 11)]
    assert scores == pytest.approx([100, 90, 10, 0])
    assert judged(f16, *[pair(899, 24)] * 11).fate.tolist() == [[Fate.FLYING, Fate.CAPTURED]]


@pytest.mark.parametrize(("between", "beyond"), [((940, 0), (960, 0)), ((800, 29), (800, 31))])
def test_a_hold_lasts_beyond_where_it_can_begin(f16, between, beyond):
    held, between, beyond = [pair(800)] * 2, [pair(*between)] * 3, [pair(*beyond)]
    assert judged(f16, *between).score[0, 1] == 100
    assert judged(f16, *held, *between).score[0, 1] == pytest.approx(60)
    assert judged(f16, *held, *beyond, *between).score[0, 1] == judged(f16, *held, *beyond).score[0, 1]


@settings(max_examples=40)
@given(st.lists(st.tuples(st.floats(800, 1000), st.floats(0, 35)), min_size=2, max_size=10))
def test_the_score_is_that_of_a_plain_referee(f16, poses):
    score, ticks = 100.0, 0
    for (near, far), share in ((ends, tick / 12) for ends in pairwise([poses[0], *poses]) for tick in range(1, 13)):
        range_m, nose_deg = np.add(near, share * np.subtract(far, near))
        inside = range_m <= (950 if ticks >= 12 else 900) and nose_deg <= (30 if ticks >= 12 else 25)
        ticks = ticks + 1 if inside else 0
        score -= 50 / 60 * (ticks > 12)
    assert judged(f16, *(pair(*pose) for pose in poses)).score[0] == pytest.approx([100, score], abs=2)


@pytest.mark.parametrize(
    ("states", "change", "happened"),
    [
        ([pair(800)] * 11, None, {"success", "noncrash_success"}),
        ([pair(800, 180, 180)] * 11, None, {"failure"}),
        ([pair(800, 0, 180)] * 11, None, {"simultaneous"}),
        ([pair(3000)] * 11, None, {"timeout"}),
        ([pair(400), pair(-400)], None, {"failure", "crash", "lost_separation"}),
        ([pair(3000)], (1, at.DOWN, -1499), {"success"}),
        ([pair(3000)], (0, at.LOAD, 8.1), {"failure", "crash"}),
        ([pair(3000)], (0, at.AIRSPEED, np.nan), {"failure", "crash"}),
    ],
)
def test_outcomes(f16, states, change, happened):
    if change:
        states[-1][0, change[0], change[1]] = change[2]
    assert {name for name, games in outcomes(judged(f16, *states).fate).items() if games[0]} == happened


@pytest.mark.parametrize(
    ("start", "ours", "theirs"),
    [("favorable", 0, 180), ("neutral", 90, 90), ("head-on", 0, 0), ("challenging", 180, 0)],
)
def test_a_start_lies_as_it_is_named_and_out_of_reach(f16, start, ours, theirs):
    for seed in range(50):
        states = draw_start(f16.airframe, start, seed)
        line = complex(*(states[1, :2] - states[0, :2]))
        off = np.abs(np.angle(np.array([line, -line]) / np.exp(1j * states[:, at.YAW]), deg=True))
        assert off == pytest.approx([ours, theirs], abs=30) and abs(line) >= 1500


@pytest.mark.parametrize(
    ("range_m", "nose_deg", "tail_deg", "mode"),
    [
        (590, 14, 59, Mode.LEAD),
        (610, 14, 59, Mode.LAG),
        (590, 16, 59, Mode.LAG),
        (590, 14, 61, Mode.LAG),
        (3000, 74, 119, Mode.LAG),
        (3000, 76, 0, Mode.PURE),
        (590, 0, 121, Mode.PURE),
    ],
)
def test_the_rule_opponent(f16, range_m, nose_deg, tail_deg, mode):
    rule = RuleChooser(f16.airframe, 1)
    rule.observation[0, :3] = math.log(range_m / 600), math.radians(nose_deg), math.radians(180 - tail_deg)
    rule.decide(np.zeros(1, np.bool_), np.zeros((1, 3)))
    assert rule.modes[0] == mode


def test_the_shipped_policy_succeeds_in_wind_and_noise_where_random_choice_does_not(cli):
    options = ("evaluate", "tracking", "--episodes", 3, "--seed", 3, "--processes", 1)
    result = cli(*options, "--wind", 15, "--turbulence", 1, "--noise", 3, "--loss", 0.1)
    assert result["noncrash_success"] >= 0.75 and result["crash"] == 0 and list(result["starts"]) == list(STARTS)
    assert sum(result[key] for key in ("success", "failure", "simultaneous", "timeout")) == pytest.approx(1)
    assert result["intervals"]["success"][0] < result["success"] and len(result["modes"]) >= 3
    assert cli(*options, "--start", "challenging", "--policy", "random")["success"] < 0.5


def test_the_wrong_kind_of_bundle_is_refused(cli):
    assert "is a game bundle, and this needs a pursuit" in cli("evaluate", "tracking", "--bundle", "game", refused=True)


def test_it_flies_in_teams_and_against_the_other_games_rule_pilots(cli):
    options = ("--bundle", "pursuit", "--episodes", 1, "--duration", 20, "--processes", 1)
    assert cli("evaluate", "team", "--size", 3, *options)["aircraft_s"] == 6 * 20
    assert cli("evaluate", "duel", *options)["aircraft_s"] == 2 * 20


def test_over_mavlink_the_mode_is_in_the_log_and_in_what_a_ground_station_gets(cli, tmp_path):
    cli("fly", "tracking", "--bundle", "pursuit", "--duration", 15, "--out", tmp_path)
    log = find_logs(tmp_path)[0]
    modes = log.table("/decision")["mode"].tolist()
    names = [log.header.modes[mode] for mode in modes]
    assert names[0] == "ORBIT" and len(set(names)) >= 3
    assert {status.mode for status in log.statuses()} - {""} == set(names)
    sent = [mavlink.MAVLink(None).parse_char(frame) for frame in read_tlog(log.path.with_suffix(".tlog"))]
    assert [m.value for m in sent if m.get_type() == "NAMED_VALUE_FLOAT" and m.name == "MODE"] == modes
    texts = [m.text.split()[-1] for m in sent if m.get_type() == "STATUSTEXT" and "mode" in m.text]
    assert 2 <= len(texts) <= 15 and set(texts) <= set(names) and all(a != b for a, b in pairwise(texts))
    assert cli("replay", tmp_path) == {"vehicles": 2, "ticks": 2 * 15 * 60, "mismatches": 0}


def test_a_named_start_is_for_one_against_one(cli, tmp_path):
    assert "one against one" in cli("fly", write_scenario(tmp_path, size=2, top='start = "Neutral"'), refused=True)
