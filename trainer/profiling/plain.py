"""The pilot's arithmetic in vectorised NumPy, for one aircraft. Tests hold it to the kernels' answers."""

from collections import deque

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.layout import AIRSPEED, ALPHA, BETA, DOWN, LOAD, PITCH, ROLL, TIME, YAW, Floats, Ints, P, Q, R
from onboard.observation.conflict import CHORDS, FAINTEST, HORIZON, LATEST, REACH
from onboard.prediction.tracker import Tracking


class Filters:
    """A constant-acceleration Kalman filter for each track, all stepped together."""

    def __init__(self, tracking: Tracking, period_s: float) -> None:
        dt, self._lag = period_s, round(tracking.interval_s / period_s)
        self._step = np.array([[1, dt, dt**2 / 2], [0, 1, dt], [0, 0, 1]])
        jerk = [[dt**5 / 20, dt**4 / 8, dt**3 / 6], [dt**4 / 8, dt**3 / 3, dt**2 / 2], [dt**3 / 6, dt**2 / 2, dt]]
        self._drift = tracking.jerk_mps3**2 * np.array(jerk)
        self._start = np.diag(np.square([tracking.position_noise_m, tracking.velocity_noise_mps, tracking.jerk_mps3]))
        self._history: deque[Floats] = deque(maxlen=2 * self._lag + 1)

    def update(self, reports: Floats) -> Floats:
        """Position, velocity and acceleration, from reports of this instant."""
        measured = reports[:, :TIME].reshape(-1, 2, 3)
        if not self._history:
            self._x = np.concatenate([measured, np.zeros((len(reports), 1, 3))], 1)
            self._p = np.tile(self._start, (len(reports), 1, 1))
        else:
            x, p = self._step @ self._x, self._step @ self._p @ self._step.T + self._drift
            gain = p[:, :, :2] @ np.linalg.inv(p[:, :2, :2] + self._start[:2, :2])
            self._x, self._p = x + gain @ (measured - x[:, :2]), p - gain @ p[:, :2]
        self._history.append(self._x[:, 0])
        return self._x.reshape(-1, 9)

    def predict(self, slot: int) -> Floats:
        """A track's position now, and one and two intervals ahead."""
        points = [self._history[max(len(self._history) - 1 - back * self._lag, 0)][slot] for back in (2, 1, 0)]
        return np.asarray(np.array([[0, 0, 1], [1, -3, 3], [3, -8, 6]]) @ points)


def allocate(vehicles: Floats, tracks: Floats, threat_weight: float = 0.7, devaluation: float = 0.8) -> Ints:
    line = tracks[None, :, :3] - vehicles[:, None, :3]
    advantage = (_angle(tracks[None, :, 3:6], -line) - _angle(vehicles[:, None, 3:6], line)) / np.pi
    utility, chosen = np.maximum(advantage, -threat_weight * advantage), np.zeros(len(vehicles), np.int64)
    for _ in vehicles:
        vehicle, track = np.unravel_index(np.argmax(utility), utility.shape)
        chosen[vehicle] = track
        utility[:, track] *= devaluation
        utility[vehicle] = -np.inf
    return chosen


def air_heading(own: Floats) -> float:
    alpha, beta = own[ALPHA], own[BETA]
    air = np.array([np.cos(alpha) * np.cos(beta), np.sin(beta), np.sin(alpha) * np.cos(beta)]) @ _body(own)
    return float(np.arctan2(air[1], air[0]))


def observe_control(airframe: Airframe, own: Floats, command: Floats, surfaces: Floats) -> Floats:
    steps, performance = command_steps(airframe), airframe.performance
    errors = command - [air_heading(own), -own[DOWN], own[AIRSPEED]]
    errors[0] = (errors[0] + np.pi) % (2 * np.pi) - np.pi
    errors = np.clip(errors, -steps, steps)
    velocity = _level(own) @ own[3:6] * [1, 1, -1]
    thinning = ((1 + 2.25577e-5 * own[DOWN]) / (1 - 2.25577e-5 * performance.cruise_m)) ** 4.25588
    attitude = [-own[DOWN], np.sin(own[ROLL]), np.cos(own[ROLL]), np.sin(own[PITCH]), np.cos(own[PITCH])]
    air = [_soft(24 * velocity[2] / steps[1]), own[AIRSPEED], thinning * (own[AIRSPEED] / performance.cruise_mps) ** 2]
    rest = own[[P, Q, R, ALPHA, BETA, LOAD]]
    return np.concatenate([errors, _soft(12 * errors / steps), attitude, velocity, air, rest, surfaces])


def observe_maneuver(
    airframe: Airframe, own: Floats, speed_change: float, recovery: float, track: Floats, path: Floats, dt: float
) -> Floats:
    level, body, sight_m = _level(own), _body(own), airframe.performance.sight_m
    lines, velocities = path - own[:3], np.vstack([track[3:6], np.diff(path, axis=0) / dt])
    ranges, flat, seen = np.linalg.norm(lines, axis=1), lines @ level.T, lines @ body.T
    bearing, elevation = np.arctan2(flat[0, 1], flat[0, 0]), np.arctan2(-flat[0, 2], np.hypot(*flat[0, :2]))
    ourselves = [own[AIRSPEED], speed_change, own[Q], np.sin(own[ROLL]), np.cos(own[ROLL]), own[PITCH], recovery]
    sight = [
        np.log(ranges[0] / sight_m),
        bearing,
        elevation,
        *_soft(np.array([bearing, elevation - own[PITCH]]) / 0.08),
    ]
    angles = _angle(np.array([body[0], track[3:6]]), lines[0])
    closing = (own[3:6] - track[3:6]) @ lines[0] / ranges[0]
    directions = np.arctan2(-seen[:, 2], np.hypot(seen[:, 0], seen[:, 1])), np.arctan2(seen[:, 1], seen[:, 0])
    moments = np.column_stack([flat / (ranges + sight_m)[:, None], *directions, velocities @ level.T])
    velocity = level @ own[3:6] * [1, 1, -1]
    return np.concatenate([[-own[DOWN]], velocity, ourselves, sight, angles, [closing], moments.ravel()])


def observe_conflict(airframe: Airframe, own: Floats, acceleration: Floats, others: Floats) -> Floats:
    separation_m, cruise_mps = airframe.envelope.min_separation_m, airframe.performance.cruise_mps
    offset, drift, swerve = (others - np.concatenate([own[:6], acceleration])).reshape(-1, 3, 3).transpose(1, 0, 2)
    times = np.linspace(0, HORIZON * separation_m / cruise_mps, CHORDS + 1)[:, None, None]
    path = offset + times * drift + times**2 / 2 * swerve
    moved = np.diff(path, axis=0)
    part = np.clip(-(path[:-1] * moved).sum(-1) / np.maximum(np.square(moved).sum(-1), 1e-9), 0, 1)
    points, each = path[:-1] + part[..., None] * moved, np.arange(len(others))
    chord = np.linalg.norm(points, axis=-1).argmin(0)
    miss, when = points[chord, each], (chord + part[chord, each]) / CHORDS
    urgency = np.exp(-np.square(miss / (REACH * separation_m)).sum(-1)) * (1 - (1 - LATEST) * when)
    k = urgency.argmax()
    vectors = np.array([miss[k], offset[k], drift[k]])
    lengths = np.linalg.norm(vectors, axis=1) * [1, 1, 0] + [separation_m, REACH * separation_m, cruise_mps]
    faded = np.sqrt(urgency[k]) * vectors @ _level(own).T / lengths[:, None]
    return np.asarray(np.concatenate([[urgency[k], urgency[k] * when[k]], faded.ravel()]) * (urgency[k] > FAINTEST))


def command_steps(airframe: Airframe) -> Floats:
    commands = airframe.commands
    return np.array([commands.heading_step_rad, commands.altitude_step_m, commands.speed_step_mps])


def _level(own: Floats) -> Floats:
    sin, cos = np.sin(own[YAW]), np.cos(own[YAW])
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def _body(own: Floats) -> Floats:
    (sr, sp), (cr, cp) = np.sin(own[[ROLL, PITCH]]), np.cos(own[[ROLL, PITCH]])
    return np.asarray(np.array([[cp, 0, -sp], [sr * sp, cr, sr * cp], [cr * sp, -sr, cr * cp]]) @ _level(own))


def _angle(a: Floats, b: Floats) -> Floats:
    cosine = (a * b).sum(-1) / (np.linalg.norm(a, axis=-1) * np.linalg.norm(b, axis=-1) + 1e-9)
    return np.asarray(np.arccos(np.clip(cosine, -1, 1)))


def _soft(value: Floats) -> Floats:
    return np.asarray(value / np.sqrt(1 + value * value))
