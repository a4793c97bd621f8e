"""`skyherd flash`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from onboard.core.errors import UserError
from skyherd.options import Json
from skyherd.output import show


def flash(
    image: Annotated[Path | None, typer.Argument(help="An archive from `skyherd image`.")] = None,
    root: Annotated[Path | None, typer.Option(help="A mounted root file system. With --ssh, the default is /.")] = None,
    ssh: Annotated[str | None, typer.Option(help="[USER@]HOST, or ssh://[USER@]HOST:PORT.")] = None,
    ssh_config: Annotated[Path | None, typer.Option(exists=True, help="In place of ~/.ssh/config.")] = None,
    rollback: Annotated[bool, typer.Option("--rollback", help="Go back to the other slot.")] = False,
    status: Annotated[bool, typer.Option("--status", help="Show the slots, and change nothing.")] = False,
    json: Json = False,
) -> None:
    """Install an image into the spare slot, test it there, and switch to it. It flies from the service's next start."""
    from export.image import flash as flashing

    asked = [action for action, given in {"install": image, "rollback": rollback, "status": status}.items() if given]
    if len(asked) != 1:
        raise UserError("give one of an image, --rollback and --status")
    if not (root or ssh):
        raise UserError("say where: --root for a mounted root file system, or --ssh for a running computer")
    if image and sys.stderr.isatty():
        print("installing; the self-test compiles the kernels, which may take minutes", file=sys.stderr)
    show(flashing.flash(asked[0], image, root or Path("/"), ssh, ssh_config), json)
