"""The bundle that flew. A flight's folder keeps a copy, since the original may be replaced."""

import contextlib
import hashlib
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from onboard.core import settings
from onboard.core.errors import UserError
from onboard.inference.bundle import MANIFEST, Bundle, load_bundle

if TYPE_CHECKING:
    from onboard.log.reader import FlightLog


def bundle_hash(folder: Path) -> str:
    return hashlib.sha256(settings.read_bytes(folder / MANIFEST)).hexdigest()


def _place(flight: Path, sha256: str) -> Path:
    return flight / "bundles" / sha256[:12]


def keep_bundle(bundle: Bundle, sha256: str, flight: Path) -> None:
    """Whole or not at all, and once for all the vehicles. A flight goes on without it."""
    place = _place(flight, sha256)
    with contextlib.suppress(OSError):
        if place.exists():
            return
        place.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=place.parent) as scratch:
            (copy := Path(scratch) / place.name).mkdir()
            for name in (MANIFEST, "control.onnx", *["maneuver.onnx"] * (bundle.maneuver is not None)):
                shutil.copyfile(bundle.path / name, copy / name)
            copy.rename(place)


def flown_bundle(log: "FlightLog", shipped: Iterable[Path] = ()) -> Bundle:
    """The flight's own copy, or else the bundle where it was, or one of `shipped`. It is known by its hash."""
    sha256 = log.header.bundle_sha256
    for path in (_place(log.path.parent, sha256), Path(log.header.bundle), *shipped):
        with contextlib.suppress(UserError, ValueError):  # missing, damaged, or no path at all
            if bundle_hash(path) == sha256:
                return load_bundle(path)
    raise UserError(f"{log.path} was flown with {log.header.bundle}, which has changed or moved: name it with --bundle")
