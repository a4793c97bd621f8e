"""The controller's output filter and adaptive speed weight."""

import math

import numpy as np
import pytest

from onboard.core.layout import AILERON, HEADING
from onboard.inference.bundle import load_bundle
from sitl.game.orders import holding
from trainer.envs.control import ControlEnv


def first_step(aircraft, heading_error_deg=0.0, aileron=0.0, **settings):
    env = ControlEnv(aircraft, 1, 0, probes=1, **settings)
    env.command[0] = holding(env.fleet.state[0])
    env.command[0, HEADING] += math.radians(heading_error_deg)
    env.step(np.array([[aileron, 0, 0, 0]], np.float32))
    return env


@pytest.mark.parametrize(("lag_s", "moved"), [(0.0, 1.0), (0.05, 1 - 1 / math.e), (0.05 / math.log(2), 0.5)])
def test_the_filter_is_a_first_order_lag(f16, lag_s, moved):
    assert first_step(f16, aileron=1.0, stick_lag_s=lag_s).surfaces[0, AILERON] == pytest.approx(moved)


@pytest.mark.parametrize(("error_deg", "weight"), [(0, 0.45), (7.5, 0.45 / math.e), (30, 0.0)])
def test_the_adaptive_speed_weight_grows_as_the_heading_error_shrinks(f16, error_deg, weight):
    adaptive, fixed = (first_step(f16, error_deg, adaptive_speed=setting).reward[0] for setting in (True, False))
    assert adaptive - fixed == pytest.approx(weight - 0.15, abs=0.005)


def test_the_bundle_flies_the_filter_that_it_trained_with(cli, tmp_path):
    command = ("train", "control", "--steps", 1, "--processes", 1, "--out", tmp_path / "run")
    cli(*command, "--stick-lag", 0, "--adaptive-speed")
    cli("export", tmp_path / "run", "--out", tmp_path / "bundle")
    manifest = load_bundle(tmp_path / "bundle").manifest
    assert manifest.stick_lag_s == 0 and manifest.control.training.command.endswith("--stick-lag=0.0 --adaptive-speed")
    assert "another adaptive_speed" in cli(*command, "--stick-lag", 0, refused=True)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("control", "--stick-lag", "nan"), "from 0 to 1 s"),
        (("pursuit", "--stick-lag", 0), "from --bundle"),
        (("maneuver", "--adaptive-speed"), "from --bundle"),
    ],
)
def test_a_wrong_setting_is_refused(cli, options, cause):
    assert cause in cli("train", *options, refused=True)
