"""Tuning the classical follower, and its track filter, for the least RMS station error."""

from collections.abc import Callable

import msgspec
import numpy as np
from scipy.optimize import minimize

from onboard.core.layout import COMMAND_SIZE, Floats
from onboard.inference.bundle import Manifest
from onboard.pilot.shadow import shadowing_of
from onboard.shadow.settings import Law
from sitl.shadow.score import ERROR
from trainer.envs.shadow import ShadowEnv

_SECONDS = 70
_RECOVERY_M2 = 1000.0  # a decision under the monitor counts as this much squared error
_BOUNDS, _FIRST_STEP = (0.1, 3.0), 0.25  # of the roots of the factors on the first values


def rms_error(env: ShadowEnv) -> float:
    """Of the classical follower, in a fresh environment."""
    none, squares = np.zeros((env.size, COMMAND_SIZE), np.float32), []
    for _ in range(_SECONDS * env.world.rate_hz):
        env.step(none)
        squares.append(
            (env.world.gauges[:, ERROR] ** 2 + _RECOVERY_M2 * (env.world.pilot.monitor.mode > 0))[env.settled()]
        )
    return float(np.sqrt(np.concatenate(squares).mean()))


def tune(manifest: Manifest, make_env: Callable[[Manifest], ShadowEnv], trials: int) -> Manifest:
    """Every trial meets the same intruders, gusts and noise, so the error is smooth enough for a quadratic model."""
    shadowing = shadowing_of(manifest)
    first = np.array([*msgspec.structs.astuple(shadowing.law), manifest.tracking.jerk_mps3])

    def with_gains(roots: Floats) -> Manifest:
        *gains, jerk = (first * roots**2).round(4).tolist()
        tracking = msgspec.structs.replace(manifest.tracking, jerk_mps3=jerk)
        shadow = msgspec.structs.replace(shadowing, law=Law(*gains))
        return msgspec.structs.replace(manifest, tracking=tracking, shadow=shadow)

    best = minimize(
        lambda roots: rms_error(make_env(with_gains(roots))),
        np.ones(len(first)),
        method="COBYQA",
        bounds=[_BOUNDS] * len(first),
        options={"maxfev": trials, "initial_tr_radius": _FIRST_STEP},
    )
    return with_gains(best.x)
