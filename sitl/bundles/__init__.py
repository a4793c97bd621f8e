"""The bundles that ship with the simulator, and the runtime's own."""

from pathlib import Path

from onboard.bundles import SHADOW
from onboard.core import settings
from onboard.core.errors import UserError
from onboard.inference.bundle import MANIFEST, Bundle, load_bundle
from sitl.airframes import RATE_HZ, Aircraft

SHIPPED = {manifest.parent.name: manifest.parent for manifest in sorted(Path(__file__).parent.glob(f"*/{MANIFEST}"))}
SHIPPED["shadow"] = SHADOW


def open_bundle(path: Path | None, default: str = "game") -> Bundle:
    """The bundle at `path`. Where there is none, `path` may be the name of a shipped one, as `default` is."""
    if path is None:
        return load_bundle(SHIPPED.get(default, Path(__file__).parent / default))
    return load_bundle(path if (path / MANIFEST).is_file() else SHIPPED.get(str(path).lower(), path))


def aircraft_of(bundle: Bundle) -> Aircraft:
    """The simulated aircraft that a bundle was trained on."""
    if bundle.manifest.rates.control_hz != RATE_HZ:
        raise UserError(f"{bundle.path}: the simulator steps at {RATE_HZ} Hz, so control_hz must be {RATE_HZ}")
    data = bundle.manifest.simulation | {"airframe": bundle.manifest.airframe}
    return settings.convert(data, Aircraft, bundle.path / MANIFEST)
