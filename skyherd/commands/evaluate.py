"""`skyherd evaluate`."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from skyherd.options import MAX_TEAM, BundlePath, Cluster, Delay, Duration, Episodes, Json, Loss, Noise, Processes, Seed
from skyherd.output import show

if TYPE_CHECKING:
    from sitl.game.match import Team

app = typer.Typer(help="Test a bundle on JSBSim, in-process.", no_args_is_help=True)

Rules = Annotated[Literal["standard", "similar", "simple", "strict"], typer.Option(help="The capture condition.")]


@app.command()
def control(
    bundle: BundlePath = None,
    episodes: Episodes = 24,
    seed: Seed = 0,
    classical: Annotated[bool, typer.Option("--classical", help="Fly the classical controller instead.")] = False,
    processes: Processes = 0,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Fly fifty commands an episode, and measure errors and smoothness."""
    from sitl.bundles import open_bundle
    from sitl.evaluation.control import evaluate_control
    from sitl.evaluation.workers import Workers

    show(evaluate_control(open_bundle(bundle), episodes, seed, Workers(processes, cluster), classical), json)


@app.command()
def duel(
    bundle: BundlePath = None,
    episodes: Episodes = 200,
    seed: Seed = 0,
    opponent: Annotated[
        Literal["pursuit", "lead", "lag", "yo_yo", "circle", "random", "straight"], typer.Option(help="A rule pilot.")
    ] = "pursuit",
    rules: Rules = "standard",
    duration: Duration = 600,
    loss: Loss = 0,
    delay: Delay = 0,
    noise: Noise = 0,
    processes: Processes = 0,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Play one against one with a rule pilot."""
    from sitl.evaluation.games import Fixture, evaluate_games
    from sitl.evaluation.workers import Workers

    fixture = Fixture(*_duellists(bundle, opponent, loss, delay, noise), rules, duration)
    show(evaluate_games(fixture, episodes, seed, Workers(processes, cluster)), json)


@app.command()
def team(
    size: Annotated[int, typer.Option(min=1, max=MAX_TEAM, help="Our aircraft.")] = 3,
    against: Annotated[int | None, typer.Option(min=1, max=MAX_TEAM, help="Theirs; as many by default.")] = None,
    allocator: Annotated[
        str, typer.Option(help="Ours: default, cover, devaluation, nearest, exact or matrix-game.")
    ] = "default",
    opponent: Annotated[str, typer.Option(help="Their allocator.")] = "nearest",
    bundle: BundlePath = None,
    episodes: Episodes = 100,
    seed: Seed = 0,
    rules: Rules = "standard",
    duration: Duration = 600,
    loss: Loss = 0,
    delay: Delay = 0,
    noise: Noise = 0,
    processes: Processes = 0,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Play two teams that have the same pilot and differ only in allocation."""
    from sitl.evaluation.games import Fixture, evaluate_games
    from sitl.evaluation.workers import Workers

    teams = _teams(bundle, size, against or size, allocator, opponent, loss, delay, noise)
    show(evaluate_games(Fixture(*teams, rules, duration), episodes, seed, Workers(processes, cluster)), json)


@app.command()
def safety(
    bundle: BundlePath = None,
    episodes: Episodes = 1000,
    seed: Seed = 0,
    processes: Processes = 0,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Fly encounters with the ground, fences and traffic, with the monitor and without it."""
    from sitl.bundles import open_bundle
    from sitl.evaluation.safety import evaluate_safety
    from sitl.evaluation.workers import Workers

    show(evaluate_safety(open_bundle(bundle), episodes, seed, Workers(processes, cluster)), json)


@app.command()
def prediction(
    bundle: BundlePath = None,
    episodes: Episodes = 24,
    seed: Seed = 0,
    loss: Loss = 0,
    delay: Delay = 0,
    noise: Noise = 0,
    processes: Processes = 0,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Measure the error of the predicted positions in duels, by the opponent's load factor."""
    from sitl.evaluation.games import Fixture
    from sitl.evaluation.prediction import evaluate_prediction
    from sitl.evaluation.workers import Workers

    fixture = Fixture(*_duellists(bundle, "pursuit", loss, delay, noise))
    show(evaluate_prediction(fixture, episodes, seed, Workers(processes, cluster)), json)


def _duellists(path: BundlePath, rule: str, loss: float, delay_s: float, noise_m: float) -> tuple["Team", "Team"]:
    from dataclasses import replace

    from sitl.game.opponents import Rule

    ours, theirs = _teams(path, 1, 1, "nearest", "nearest", loss, delay_s, noise_m)
    return ours, replace(theirs, rule=Rule[rule.upper()])


def _teams(
    path: BundlePath,
    size: int,
    against: int,
    allocator: str,
    opponent: str,
    loss: float,
    delay_s: float,
    noise_m: float,
) -> tuple["Team", "Team"]:
    from onboard.allocation.allocators import make_allocator
    from sitl.allocation import EVERY_ALLOCATOR
    from sitl.bundles import open_bundle
    from sitl.game.match import Team

    bundle = open_bundle(path)
    ours, theirs = (make_allocator(name, bundle.manifest.airframe, EVERY_ALLOCATOR) for name in (allocator, opponent))
    return Team(bundle, size, ours, None, loss, delay_s, noise_m), Team(bundle, against, theirs)
