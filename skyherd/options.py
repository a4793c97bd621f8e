"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated

import typer

from onboard.core.errors import UserError

MAX_TEAM = 256  # in a game that is played in-process

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31 - 1, help="The seed of every random draw.")]
BundlePath = Annotated[
    Path | None,
    typer.Option("--bundle", help="A bundle's folder, or a shipped one's name. The default suits the command."),
]
Episodes = Annotated[int, typer.Option(min=1, max=1_000_000, help="How many episodes to fly.")]
Processes = Annotated[int, typer.Option(min=0, max=256, help="Worker processes; 0 is one for each core.")]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT instead.")]
LogFolder = Annotated[Path | None, typer.Option(help="Where the logs go. The default is a new folder in flights/.")]
Flight = Annotated[Path, typer.Argument(metavar="DIR", help="A flight's folder, or one vehicle's log.")]
FlownBundle = Annotated[Path | None, typer.Option("--bundle", help="The default is the bundle that flew.")]
Airframe = Annotated[str, typer.Option(help="A built-in airframe, or a TOML file.")]
Key = Annotated[Path | None, typer.Option(help="A signing key file; required off loopback.")]
Wind = Annotated[float, typer.Option(min=0, max=50, help="The steady wind, in m/s.")]
Turbulence = Annotated[float, typer.Option(min=0, max=10, help="The gusts' standard deviation, in m/s.")]
Duration = Annotated[float, typer.Option(min=0.2, max=3600, help="The longest game, in seconds.")]
Loss = Annotated[float, typer.Option(min=0, max=0.9, help="The share of our side's packets that is lost.")]
Delay = Annotated[float, typer.Option(min=0, max=2, help="How late our side's tracks are, in seconds.")]
Noise = Annotated[float, typer.Option(min=0, max=100, help="The noise on our side's tracks, in metres.")]


def check_budget(minutes: float | None, steps: int | None) -> None:
    if minutes is not None and not 0 < minutes < math.inf:
        raise UserError(f"--minutes must be a positive number, not {minutes}")
    if minutes and steps:
        raise UserError("give --minutes or --steps, not both")


def check_duration(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < math.inf:
        raise typer.BadParameter("give a positive number of seconds")
    return seconds


def system_ids(text: str, option: str) -> tuple[int, ...]:
    try:
        return tuple(int(part) for part in text.replace(",", " ").split())
    except ValueError:
        raise UserError(f"{option} takes system ids such as 2,3, not {text!r}") from None
