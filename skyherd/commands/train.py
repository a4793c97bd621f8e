"""`skyherd train`."""

import shlex
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from onboard.core.errors import UserError
from skyherd.options import Json, Processes, Seed, check_budget
from skyherd.output import show

TaskName = Literal["control", "maneuver", "pursuit", "shadow", "cooperative", "all"]

PARTS = ("control", "maneuver", "refined")  # the runs in the folder of `train all`, in order
_CONTROL_SHARE = 0.25  # of the minutes of `train all`
_UNRECORDED = ("task", "out", "processes", "json")  # options that do not change what is learned


def train(
    context: typer.Context,
    task: Annotated[TaskName, typer.Argument(help="`all` trains and exports both layers of the game.")],
    minutes: Annotated[float | None, typer.Option(help="Spend this much CPU time, in place of a set of steps.")] = None,
    steps: Annotated[int | None, typer.Option(min=1, help="Spend this many steps. A seed then repeats.")] = None,
    out: Annotated[Path | None, typer.Option(help="The run's folder; runs/TASK by default. A run resumes.")] = None,
    seed: Seed = 0,
    airframe: Annotated[
        str | None, typer.Option(help="For the controller: f16, c172p, aerosonde or a TOML file.")
    ] = None,
    bundle: Annotated[Path | None, typer.Option(help="For a policy: the bundle whose controller it flies.")] = None,
    refine: Annotated[
        bool, typer.Option("--refine", help="For `maneuver`: start from the bundle's policy, and train it in traffic.")
    ] = False,
    mask: Annotated[list[str] | None, typer.Option(help="Hide the inputs that match, such as 'ahead*'.")] = None,
    smoothing: Annotated[
        Literal["both", "sag", "penalty", "none"], typer.Option(help="How the controller is made smooth.")
    ] = "both",
    stick_lag: Annotated[float | None, typer.Option(help="The controller's output filter, in s; 0 is none.")] = None,
    adaptive_speed: Annotated[
        bool, typer.Option("--adaptive-speed", help="Weigh the controller's speed more as its heading comes right.")
    ] = False,
    modes: Annotated[
        int | None, typer.Option(min=3, max=8, help="For `pursuit`: 3 leaves out the energy modes.")
    ] = None,
    nose_weight: Annotated[float | None, typer.Option(help="For `pursuit`: the reward's k, from 0 to 1.")] = None,
    device: Annotated[Literal["cpu", "cuda"], typer.Option(help="Where the learner runs.")] = "cpu",
    processes: Processes = 0,
    json: Json = False,
) -> None:
    """Train a policy. Repeat the command to resume it."""
    check_budget(minutes, steps)
    if task == "cooperative" and (airframe or bundle or smoothing != "both" or stick_lag is not None or adaptive_speed):
        raise UserError("`train cooperative` flies a point mass with the f16's limits, and has no controller to set")
    if task not in ("control", "all") and (airframe or smoothing != "both" or stick_lag is not None or adaptive_speed):
        raise UserError(f"`train {task}` takes its airframe and controller from --bundle")
    if task in ("control", "all") and bundle:
        raise UserError(f"--bundle is for a policy, as in `train maneuver`; `train {task}` trains its own controller")
    if task != "maneuver" and refine:
        raise UserError("--refine is for `train maneuver`")
    if task != "pursuit" and (modes, nose_weight) != (None, None):
        raise UserError("--modes and --nose-weight are for `train pursuit`")
    if stick_lag is not None and not 0 <= stick_lag <= 1:
        raise UserError(f"--stick-lag must be from 0 to 1 s, not {stick_lag}")
    if nose_weight is not None and not 0 <= nose_weight <= 1:
        raise UserError(f"--nose-weight must be from 0 to 1, not {nose_weight}")

    from export.bundle import export_run
    from sitl.airframes import load_aircraft
    from sitl.bundles import aircraft_of, open_bundle
    from trainer.tasks.catalogue import TASKS
    from trainer.tasks.recipe import Recipe
    from trainer.tasks.train import train as run

    folder, masks, command = out or Path("runs") / task, tuple(mask or ()), _recorded(task, context)

    def control(into: Path, share: float, hidden: tuple[str, ...]) -> dict[str, Any]:
        aircraft = load_aircraft(airframe or "f16")
        usual = ("control", aircraft, seed, minutes and minutes * share, steps, hidden, smoothing)
        recipe = Recipe(*usual, stick_lag_s=stick_lag, adaptive_speed=adaptive_speed or None)
        return run(recipe, into, command, None, device, processes)

    def policy(name: str, into: Path, share: float, under: Path | None, refine: bool = False) -> dict[str, Any]:
        frozen = open_bundle(under, TASKS[name].kind or "game")
        budget, sha256 = (minutes and minutes * share, steps), frozen.manifest.control.sha256
        start = frozen.manifest.maneuver if refine and frozen.manifest.task == "game" else None
        if refine and not start:
            raise UserError(f"--refine needs a game bundle with a manoeuvre policy, which {frozen.path} is not")
        usual = (name, aircraft_of(frozen), seed, *budget, masks)
        refines = start.sha256 if start else None
        recipe = Recipe(*usual, controller=sha256, modes=modes, nose_weight=nose_weight, refines=refines)
        return run(recipe, into, command, frozen, device, processes)

    def exported(part: Path) -> Path:
        export_run(part, part / "bundle", replace=True)
        return part / "bundle"

    if task == "control":
        result = control(folder, 1.0, masks)
    elif task == "cooperative":
        recipe = Recipe(task, load_aircraft("f16"), seed, minutes, steps, masks)
        result = run(recipe, folder, command, None, device, processes)
    elif task != "all":
        result = policy(task, folder, 1.0, bundle, refine)
    else:
        first, second, third = (folder / part for part in PARTS)
        runs = [control(first, _CONTROL_SHARE, ())]
        runs.append(policy("maneuver", second, 1 - _CONTROL_SHARE, exported(first)))
        if not (minutes or steps):  # among traffic, a policy that had a smaller budget may unlearn the duel
            runs.append(policy("maneuver", third, 1.0, exported(second), refine=True))
        result = export_run(Path(runs[-1]["run"]), folder / "bundle", replace=True)
        result |= {key: sum(each[key] for each in runs) for key in runs[0] if key != "run"} | {"run": str(folder)}
    show(result, json)


def _recorded(task: str, context: typer.Context) -> str:
    """The command for the bundle's manifest: the seed, and every option that is not at its default.

    A bundle is passed on, so an absolute path keeps only its last name.
    """
    words = ["skyherd", "train", task]
    for option in context.command.params:
        given = context.params[option.name]
        if option.name in _UNRECORDED or (given == option.default and option.name != "seed"):
            continue
        for value in given if isinstance(given, list | tuple) else [given]:
            text = Path(str(value)).name if Path(str(value)).is_absolute() else value
            words.append(option.opts[0] if value is True else f"{option.opts[0]}={text}")
    return shlex.join(words)
