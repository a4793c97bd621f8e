"""Plot the learning curves of runs: `python benchmarks/curves.py OUT.png RUN...`."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from trainer.learn import checkpoint

PANELS = {
    "heading_err_deg": "Heading error, °",
    "altitude_err_m": "Altitude error, m",
    "speed_err_mps": "Speed error, m/s",
    "ossm": "OSSM, rad/s²",
    "win/pursuit": "Won against pursuit, in training",
    "win/lead": "Won against lead, in training",
}
SMOOTHING = 5  # logged points to each plotted one


def main(out, *runs):
    figure = Figure((11, 5.5), layout="constrained")
    panels = dict(zip(PANELS, figure.subplots(2, 3).flat, strict=True))
    for run in runs:
        saved = checkpoint.load(Path(run))
        for name, panel in panels.items():
            points = [(point["cpu_s"] / 60, point[name]) for point in saved["tally"]["curve"] if name in point]
            if points:
                groups = np.array_split(points, -(-len(points) // SMOOTHING))
                panel.plot(
                    *np.transpose([group.mean(0) for group in groups]), label=f"seed {saved['identity']['seed']}"
                )
    for name, panel in panels.items():
        panel.set(title=PANELS[name], xlabel="CPU minutes", yscale="log" if "_err_" in name else "linear")
        panel.grid(alpha=0.3)
        panel.legend()
    figure.savefig(out, dpi=90)


if __name__ == "__main__":
    main(*sys.argv[1:])
