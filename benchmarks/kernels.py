"""The public kernels in a hot loop, beside plain NumPy doing the same job."""

import timeit

import numpy as np

from onboard.allocation import allocate
from onboard.prediction import predict


def numpy_allocate(utility, devaluation=0.8):
    values, chosen = utility.copy(), np.full(len(utility), -1)
    for _ in chosen:
        vehicle, track = divmod(values.argmax(), values.shape[1])
        chosen[vehicle] = track
        values[:, track] *= devaluation
        values[vehicle] = -np.inf
    return chosen


def numpy_predict(history, dt, horizon):
    steps = horizon / dt
    return np.array([steps * (steps + 1) / 2, -steps * (steps + 2), (steps + 1) * (steps + 2) / 2]) @ history


def compare(name, ours, theirs, cases):
    """The median over `cases`, so that the branch predictor cannot learn one of them."""
    assert all(np.allclose(ours(*case), theirs(*case)) for case in cases)
    medians = [
        np.median([timeit.timeit(lambda f=f, case=case: f(*case), number=1) for case in cases * 5]) * 1e6
        for f in (ours, theirs)
    ]
    print(f"{name:<34}{medians[0]:>10.1f} µs{medians[1]:>12.1f} µs")


def main():
    rng = np.random.default_rng(0)
    print(f"{'':<34}{'Skyherd':>13}{'NumPy':>15}")
    compare("predict", predict, numpy_predict, [(rng.normal(size=(3, 3)), 1.0, 2.0) for _ in range(200)])
    for size in (12, 48, 128, 512):
        cases = [(rng.random((size, size)),) for _ in range(40 if size < 512 else 4)]
        compare(f"allocate {size}×{size}", allocate, numpy_allocate, cases)
    cases = [(np.outer(rng.random(128), rng.random(128)),) for _ in range(40)]
    compare("allocate 128×128, rank one", allocate, numpy_allocate, cases)


if __name__ == "__main__":
    main()
