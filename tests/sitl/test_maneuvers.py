import math

import msgspec
import numpy as np
import pytest

from onboard.core.layout import AIRSPEED, LOAD, ROLL, STATE_SIZE, V_DOWN
from onboard.explain.filter import NAMES, TABLES, ManeuverFilter, Phase, Tables, believe
from onboard.explain.narrator import BLIND, TEXT_EVERY_S, Narrator, period_of
from sitl.airframes import load_aircraft
from sitl.evaluation.maneuvers import delays
from sitl.maneuvers.fit import fit


def steady(airframe, roll_deg=0.0, slope_deg=0.0):
    state = np.zeros((1, STATE_SIZE))
    speed, roll = airframe.performance.cruise_mps, math.radians(roll_deg)
    state[0, [AIRSPEED, V_DOWN, ROLL, LOAD]] = speed, -speed * math.radians(slope_deg), roll, 1 / math.cos(roll)
    return state


def test_the_recursion_is_the_forward_algorithm():
    tables, rng = msgspec.json.decode(TABLES.read_bytes(), type=Tables), np.random.default_rng(0)
    transition, log_likelihood = np.array(tables.transition), np.array(tables.log_likelihood)
    assert transition.sum(1) == pytest.approx(1, abs=1e-4)
    belief = np.full(len(Phase), 1 / len(Phase))
    expected = belief.copy()
    for bins in rng.integers(log_likelihood.shape[1], size=(50, len(log_likelihood))):
        believe(transition, log_likelihood, bins, belief, np.empty(len(Phase)))
        expected = np.exp(log_likelihood[np.arange(len(bins)), bins]).prod(0) * (expected @ transition)
        expected /= expected.sum()
        assert belief == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "roll_deg", "slope_deg", "label"),
    [
        ("f16", 0, 0, "level"),
        ("f16", 0, 10, "climb"),
        ("f16", 0, -10, "dive"),
        ("f16", -52, 0, "left turn"),
        ("f16", 52, 6, "right turn"),
        ("f16", 77, 0, "high-g turn"),
        ("aerosonde", 52, 0, "high-g turn"),
        ("aerosonde", 25, 0, "right turn"),
    ],
)
def test_classes_are_scaled_by_the_airframe_and_outlast_a_bad_sample(name, roll_deg, slope_deg, label):
    airframe = load_aircraft(name).airframe
    states = steady(airframe, roll_deg, slope_deg).repeat(20, 0)
    states[10], states[12, LOAD] = np.nan, np.inf
    assert {NAMES[each] for each in ManeuverFilter(airframe).run(states)[5:]} == {label}


def test_scripts_of_every_class_are_recognised(cli):
    result = cli("evaluate", "maneuvers", "--episodes", 2, "--noise", 1)
    confusion = np.array(result["confusion"])
    assert confusion.sum() == result["steps"] and (confusion.diagonal() > 0.7 * confusion.sum(1)).all()
    assert result["accuracy"] >= 0.95 and result["median_delay_s"] <= 1


def test_a_delay_runs_to_the_first_right_label():
    truth, labels = np.repeat([0, 1, 2, 3], [5, 10, 2, 6]), np.repeat([0, 1], [8, 15])
    assert delays(truth, labels).tolist() == [0.6, math.inf]


def test_fitting_weighs_the_evidence_that_tells():
    rng, phases = np.random.default_rng(0), np.tile(np.repeat(list(Phase), 20), 3)
    bins = rng.integers(48, size=(len(phases), 9))
    bins[:, 2] = 4 * phases + rng.integers(3, size=len(phases))
    transition, log_likelihood = fit([(bins, phases)])
    assert transition[0].argmax() == 0 and transition[0, Phase.PULL_OUT] < 1e-5
    assert log_likelihood[2, 1::4].argmax(1).tolist() == list(Phase)


@pytest.mark.parametrize("rate_hz", [10, 24, 60])
def test_the_narrator_steps_once_a_period_and_limits_its_texts(f16, rate_hz):
    narrator, stepped, told = Narrator(f16.airframe, rate_hz), [], []
    for index in range(200 * rate_hz):
        if index >= narrator.due:
            narrator.step(index, steady(f16.airframe, 40 if index // rate_hz % 2 else -40), 0, outbox := [])
            stepped.append(period_of(index, rate_hz))
            told += [index / rate_hz] * len(outbox)
    assert stepped == list(range(1001))
    assert len(told) >= 6 and np.diff(told).min() >= TEXT_EVERY_S
    narrator.step(200 * rate_hz, steady(f16.airframe), BLIND, [])
    assert narrator.maneuver == ""
