"""`skyherd evaluate cooperative`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from skyherd.options import Episodes, Json, Seed
from skyherd.output import show


def cooperative(
    bundle: Annotated[Path | None, typer.Option(help="A team's folder. The default is the shipped team.")] = None,
    episodes: Episodes = 400,
    seed: Seed = 0,
    scripted: Annotated[bool, typer.Option("--scripted", help="Fly the scripted team instead.")] = False,
    intruder: Annotated[
        Literal["evasive", "steady", "self"],
        typer.Option(help="A rule that breaks away when held, one that does not, or the team's own policy."),
    ] = "evasive",
    json: Json = False,
) -> None:
    """Fly a lead and two wingmen against a more agile intruder, on the point mass."""
    from sitl.cooperative.bundle import SHIPPED, load_team
    from sitl.evaluation.cooperative import evaluate_cooperative

    team = load_team(bundle or SHIPPED)
    show(evaluate_cooperative(team.manifest.airframe, team.act, episodes, seed, scripted, intruder), json)
