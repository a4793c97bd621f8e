"""`skyherd evaluate shadow`."""

from typing import Annotated

import typer

from skyherd.options import (
    BundlePath,
    Cluster,
    Duration,
    Episodes,
    Json,
    Loss,
    Noise,
    Processes,
    Seed,
    Turbulence,
    Wind,
)
from skyherd.output import show


def shadow(
    episodes: Episodes = 200,
    seed: Seed = 0,
    bundle: BundlePath = None,
    followers: Annotated[int, typer.Option(min=1, max=8, help="How many aircraft follow each intruder.")] = 1,
    standoff: Annotated[float | None, typer.Option(help="In metres; the bundle's by default.")] = None,
    wind: Wind = 8,
    turbulence: Turbulence = 1.5,
    noise: Noise = 3,
    loss: Loss = 0.05,
    duration: Duration = 240,
    classical: Annotated[bool, typer.Option("--classical", help="Fly over the classical controller.")] = False,
    processes: Processes = 0,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Follow intruders with the learned follower and the classical one. The default is the shipped shadow bundle."""
    from onboard.pilot.shadow import shadowing_of
    from onboard.shadow.settings import Station
    from sitl.bundles import open_bundle
    from sitl.evaluation.shadow import Trial, evaluate_shadow
    from sitl.evaluation.workers import Workers
    from sitl.shadow.world import Conditions

    opened = open_bundle(bundle, "shadow")
    station = shadowing_of(opened.manifest, opened.path).station
    if standoff is not None:
        station = Station(standoff, station.above_m)
    trial = Trial(opened, station, Conditions(wind, turbulence, noise, loss), followers, duration, classical)
    show(evaluate_shadow(trial, episodes, seed, Workers(processes, cluster)), json)
