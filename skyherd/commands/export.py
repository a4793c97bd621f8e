"""`skyherd export`."""

from pathlib import Path
from typing import Annotated

import typer

from skyherd.commands.train import PARTS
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
    from trainer.learn.checkpoint import FILE

    policies = [run / part for part in PARTS[1:] if (run / part / FILE).is_file()]
    show(export_run([run, *policies][-1], out, force), json)
