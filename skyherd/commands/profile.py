"""`skyherd profile`."""

import importlib.util
import math
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from onboard.core.errors import UserError
from skyherd.latency import show_latency
from skyherd.options import BundlePath, Json, check_duration
from skyherd.output import printable, show

MAX_BASELINE_S = 60.0


def profile(
    duration: Annotated[float, typer.Option(callback=check_duration, help="Seconds to run for.")] = 20.0,
    log: Annotated[
        Path | None, typer.Option(help="Take the traffic from a vehicle's log, or a flight's first.")
    ] = None,
    budget: Annotated[list[str] | None, typer.Option(metavar="STAGE=US", help="Such as control=200.")] = None,
    baseline: Annotated[bool, typer.Option(help="Also time a PyTorch tick, where PyTorch is installed.")] = True,
    out: Annotated[Path | None, typer.Option(help="Where the plot goes. The default is a new folder.")] = None,
    bundle: BundlePath = None,
    json: Json = False,
) -> None:
    """Time the paced loop against its budgets. Exits with 1 if a 99th percentile is over."""
    from onboard.log.folders import flight_folder, unused_path
    from onboard.log.reader import find_logs
    from onboard.profile import budgets, measure, traffic
    from onboard.profile.plot import histograms_svg
    from onboard.runtime.counters import Histogram
    from onboard.runtime.signals import stop_requests
    from sitl.bundles import SHIPPED, open_bundle

    budgets_us = _with_changes(budgets.BUDGETS_US, budget or [])
    opened = open_bundle(bundle, "game" if "game" in SHIPPED else "shadow")  # an image holds no game
    heard = traffic.logged(find_logs(log)[0]) if log else traffic.scripted(opened.manifest)
    folder, slow = flight_folder(out, "profile", ()), Histogram()
    with stop_requests() as stops:
        print(f"timing the runtime for {duration:g} s", file=sys.stderr)
        counters, usage = measure.measure(opened, heard, duration, folder, lambda: not stops)
        baseline &= opened.manifest.task == "game"  # the PyTorch tick is the game's
        if baseline and not stops and importlib.util.find_spec("torch"):  # only now, or its memory would be counted
            from trainer.profiling.tick import baseline_tick

            baseline_s = min(duration, MAX_BASELINE_S)
            print(f"timing the PyTorch baseline for {baseline_s:g} s", file=sys.stderr)
            slow = measure.measure_baseline(baseline_tick, opened, heard, baseline_s, lambda: not stops)
    plot = unused_path(folder, "latency", ".svg")
    plot.write_text(histograms_svg(counters.stages | {"baseline tick": slow}, budgets_us), "utf-8")
    speedup = slow.percentile_us(0.99) / counters.stages["tick"].percentile_us(0.99)
    result = counters.summary() | {
        "baseline_tick_us": slow.summary_us(),
        "speedup_p99": round(speedup, 1) or None,
        **usage,
        "budget_us": budgets_us,
        "missed": budgets.missed(counters.stages, budgets_us),
        "plot": str(plot),
    }
    if json:
        show(result, json)
    else:
        _describe(result)
    if result["missed"]:
        raise typer.Exit(1)


def _with_changes(budgets_us: dict[str, float], changes: list[str]) -> dict[str, float]:
    for change in changes:
        stage, _, text = change.lower().partition("=")
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if stage not in budgets_us or not 0 < value < math.inf:
            raise UserError(f"--budget takes one of {', '.join(budgets_us)}, then = and microseconds, not {change!r}")
        budgets_us = budgets_us | {stage: value}
    return budgets_us


def _describe(result: dict[str, Any]) -> None:
    show_latency(result, result["budget_us"])
    if result["speedup_p99"]:
        print(f"At the 99th percentile the tick is {result['speedup_p99']} times as fast as the baseline.")
    print(
        f"\nDeadlines missed: {result['deadline_misses']:,}, in {result['ticks']:,} ticks\n"
        f"{result['cpu_share']:.1%} of a core, {result['rss_mb']:.0f} MB, {result['startup_s']:.1f} s to start "
        f"({result['machine']})\nPlot: {printable(result['plot'])}"
    )
