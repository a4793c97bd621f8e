"""`skyherd image`, and the self-test that an image must pass."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from skyherd.options import BundlePath, Json
from skyherd.output import show
from skyherd.vehicle import options_of

_THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"

SettingsFile = Annotated[Path | None, typer.Option(help="As for `skyherd run`. The default is the shipped file.")]


class Arch(StrEnum):
    aarch64 = "aarch64"
    x86_64 = "x86_64"


def _check_python(version: str) -> str:
    major, _, minor = version.partition(".")
    if not (major == "3" and minor.isdecimal() and int(minor) >= 11):
        raise typer.BadParameter("give 3.11 or a later release, such as 3.12")
    return version


def image(
    arch: Annotated[Arch, typer.Option(help="The companion computer's processor.")],
    settings: SettingsFile = None,
    bundle: BundlePath = None,
    system: Annotated[int | None, typer.Option(min=1, max=250, help="In place of the settings' system id.")] = None,
    python: Annotated[str, typer.Option(callback=_check_python, help="The companion's Python.")] = _THIS_PYTHON,
    wheels: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="A folder of wheels, in place of pip's index.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="The default is a new skyherd-ARCH.tar in this folder.")] = None,
    json: Json = False,
) -> None:
    """Build one archive that installs the runtime and a shadow bundle on a companion computer, with no network."""

    from export.image.build import build_image
    from onboard.bundles import SETTINGS
    from onboard.log.folders import unused_path

    options = options_of(settings or SETTINGS, bundle=bundle, system=system)
    out = out or unused_path(Path(), f"skyherd-{arch}", ".tar")
    show(build_image(options, arch.value, python, wheels, out), json)


def self_test(settings: SettingsFile = None, json: Json = False) -> None:
    """Check that this computer can fly these settings and their shadow bundle. It opens no link."""
    from export.image import self_test as test
    from onboard.bundles import SETTINGS

    show(test.self_test(options_of(settings or SETTINGS)), json)
