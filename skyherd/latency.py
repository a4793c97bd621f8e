"""The table of latencies against their budgets."""

from collections.abc import Mapping
from typing import Any

_TITLES = {
    "control": "control",
    "maneuver": "prediction + manoeuvre",
    "allocate": "allocation",
    "tick": "whole tick",
    "baseline_tick": "PyTorch baseline tick",
}


def show_latency(result: Mapping[str, Any], budgets_us: Mapping[str, float]) -> None:
    print(f"{'Latency, µs':<24}{'median':>9}{'99%':>9}{'99.9%':>9}{'max':>9}{'budget':>9}")
    for stage, title in _TITLES.items():
        if figures := result.get(f"{stage}_us"):
            row = f"{title:<24}" + "".join(f"{value:>9,.0f}" for value in figures.values())
            if budget := budgets_us.get(stage):
                row += f"{budget:>9,.0f}  {'met' if figures['p99'] <= budget else 'MISSED'}"
            print(row)
