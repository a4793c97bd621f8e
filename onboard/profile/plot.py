"""Latency histograms as SVG, since a companion computer has no plotting library."""

import math
from collections import Counter
from collections.abc import Mapping

from onboard.runtime.counters import Histogram

_WIDTH, _MARGIN, _PANEL, _TALLEST = 860, 40, 130, 70
_DECADES, _BARS = 4, 160  # from 1 µs to 10 ms; anything outside is drawn at the end


def histograms_svg(stages: Mapping[str, Histogram], budgets_us: Mapping[str, float]) -> str:
    """A panel for each stage. Both axes are logarithmic, so that a single slow tick shows."""
    shown = {name: histogram for name, histogram in stages.items() if histogram.bins}
    panels = (
        f'<g transform="translate(0 {(row + 1) * _PANEL - 25})">{_panel(name, histogram, budgets_us.get(name))}</g>'
        for row, (name, histogram) in enumerate(shown.items())
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{len(shown) * _PANEL}" font-size="12" '
        f'font-family="sans-serif"><rect width="100%" height="100%" fill="white"/>{"".join(panels)}</svg>\n'
    )


def _panel(name: str, histogram: Histogram, budget_us: float | None) -> str:
    bar_width, bars = (_WIDTH - 2 * _MARGIN) / _BARS, Counter[int]()
    for edge_us, count in histogram.counts_us():
        bars[min(int((_x(edge_us) - _MARGIN) / bar_width), _BARS - 1)] += count
    parts = [
        f'<text x="{_MARGIN}" y="{-_TALLEST - 18}" font-weight="bold">{name}, {bars.total():,} samples</text>',
        f'<path d="M{_MARGIN} 0H{_WIDTH - _MARGIN}" stroke="black"/>',
    ]
    for bar, count in bars.items():
        height = _TALLEST * math.log1p(count) / math.log1p(max(bars.values()))
        left = _MARGIN + bar * bar_width
        parts.append(f'<path d="M{left:.1f} 0v{-height:.1f}h{bar_width:.1f}V0z" fill="steelblue"/>')
    parts += [_label(10**decade, 15, f"{10**decade:,} µs", "middle") for decade in range(_DECADES + 1)]
    p99_us = histogram.percentile_us(0.99)
    parts.append(_marker(p99_us, f"99%: {p99_us:,.0f} µs", "black", "end"))
    if budget_us:
        parts.append(_marker(budget_us, f"budget: {budget_us:,.0f} µs", "firebrick", "start"))
    return "".join(parts)


def _marker(at_us: float, text: str, colour: str, anchor: str) -> str:
    line = f'<path d="M{_x(at_us):.1f} 0v{-_TALLEST}" stroke="{colour}" stroke-dasharray="4 3"/>'
    return f'<g fill="{colour}">{line}{_label(at_us, -_TALLEST - 4, text, anchor)}</g>'


def _label(at_us: float, y: int, text: str, anchor: str) -> str:
    return f'<text x="{_x(at_us):.1f}" y="{y}" text-anchor="{anchor}">{text}</text>'


def _x(duration_us: float) -> float:
    return _MARGIN + (_WIDTH - 2 * _MARGIN) * min(max(math.log10(duration_us) / _DECADES, 0.0), 1.0)
