"""What the commands that speak to one vehicle share: its settings, and the link that they name."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from onboard.link.link import Link
    from onboard.runtime.options import Options

SettingsFile = Annotated[Path | None, typer.Option(help="A TOML file of settings, which these options override.")]
Connect = Annotated[
    str | None, typer.Option(help="udpin:[HOST:]PORT, udpout:[HOST:]PORT, tcp:[HOST:]PORT or serial:DEVICE[,BAUD].")
]
System = Annotated[int | None, typer.Option(min=1, max=250, help="The vehicle's MAVLink system id; 1 by default.")]


def options_of(file: Path | None, default_bundle: str = "shadow", **given: object) -> "Options":
    from onboard.runtime.options import Options, load_options

    return (load_options(file) if file else Options(bundle=default_bundle)).overridden(**given)


@contextlib.contextmanager
def linked(options: "Options") -> Iterator["Link"]:
    from onboard.link.lease import leased_signer
    from onboard.link.link import Link

    url, system = options.url(), options.system
    signing = leased_signer(Path(options.key), system) if options.key else contextlib.nullcontext()
    with signing as signer, contextlib.closing(Link(url, system, signer)) as link:
        yield link
