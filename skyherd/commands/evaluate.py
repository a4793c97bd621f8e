"""`skyherd evaluate`."""

import typer

app = typer.Typer(help="Test a bundle on JSBSim, in-process.", no_args_is_help=True)
