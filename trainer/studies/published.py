"""The figures of *Scalable Pursuit–Evasion Game for Multi-Fixed-Wing UAV Based on Dynamic Target Assignment and
Hierarchical Reinforcement Learning*, and of *Hierarchical Decision-Making for UAV Close-Range Dynamic Tracking Using a
Pursuit-Strategy Action Space*, by the publications' rows."""

CAVEAT = (
    "Published figures are a reference, not a like-for-like comparison: "
    "the publication does not give its opponents, its definition of a win, or how it samples OSSM."
)
SIZES = (3, 6, 9, 12)
_WIN_PERCENT = {
    "full": (63.8, 76.5, 84.7, 88.0),
    "nearest": (56.3, 50.1, 42.6, 31.5),
    "no prediction": (52.3, 68.5, 73.5, 76.7),
    "no SAG": (60.6, 72.5, 80.3, 83.5),
    "no hierarchy": (51.6, 59.5, 64.6, 71.5),
    "similar": (60.8, 73.5, 79.4, 85.6),
    "simple": (53.4, 48.3, 55.6, 59.1),
    "strict": (25.4, 32.5, 38.5, 41.3),
}
OSSM = {
    "full": "0.32–0.38",
    "nearest": "0.32–0.39",
    "no prediction": "0.31–0.36",
    "no SAG": "0.81–0.86",
    "no hierarchy": "1.18–1.33",
}

TRACKING_CAVEAT = (
    "Published figures are a reference, not a like-for-like comparison: "
    "the publication does not give its starts or its gains, has three modes, and trains for longer."
)
_TRACKING_KEYS = ("success", "noncrash_success", "failure", "simultaneous", "crash")
_TRACKING_PERCENT = {
    ("ppo", "all"): (83.5, 67.0, 8.5, 8.0, 1.0),
    ("ppo", "favorable"): (91.5,),
    ("ppo", "challenging"): (64.0,),
    ("double dqn", "all"): (57.0, 34.5, 29.0, 14.0, 20.5),
}


def tracking_share(row: str, start: str, key: str) -> str | None:
    percent = dict(zip(_TRACKING_KEYS, _TRACKING_PERCENT.get((row, start), ()), strict=False))
    return f"{percent[key] / 100:.3f}" if key in percent else None


def win_rate(row: str, size: int) -> str | None:
    if (row, size) == ("against a learner", 12):
        return "about 0.8"
    return f"{_WIN_PERCENT[row][SIZES.index(size)] / 100:.3f}" if row in _WIN_PERCENT and size in SIZES else None
