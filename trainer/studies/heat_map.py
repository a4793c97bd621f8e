"""The published utility at one moment of a game, with the assignment that devaluation makes of it."""

import numpy as np
import plotly.graph_objects as go

from onboard.allocation.allocators import Devaluation
from onboard.allocation.utility import slots_of, utilities
from onboard.core.layout import FOLLOWABLE, TEAMMATE
from sitl.evaluation.games import Fixture, start
from sitl.evaluation.workers import chunks
from trainer.studies.contests import NEAREST_FIRST
from trainer.studies.entrants import Entrant
from trainer.studies.study import Figure, Findings, Study

_MOMENT_S = 60.0  # just after the lines have met


def heat_map(study: Study) -> Findings:
    allocator, moment_s, hertz = (
        Devaluation(),
        min(study.duration_s, _MOMENT_S),
        study.bundle.manifest.rates.maneuver_hz,
    )
    figures, data, plots = [], [], []
    study.selected(["devaluation"])
    for size in study.sizes:
        ours, theirs = (side.team(study, size)[0] for side in (Entrant(allocator), NEAREST_FIRST))
        match = start(Fixture(ours, theirs), chunks(study.seed, 1, 1)[0])
        while match.decisions < moment_s * hertz and not match.referee.over().all():
            match.sense()
            match.advance()
        pilot, title = match.sides[0].pilot, f"Utility in a {size}v{size} game"
        pilot.allocate()
        tracks, live, kind = (array[0] for array in pilot.picture[:3])
        vehicles, others = slots_of(live, kind, TEAMMATE), slots_of(live, kind, FOLLOWABLE)
        utility = utilities(tracks, vehicles, others, allocator.threat_weight, 0.0, np.inf)[0].T
        chosen = np.searchsorted(others, pilot.assignment[0, vehicles])
        rows, columns = [f"vehicle {slot + 1}" for slot in vehicles], [f"track {slot - size + 1}" for slot in others]
        figures += [Figure(title, rows[i], columns[j], float(value)) for (i, j), value in np.ndenumerate(utility)]
        data.append({"size": size, "utility": utility, "assignment": chosen})
        plot = go.Figure(go.Heatmap(z=utility, x=columns, y=rows, colorscale="Blues"), {"title": title})
        plot.add_scatter(x=[columns[j] for j in chosen], y=rows, mode="markers", marker={"color": "red", "size": 12})
        plots.append(plot)
    note = f"JSBSim, one game a size after {moment_s:g} s, seed {study.seed}. Dots in the plot mark the assignment."
    return Findings(figures, [note], data, plots)
