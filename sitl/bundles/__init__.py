"""The game bundle that ships with the simulator."""

from pathlib import Path

from onboard.core import settings
from onboard.core.errors import UserError
from onboard.inference.bundle import MANIFEST, Bundle, load_bundle
from sitl.airframes import RATE_HZ, Aircraft

GAME = Path(__file__).parent / "game"


def open_bundle(path: Path | None) -> Bundle:
    """The bundle at `path`, or the shipped one."""
    return load_bundle(path or GAME)


def aircraft_of(bundle: Bundle) -> Aircraft:
    """The simulated aircraft that a bundle was trained on."""
    if bundle.manifest.rates.control_hz != RATE_HZ:
        raise UserError(f"{bundle.path}: the simulator steps at {RATE_HZ} Hz, so control_hz must be {RATE_HZ}")
    data = bundle.manifest.simulation | {"airframe": bundle.manifest.airframe}
    return settings.convert(data, Aircraft, bundle.path / MANIFEST)
