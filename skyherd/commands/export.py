"""`skyherd export`."""

from pathlib import Path
from typing import Annotated

import typer

from skyherd.options import Json
from skyherd.output import show


def export(
    run: Annotated[Path, typer.Argument(help="A folder that `skyherd train` wrote.")],
    out: Annotated[Path, typer.Option(help="The bundle's folder.")],
    force: Annotated[bool, typer.Option("--force", help="Replace a bundle that is already there.")] = False,
    json: Json = False,
) -> None:
    """Export a run as an ONNX bundle, checked against PyTorch."""
    from export.bundle import export_run

    show(export_run(run / "maneuver" if (run / "maneuver").is_dir() else run, out, force), json)
