"""Angles, frames and the atmosphere. Vectors are tuples, which Numba keeps in registers."""

import math

from onboard.core.jit import kernel
from onboard.core.layout import ALPHA, BETA, PITCH, ROLL, YAW, Floats

Vector = tuple[float, float, float]

GRAVITY = 9.80665


@kernel
def clamp(value: float, low: float, high: float) -> float:
    """NaN stays NaN, so that it is seen further on."""
    return low if value < low else high if value > high else value


@kernel
def wrap(angle_rad: float) -> float:
    """The same angle in [-π, π)."""
    return (angle_rad + math.pi) % math.tau - math.pi


@kernel
def triple(row: Floats, first: int) -> Vector:
    return row[first], row[first + 1], row[first + 2]


@kernel
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@kernel
def ahead(point: Vector, rate: Vector, time: float) -> Vector:
    return point[0] + time * rate[0], point[1] + time * rate[1], point[2] + time * rate[2]


@kernel
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def norm(a: Vector) -> float:
    return math.sqrt(dot(a, a))


@kernel
def angle_between(a: Vector, b: Vector) -> float:
    """In [0, π]. A zero vector points nowhere, and counts as a right angle."""
    lengths = math.sqrt(dot(a, a) * dot(b, b))
    return math.pi / 2 if lengths == 0.0 else math.acos(clamp(dot(a, b) / lengths, -1.0, 1.0))


@kernel
def closest_approach(start: Vector, end: Vector) -> float:
    """The least length of a relative position that moves in a straight line from `start` to `end`."""
    move = minus(end, start)
    squared = dot(move, move)
    t = clamp(-dot(start, move) / squared, 0.0, 1.0) if squared > 0.0 else 0.0
    return norm((start[0] + t * move[0], start[1] + t * move[1], start[2] + t * move[2]))


@kernel
def body_axes(state: Floats) -> tuple[Vector, Vector, Vector]:
    """The nose, the right wing and the belly, as unit vectors in north, east, down."""
    sr, cr = math.sin(state[ROLL]), math.cos(state[ROLL])
    sp, cp = math.sin(state[PITCH]), math.cos(state[PITCH])
    sy, cy = math.sin(state[YAW]), math.cos(state[YAW])
    return (
        (cp * cy, cp * sy, -sp),
        (sr * sp * cy - cr * sy, sr * sp * sy + cr * cy, sr * cp),
        (cr * sp * cy + sr * sy, cr * sp * sy - sr * cy, cr * cp),
    )


@kernel
def air_heading(state: Floats) -> float:
    """The direction of flight through the air. It is the yaw, except in a pull or a slip, which swing only the nose."""
    sin_roll, cos_roll = math.sin(state[ROLL]), math.cos(state[ROLL])
    right, down = math.tan(state[BETA]) / math.cos(state[ALPHA]), math.tan(state[ALPHA])
    forward = math.cos(state[PITCH]) + math.sin(state[PITCH]) * (right * sin_roll + down * cos_roll)
    return float(state[YAW] + math.atan2(right * cos_roll - down * sin_roll, forward))


@kernel
def level_frame(vector: Vector, sin_yaw: float, cos_yaw: float) -> Vector:
    """A north, east, down vector as forward, right, down."""
    return vector[0] * cos_yaw + vector[1] * sin_yaw, vector[1] * cos_yaw - vector[0] * sin_yaw, vector[2]


@kernel
def soft_sign(value: float) -> float:
    """Like tanh, at a fraction of its cost."""
    return value / math.sqrt(1.0 + value * value)


@kernel
def density_ratio(altitude_m: float) -> float:
    """Density over that at sea level, in the standard troposphere."""
    return math.pow(1.0 - 2.25577e-5 * clamp(altitude_m, -500.0, 20_000.0), 4.25588)
