"""`skyherd fly`."""

import contextlib
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from skyherd.commands.report import make_report
from skyherd.latency import show_latency
from skyherd.options import BundlePath, Json, LogFolder, check_duration
from skyherd.output import printable, show

INTERRUPTED = 130


def fly(
    scenario: Annotated[str, typer.Argument(help="A TOML file, or 1v1, 3v3, 6v6, 9v9, 12v12, tracking or airport.")],
    duration: Annotated[
        float | None, typer.Option(callback=check_duration, help="Seconds of flight, in place of the scenario's.")
    ] = None,
    out: LogFolder = None,
    realtime: Annotated[bool, typer.Option("--realtime", help="Fly on the wall clock, not in lockstep.")] = False,
    seed: Annotated[int | None, typer.Option(min=0, max=2**31 - 1, help="In place of the scenario's seed.")] = None,
    port: Annotated[int | None, typer.Option(help="The first vehicle's UDP port. The default is any free one.")] = None,
    forward: Annotated[
        int | None, typer.Option(metavar="PORT", help="Send all telemetry to a ground station on this loopback port.")
    ] = None,
    report: Annotated[bool, typer.Option("--report", help="Also write the flight's report.")] = False,
    bundle: BundlePath = None,
    json: Json = False,
) -> None:
    """Fly a scenario on JSBSim, with a runtime process for each aircraft behind MAVLink."""
    from sitl.bundles import open_bundle
    from sitl.scenarios import load_scenario
    from sitl.swarm import flight

    chosen = load_scenario(scenario, duration_s=duration, seed=seed, port=port, forward=forward)
    with _progress(chosen.duration_s) as progress:
        result = flight.fly(
            chosen, open_bundle(bundle, "game" if chosen.theirs else "shadow"), out, paced=realtime, progress=progress
        )
    if not json:
        _describe(result)
    if report:
        result |= make_report(Path(result["out"]))
    if json:
        show(result, json)
    elif report:
        print(f"Report, to open in a browser: {printable(result['html'])}")
    if result["outcome"] == "interrupted":
        raise typer.Exit(INTERRUPTED)


@contextlib.contextmanager
def _progress(duration_s: float) -> Iterator[Callable[[float, str], None] | None]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TimeElapsedColumn

    console = Console(stderr=True)
    if not console.is_terminal:
        yield None
        return
    # Without a refresh thread, which must not be running when the runtimes are forked.
    columns = (BarColumn(), "{task.description}", TimeElapsedColumn())
    with Progress(*columns, console=console, transient=True, auto_refresh=False) as bar:
        task = bar.add_task("starting; the first flight also compiles the kernels", total=duration_s)
        yield lambda time_s, standing: bar.update(
            task, completed=time_s, description=f"{time_s:.0f} s flown, {standing}", refresh=True
        )


def _describe(result: dict[str, Any]) -> None:
    shadowing = "visitors" in result
    if shadowing:
        how = "".join(f", {limit} not kept" for limit in result["violations"])
    else:
        how = f", with {result['ours_left']} of ours and {result['theirs_left']} of theirs left"
    print(
        f"Outcome: {result['outcome']}{how} "
        f"after {result['sim_s']:.0f} s ({result['vehicles']} vehicles, {result['wall_s']:.0f} s on the clock)"
    )
    for each in result["removed"]:
        print(f"  {each['time_s']:6.1f} s  vehicle {each['vehicle']}: {each['fate'].replace('_', ' ')}")
    print(f"Least separation: {result['min_separation_m']:,.0f} m")
    if shadowing:
        _describe_visitors(result)
    for key in ("monitor_events", "faults", "dead_runtimes"):
        print(f"{key.replace('_', ' ').capitalize()}: {', '.join(map(str, result[key])) or 'none'}")
    print()
    show_latency(result, result["budget_us"])
    if result["realtime"]:
        print(f"Deadlines missed: {result['deadline_misses']:,}, in {result['ticks']:,} ticks")
    else:
        print("These are lockstep figures: caches stay warm and processes share cores. `skyherd profile` is paced.")
    cut_short = f" (cut short: {printable(result['log_error'])})" if result["log_error"] else ""
    print(f"\nLogs: {printable(result['out'])}{cut_short}")


def _describe_visitors(result: dict[str, Any]) -> None:
    for key, what in (("min_fence_m", "the fence"), ("min_berth_m", "crewed and unknown traffic")):
        if math.isfinite(result[key]):
            print(f"Least distance from {what}: {result[key]:,.0f} m")
    print(f"\n{'Visitor':<26}track  category  heard by     followed  on station   nearest")
    for each in result["visitors"]:
        nearest = f"{each['nearest_m']:,.0f} m" if math.isfinite(each["nearest_m"]) else "-"
        print(
            f"{each['name']:<22}{each['track']:>9}  {each['category']:<10}{each['source']:<11}"
            f"{each['followed_s']:>8.0f} s{each['on_station_s']:>10.0f} s{nearest:>10}"
        )
    print("`followed` is summed over our vehicles; `on station` is the time for which one held the first station.\n")
