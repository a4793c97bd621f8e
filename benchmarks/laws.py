"""Plot each law settling behind a level and a turning aircraft: `python benchmarks/laws.py OUT.png`."""

import sys

import numpy as np
from matplotlib.figure import Figure

from onboard.guidance.pursuit import stand_off_m
from sitl.bundles import open_bundle
from sitl.evaluation.settling import CASES, PATHS, ranges, settle

DURATION_S = 160


def main(out):
    bundle = open_bundle(None, "pursuit")
    flown, recovering = settle(bundle, CASES, DURATION_S)
    range_m, stand_off = ranges(flown), stand_off_m(bundle.manifest.airframe.record())
    time_s = np.arange(len(flown)) / bundle.manifest.rates.maneuver_hz
    figure = Figure((11, 6.5), layout="constrained")
    panels = dict(zip(PATHS, figure.subplots(2, len(PATHS)).T, strict=True))
    for index, case in enumerate(CASES):
        above, below = panels[case.path]
        style = {"color": f"C{case.mode}", "linestyle": "-" if case.speed_mps < 300 else "--", "linewidth": 1}
        above.plot(*flown[:, index, 0, 1::-1].T / 1e3, **style)
        above.plot(*flown[:, index, 1, 1::-1].T / 1e3, color="black", linewidth=0.6)
        below.plot(time_s, range_m[:, index], label=f"{case.mode.name.lower()}, {case.speed_mps:g} m/s", **style)
        settled_s = time_s[np.flatnonzero(abs(range_m[:, index] / stand_off - 1) > 0.1)[-1]]
        print(f"{case.mode.name:5}{case.path:8}{case.speed_mps:4g} m/s: within 10% after {settled_s:3.0f} s,", end=" ")
        print(f"least {range_m[:, index].min():.0f} m, last {range_m[-1, index]:.0f} m")
    for path, (above, below) in panels.items():
        above.set(title=path if path == "level" else f"{path} the turn", xlabel="east, km", ylabel="north, km")
        above.set_aspect("equal", "datalim")
        below.axhspan(0.9 * stand_off, 1.1 * stand_off, color="0.9")
        below.axhline(stand_off, color="black", linewidth=0.6)
        below.set(xlabel="s", ylabel="range, m", yscale="log")
        below.set_yticks(ticks := [500, 600, 1000, 2000, 4000, 6000], map(str, ticks))
        below.minorticks_off()
    panels["level"][1].legend()
    figure.savefig(out, dpi=90)
    print(f"The monitor had control at {recovering} decisions.")


if __name__ == "__main__":
    main(*sys.argv[1:])
