"""`skyherd evaluate tracking`."""

from typing import Annotated, Literal

import typer

from skyherd.options import BundlePath, Cluster, Delay, Json, Loss, Noise, Processes, Seed, Turbulence, Wind
from skyherd.output import show


def tracking(
    start: Annotated[
        Literal["all", "favorable", "neutral", "head-on", "challenging"],
        typer.Option(case_sensitive=False, help="Where the games begin."),
    ] = "all",
    episodes: Annotated[int, typer.Option(min=1, max=1_000_000, help="Games from each start.")] = 200,
    seed: Seed = 0,
    bundle: BundlePath = None,
    policy: Annotated[
        Literal["bundle", "lag", "lead", "pure", "turn", "brake", "dive", "climb", "away", "random", "rule"],
        typer.Option(help="Ours: the bundle's, one fixed mode, random choice, or the opponent's rule."),
    ] = "bundle",
    wind: Wind = 0,
    turbulence: Turbulence = 0,
    loss: Loss = 0,
    delay: Delay = 0,
    noise: Noise = 0,
    processes: Processes = 0,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Play the score game against the rule opponent. The default bundle is the shipped pursuit bundle."""
    from onboard.allocation.allocators import make_allocator
    from sitl import scenarios
    from sitl.bundles import open_bundle
    from sitl.evaluation.tracking import Trial, evaluate_tracking
    from sitl.evaluation.workers import Workers
    from sitl.game.match import Team
    from sitl.tracking.choosers import by_name
    from sitl.tracking.starts import STARTS

    opened = open_bundle(bundle, "pursuit")
    team = Team(opened, 1, make_allocator("nearest", opened.manifest.airframe), None, loss, delay, noise)
    trial = Trial(team, by_name(policy, opened), scenarios.Wind(wind, 0.0, turbulence))
    starts = list(STARTS) if start == "all" else [start]
    result = evaluate_tracking(trial, starts, episodes, seed, Workers(processes, cluster))
    if not json:
        result["starts"] = {name: each["success"] for name, each in result["starts"].items()}
    show(result, json)
