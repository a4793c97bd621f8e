"""`skyherd fly`."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Annotated, Any

import typer

from skyherd.latency import show_latency
from skyherd.options import BundlePath, Json, LogFolder, check_duration
from skyherd.output import printable, show

INTERRUPTED = 130


def fly(
    scenario: Annotated[str, typer.Argument(help="A TOML file, or one of 1v1, 3v3, 6v6, 9v9, 12v12 or tracking.")],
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
    bundle: BundlePath = None,
    as_json: Json = False,
) -> None:
    """Fly a game on JSBSim, with a runtime process for each aircraft behind MAVLink."""
    from sitl.bundles import open_bundle
    from sitl.scenarios import load_scenario
    from sitl.swarm import flight

    chosen = load_scenario(scenario, duration_s=duration, seed=seed, port=port, forward=forward)
    with _progress(chosen.duration_s) as progress:
        result = flight.fly(chosen, open_bundle(bundle), out, paced=realtime, progress=progress)
    if as_json:
        show(result, as_json)
    else:
        _describe(result)
    if result["outcome"] == "interrupted":
        raise typer.Exit(INTERRUPTED)


@contextlib.contextmanager
def _progress(duration_s: float) -> Iterator[Callable[[float, int, int], None] | None]:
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
        yield lambda time_s, ours, theirs: bar.update(
            task, completed=time_s, description=f"{time_s:.0f} s flown, {ours} against {theirs}", refresh=True
        )


def _describe(result: dict[str, Any]) -> None:
    print(
        f"Outcome: {result['outcome']}, with {result['ours_left']} of ours and {result['theirs_left']} of theirs left "
        f"after {result['sim_s']:.0f} s ({result['vehicles']} vehicles, {result['wall_s']:.0f} s on the clock)"
    )
    for each in result["removed"]:
        print(f"  {each['time_s']:6.1f} s  vehicle {each['vehicle']}: {each['fate'].replace('_', ' ')}")
    print(f"Least separation: {result['min_separation_m']:,.0f} m")
    for key in ("monitor_events", "faults", "dead_runtimes"):
        print(f"{key.replace('_', ' ').capitalize()}: {', '.join(map(str, result[key])) or 'none'}")
    print()
    show_latency(result, result["budget_us"])
    if result["realtime"]:
        print(f"Deadlines missed: {result['deadline_misses']:,}, in {result['ticks']:,} ticks")
    else:
        print("These are lockstep figures: caches stay warm and processes share cores. `skyherd profile` is paced.")
    cut_short = f" (cut short: {result['log_error']})" if result["log_error"] else ""
    print(f"\nLogs: {printable(result['out'])}{cut_short}")
