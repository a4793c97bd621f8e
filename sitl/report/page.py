"""A flight as one HTML file that needs no network."""

import base64
import hashlib
import html
import math
import string
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from plotly.offline import get_plotlyjs

from onboard.core.layout import DOWN, EAST, NORTH, PITCH, ROLL, V_NORTH, YAW
from onboard.safety.fence import Circle, Fence
from sitl.report.measures import latency
from sitl.report.sources import remap
from sitl.report.story import Story

MAX_ROWS = 20_000  # in each list

_ASSETS = Path(__file__).parent / "assets"
_SCRIPTS = ("flight.js", "framing.js", "camera.js", "scene.js", "replay.js", "charts.js", "panels.js")
_CIRCLE_POINTS = 72


def page(story: Story) -> str:
    """Users' text is only ever in the title and the JSON, and the page's policy lets no other script run."""
    scripts = [get_plotlyjs(), "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS)]
    hashes = (base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts)
    return string.Template((_ASSETS / "page.html").read_text(encoding="utf-8")).substitute(
        title=html.escape(story.title),
        allowed=" ".join(f"'sha256-{each}'" for each in hashes),
        style=(_ASSETS / "page.css").read_text(encoding="utf-8"),
        data=msgspec.json.encode(_data(story)).decode().replace("<", "\\u003c"),
        scripts="".join(f"<script>{script}</script>" for script in scripts),
    )


def _data(story: Story) -> dict[str, Any]:
    flight, explanation = story.flight, story.explanation
    lists: dict[str, list[Any]] = {
        "events": story.events,
        "segments": explanation.segments,
        "reasons": explanation.reasons,
    }
    cut = [f"Only the first {MAX_ROWS:,} {name} are shown." for name, rows in lists.items() if len(rows) > MAX_ROWS]
    speed = np.linalg.norm(flight.state[..., V_NORTH:ROLL], axis=-1, keepdims=True)
    return {
        "began_s": story.began_s,
        "step_s": flight.step_s,
        "samples": len(flight.time_s),
        "aircraft": [each._asdict() for each in story.cast],
        "motion": _packed(np.concatenate([flight.state[..., [NORTH, EAST, DOWN, ROLL, PITCH, YAW]], speed], -1)),
        "followed": _packed(flight.followed),
        "series": {name: _packed(each) for name, each in {"separation": story.separation_m, **story.tracking}.items()},
        "min_separation_m": story.airframe and story.airframe.envelope.min_separation_m,
        "ground_m": flight.sources[0].ground_m,
        "fences": _fences(story),
        "latency": latency(flight),
        "result": story.result,
        "notes": story.notes + cut,
        **{name: [row._asdict() for row in rows[:MAX_ROWS]] for name, rows in lists.items()},
    }


def _packed(values: NDArray[Any]) -> bytes:
    """JSON carries these as base 64, which keeps NaN."""
    return values.astype("<f4").tobytes()


def _fences(story: Story) -> list[dict[str, Any]]:
    """Each ring of each vehicle's fence, once."""
    rings, angles = {}, np.linspace(0, math.tau, _CIRCLE_POINTS, endpoint=False)
    circle = np.stack([np.cos(angles), np.sin(angles)], -1)
    for source in story.flight.sources:
        for zone in Fence.from_data(source.log.header.setup.fence or []).zones:
            for ring in [zone.centre + zone.radius_m * circle] if isinstance(zone, Circle) else zone.rings:
                remap(points := np.array(ring, np.float64), source.frame, story.flight.frame)
                rings[points.round().tobytes()] = {"inclusion": zone.inclusion, "points": points.round(1).tolist()}
    return list(rings.values())
