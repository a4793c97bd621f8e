"""`skyherd study`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from onboard.core.errors import UserError
from skyherd.options import MAX_TEAM, BundlePath, Cluster, Json, Processes, Seed, check_budget, check_duration
from skyherd.output import printable, show

Name = Literal[
    "sizes",
    "ablations",
    "rules",
    "beta",
    "delta",
    "methods",
    "learning",
    "training-time",
    "decision-time",
    "scale",
    "heat-map",
    "pursuit-learners",
    "pursuit-k",
    "masking",
]

_MINUTES = 10.0
_MASKING_STEPS, _MASKING_SEEDS = 5_000_000, 3
_QUICK_SIZES, _QUICK_GAMES, _QUICK_S, _QUICK_STEPS = (2,), 2, 4.0, 1000


def study(
    name: Annotated[Name, typer.Argument(help="The study.")],
    out: Annotated[Path, typer.Option(help="The folder of all studies, which share their games.")] = Path("studies"),
    bundle: BundlePath = None,
    size: Annotated[list[int] | None, typer.Option(min=1, max=MAX_TEAM, help="A size of team; repeatable.")] = None,
    episodes: Annotated[int | None, typer.Option(min=1, max=1_000_000, help="Games a cell.")] = None,
    duration: Annotated[float | None, typer.Option(callback=check_duration, help="The longest game, in s.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Run the rows that match, such as 'default*'.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A few seconds' worth, to check a set-up.")] = False,
    allocator: Annotated[str, typer.Option(help="Ours, in `ablations` and `rules`.")] = "devaluation",
    minutes: Annotated[float | None, typer.Option(help=f"Each baseline's CPU time; {_MINUTES:g} by default.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Each baseline's steps, in place of --minutes.")] = None,
    point_mass: Annotated[Path | None, typer.Option(help="A policy's run, to save fitting a point mass.")] = None,
    training_seeds: Annotated[
        int | None, typer.Option(min=1, max=100, help="How often each is trained; 1 by default, and 3 in `masking`.")
    ] = None,
    no_prediction: Annotated[Path | None, typer.Option(help="A bundle trained with --mask 'ahead*'.")] = None,
    no_sag: Annotated[Path | None, typer.Option(help="A controller trained with --smoothing none.")] = None,
    team: Annotated[Path | None, typer.Option(help="For `masking`: the team whose inputs are ranked.")] = None,
    seed: Seed = 0,
    processes: Processes = 0,
    cluster: Cluster = None,
    json: Json = False,
) -> None:
    """Run a part of the published study. Repeat the command to resume it, or with more episodes to extend it."""
    check_budget(minutes, steps)
    if quick and not minutes:
        steps = steps or _QUICK_STEPS
    if name == "masking" and not minutes:
        steps = steps or _MASKING_STEPS

    from onboard.allocation.allocators import make_allocator
    from onboard.pilot.kinds import KINDS
    from sitl.allocation import EVERY_ALLOCATOR
    from sitl.bundles import open_bundle
    from sitl.evaluation.games import GAME_S
    from sitl.evaluation.workers import Workers
    from trainer.files import make_folder
    from trainer.studies.catalogue import STUDIES
    from trainer.studies.report import report
    from trainer.studies.study import Study

    entry = STUDIES[name]
    if size and not entry.sizes:
        raise UserError(f"the study {name!r} is one against one: leave out --size")
    opened = open_bundle(bundle, entry.kind)
    blind, rough = (open_bundle(path) if path else None for path in (no_prediction, no_sag))
    # Refuse now what would otherwise fail after minutes of training.
    make_allocator(allocator, opened.manifest.airframe, EVERY_ALLOCATOR)
    KINDS[entry.kind].learned(opened, 1)
    for other in filter(None, (blind, rough)):
        if (other.manifest.airframe, other.manifest.rates) != (opened.manifest.airframe, opened.manifest.rates):
            raise UserError(f"{other.path} is for another airframe, or other rates, than {opened.path}")
    make_folder(out / name)
    settings = Study(
        opened,
        out.resolve(),
        Workers(processes, cluster),
        sizes=tuple(dict.fromkeys(size or (_QUICK_SIZES if quick else entry.sizes))),
        games=episodes or (_QUICK_GAMES if quick else entry.games),
        duration_s=duration or (_QUICK_S if quick else GAME_S),
        seed=seed,
        only=tuple(only or ()),
        allocator=allocator,
        minutes=None if steps else minutes or _MINUTES,
        steps=steps,
        training_seeds=training_seeds or (_MASKING_SEEDS if name == "masking" and not quick else 1),
        point_mass=point_mass,
        no_prediction=blind,
        no_sag=rough,
        team=team,
    )
    result, tables = report(out / name, entry.title, entry.run(settings))
    if json:
        show(result, json)
    else:
        print(f"{tables}\nData, tables and plots are in {printable(str(out / name))}")
