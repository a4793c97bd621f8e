"""Prints a Markdown table. Exits with 1 if a row is flagged."""

import argparse
import sys
import tempfile
from fnmatch import fnmatch
from pathlib import Path

from benchmarks.speed.inputs import Inputs
from benchmarks.speed.measure import Cost, flags, measure
from benchmarks.speed.rows import ROWS, SCALE, Row

COLUMNS = ("", "Small job", "First", "Again", f"×{SCALE}", "Growth", "Job's", "Peak MB", "Flags")


def seconds(value: float) -> str:
    return f"{value:.1f} s" if value >= 1 else f"{1000 * value:.2g} ms" if value < 0.01 else f"{1000 * value:.0f} ms"


def cells(row: Row, cost: Cost) -> list[str]:
    small_s, large_s = cost.warm_s[0], cost.warm_s[-1]
    grown = [seconds(large_s), f"{large_s / small_s:.1f}", str(SCALE**row.power)] if row.size else 3 * [""]
    job, peaks = f"{row.size:,} {row.unit}" if row.size else "", " → ".join(f"{mb:,.0f}" for mb in cost.peak_mb)
    return [f"`{row.name}`", job, seconds(cost.first_s), seconds(small_s), *grown, peaks, "; ".join(flags(row, cost))]


def main() -> bool:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="ROW", help="such as 'fly*'; all by default")
    patterns = parser.parse_args().patterns
    if unknown := [pattern for pattern in patterns if not any(fnmatch(row.name, pattern) for row in ROWS)]:
        parser.error(f"no row matches {unknown[0]!r}: choose from {', '.join(row.name for row in ROWS)}")
    print("|", " | ".join(COLUMNS), "|\n|" + len(COLUMNS) * " --- |")
    flagged = False
    with tempfile.TemporaryDirectory() as scratch:
        inputs = Inputs(Path(scratch))
        for row in ROWS:
            if any(fnmatch(row.name, pattern) for pattern in patterns):
                cost = measure(row, inputs)
                print("|", " | ".join(cells(row, cost)), "|", flush=True)
                flagged |= bool(flags(row, cost))
    return flagged


if __name__ == "__main__":
    sys.exit(main())
