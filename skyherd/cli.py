"""The `skyherd` command."""

import sys

import typer

from onboard.core.errors import UserError
from skyherd.commands import (
    autopilot,
    cooperative,
    evaluate,
    explain,
    export,
    flash,
    fly,
    image,
    maneuvers,
    operator,
    physics,
    profile,
    replay,
    report,
    run,
    shadow,
    study,
    tracking,
    train,
)
from skyherd.output import printable

# The extra that brings each optional library.
EXTRAS = {
    **dict.fromkeys(("jsbsim", "plotly", "scipy"), "sitl"),
    **dict.fromkeys(("gymnasium", "onnx", "onnxscript", "pettingzoo", "tensorboard", "torch"), "train"),
    "ray": "cluster",
}
_GROUND_PACKAGES = ("export", "sitl", "trainer")  # of which an image holds a part at most

app = typer.Typer(
    help="Autonomy for teams of fixed-wing UAVs that follow intruding drones at a stand-off distance.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(train.train)
app.command()(export.export)
app.command()(fly.fly)
app.command()(run.run)
app.command()(operator.operator)
app.command()(autopilot.preflight)
app.command()(autopilot.loiter)
app.command()(physics.physics)
app.command()(profile.profile)
app.command()(replay.replay)
app.command()(explain.explain)
app.command()(report.report)
app.command()(image.image)
app.command()(flash.flash)
app.command()(image.self_test)
app.command()(study.study)
evaluate.app.command()(tracking.tracking)
evaluate.app.command()(maneuvers.maneuvers)
evaluate.app.command()(shadow.shadow)
evaluate.app.command()(cooperative.cooperative)
app.add_typer(evaluate.app, name="evaluate")


def main() -> None:
    try:
        app()
    except UserError as error:
        _refuse(str(error))
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package in _GROUND_PACKAGES:
            _refuse("this command is not part of a companion computer's image: run it on the ground")
        if (extra := EXTRAS.get(package)) is None:
            raise
        _refuse(f"this command needs {error.name}: run `pip install '.[{extra}]'` in Skyherd's folder")


def _refuse(message: str) -> None:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
