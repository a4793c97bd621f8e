"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from onboard.core.errors import UserError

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


def check_duration(seconds: float | None) -> float | None:
    if seconds is not None and not 0 < seconds < float("inf"):
        raise typer.BadParameter("give a positive number of seconds")
    return seconds


def system_ids(text: str, option: str) -> tuple[int, ...]:
    try:
        return tuple(int(part) for part in text.replace(",", " ").split())
    except ValueError:
        raise UserError(f"{option} takes system ids such as 2,3, not {text!r}") from None
