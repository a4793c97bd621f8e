"""The game bundle that ships with the simulator."""

from pathlib import Path

from onboard.core import settings
from onboard.inference.bundle import MANIFEST, Bundle, load_bundle
from sitl.airframes import Aircraft

GAME = Path(__file__).parent / "game"


def open_bundle(path: Path | None) -> Bundle:
    """The bundle at `path`, or the shipped one."""
    return load_bundle(path or GAME)


def aircraft_of(bundle: Bundle) -> Aircraft:
    """The simulated aircraft that a bundle was trained on."""
    data = bundle.manifest.simulation | {"airframe": bundle.manifest.airframe}
    return settings.convert(data, Aircraft, bundle.path / MANIFEST)
