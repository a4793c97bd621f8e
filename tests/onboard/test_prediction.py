import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from onboard.core.picture import Picture
from onboard.prediction import predict
from onboard.prediction.tracker import Tracker, Tracking, predicted


@given(arrays(float, (3, 3), elements=st.floats(-1e4, 1e4)), st.floats(0.05, 5), st.floats(0, 4))
def test_predict_is_the_quadratic_through_the_points(history, dt, horizon):
    fitted = np.polynomial.polynomial.polyfit([-2 * dt, -dt, 0], history, 2)
    expected = np.polynomial.polynomial.polyval(horizon, fitted)
    assert predict(history, dt, horizon) == pytest.approx(expected, rel=1e-7, abs=1e-4)


def test_a_straight_flyer_is_exact_at_any_interval():
    assert predict([[0, 0, 0], [48.8, 0, 0], [97.6, 0, 0]], 0.2, 2) == pytest.approx([585.6, 0, 0])


@pytest.mark.parametrize(
    ("history", "dt", "cause"),
    [(np.zeros((2, 3)), 1, "shape"), (np.zeros((3, 3)), 0, "dt"), (np.full((3, 3), np.nan), 1, "finite")],
)
def test_bad_input_is_named(history, dt, cause):
    with pytest.raises(ValueError, match=cause):
        predict(history, dt, 1)


def turning(t):
    """A report from a 3 g turn at 240 m/s."""
    c, s = np.cos(0.12 * t), np.sin(0.12 * t)
    return np.array([2000 * s, 2000 * (1 - c), -6000, 240 * c, 240 * s, 0, t])


def tracker():
    return Tracker(Picture.of_teams(1, 1, 0), Tracking(), 0.2)


@given(st.integers(0, 2**32))
def test_the_filter_is_a_textbook_kalman_filter(seed):
    rng, ours, tuning = np.random.default_rng(seed), tracker(), Tracking()
    noise = np.diag([tuning.position_noise_m, tuning.velocity_noise_mps]) ** 2
    report = turning(0.0)
    x, p = np.vstack([report[:6].reshape(2, 3), np.zeros(3)]), np.diag([*noise.diagonal(), tuning.jerk_mps3**2])
    ours.update(0.0, report[None, None])
    for dt in rng.uniform(0.05, 1.5, 8):
        report = turning(report[6] + dt) + np.r_[rng.normal(0, 3, 6), 0]
        ours.update(report[6], report[None, None])
        f = np.array([[1, dt, dt**2 / 2], [0, 1, dt], [0, 0, 1]])
        order = np.add.outer([2, 1, 0], [2, 1, 0]) + 1
        q = tuning.jerk_mps3**2 * dt**order / order / np.outer([2, 1, 1], [2, 1, 1])
        x, p = f @ x, f @ p @ f.T + q
        gain = p[:, :2] @ np.linalg.inv(p[:2, :2] + noise)
        x, p = x + gain @ (report[:6].reshape(2, 3) - x[:2]), p - gain @ p[:2]
    assert ours.picture.tracks[0, 0] == pytest.approx(x.ravel(), abs=1e-6)


def test_late_noisy_and_lossy_reports_predict_far_better_than_three_raw_points():
    rng, ours, errors, raw_errors = np.random.default_rng(0), tracker(), [], []
    report = turning(0.0)
    for t in np.arange(1, 300) * 0.2:
        if rng.random() > 0.2:
            report = turning(t - rng.uniform(0.1, 0.3)) + np.r_[rng.normal(0, 5, 3), rng.normal(0, 1, 3), 0]
        ours.update(t, report[None, None])
        if t > 5:
            raw = np.array([turning(t - back)[:3] for back in (2, 1, 0)]) + rng.normal(0, 5, (3, 3))
            errors.append(np.linalg.norm(predicted(ours.history[0, 0], ours.newest, 2.0) - turning(t + 2)[:3]))
            raw_errors.append(np.linalg.norm(predict(raw, 1, 2) - turning(t + 2)[:3]))
    assert np.mean(errors) < 25 and np.mean(raw_errors) > 70


def test_a_track_coasts_ages_out_and_starts_afresh():
    ours = tracker()
    ours.update(0.0, turning(0.0)[None, None])
    ours.update(2.0, turning(0.0)[None, None])
    assert ours.picture.live[0, 0] and ours.picture.tracks[0, 0, 0] == pytest.approx(480)
    ours.update(3.2, turning(0.0)[None, None])
    assert not ours.picture.live[0, 0]
    ours.update(9.0, turning(9.0)[None, None])
    assert ours.picture.tracks[0, 0] == pytest.approx([*turning(9.0)[:6], 0, 0, 0])


@pytest.mark.parametrize("change", [{0: np.nan}, {4: np.inf}, {0: 1e5, 6: 0.5}, {0: 1e5, 6: 60.0}])
def test_a_report_that_is_broken_old_or_from_the_future_changes_nothing(change):
    ours, bad = tracker(), turning(1.2)
    ours.update(1.0, turning(1.0)[None, None])
    bad[list(change)] = list(change.values())
    ours.update(1.2, bad[None, None])
    assert ours.picture.live[0, 0] and ours.picture.tracks[0, 0, :3] == pytest.approx(turning(1.2)[:3], abs=1)
