"""One archive with all that a companion computer needs to fly a shadow bundle, given only Python."""

import hashlib
import io
import json
import os
import tarfile
import tempfile
from importlib import metadata
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec
import tomli_w

from export.image import slots, wheels
from export.image.self_test import checked_bundle
from onboard.core import settings
from onboard.core.errors import UserError
from onboard.inference.bundle import MANIFEST, Bundle
from onboard.runtime.options import Options

STATE = PurePosixPath("/var/lib/skyherd")  # the only folder of its own that the service keeps between images

_ROOT = Path(__file__).parents[2]
_TARGET = Path(__file__).parent / "target"
# Of the simulator there is only what finds a bundle, and none of its game bundles.
_CODE = ("onboard/**/*", "skyherd/**/*", "export/__init__.py", "export/image/*.py")
_SIMULATOR = ("sitl/__init__.py", "sitl/airframes/*.py", "sitl/bundles/*.py")


def build_image(options: Options, arch: str, python: str, source: Path | None, out: Path) -> dict[str, Any]:
    """The same inputs give the same bytes. `source` is a folder of wheels, in place of pip's index."""
    bundle = checked_bundle(options)
    if options.key and PurePosixPath(options.key).parent != STATE:
        raise UserError(f'an image holds no signing key: set key = "{STATE}/team.key", and put it there yourself')
    if os.path.lexists(out):
        raise UserError(f"{out} exists: choose another --out")
    files = _code() | _flight_files(options, bundle)
    for file in sorted(_TARGET.iterdir()):
        files[file.name] = file.read_bytes().replace(b"@PYTHON@", python.encode())
    try:
        with tempfile.TemporaryDirectory(prefix=".skyherd-image-", dir=out.parent) as scratch:
            for wheel in wheels.download(arch, python, source, Path(scratch)):
                files[f"wheels/{wheel.name}"] = wheel.read_bytes()
            hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
            about = {"id": hashlib.sha256(json.dumps(hashes).encode()).hexdigest()[:12], "arch": arch, "python": python}
            manifest = {"format": slots.FORMAT, "version": metadata.version("skyherd"), **about, "files": hashes}
            _write(Path(scratch, "image"), {slots.MANIFEST: json.dumps(manifest, indent=1).encode(), **files})
            Path(scratch, "image").rename(out)
    except OSError as error:
        raise UserError(f"cannot write {out}: {error.strerror}") from None
    return {"image": str(out), **about, "system": options.system, "size_mb": round(out.stat().st_size / 1e6, 1)}


def _code() -> dict[str, bytes]:
    paths = [path for pattern in _CODE + _SIMULATOR for path in _ROOT.glob(pattern) if "__pycache__" not in path.parts]
    return {f"lib/{path.relative_to(_ROOT).as_posix()}": path.read_bytes() for path in sorted(paths) if path.is_file()}


def _flight_files(options: Options, bundle: Bundle) -> dict[str, bytes]:
    """The bundle, the fence, and settings that name them where they will be."""
    paths = [bundle.path / MANIFEST, *sorted(bundle.path.glob("*.onnx"))]
    files, fence = {f"bundle/{path.name}": path.read_bytes() for path in paths}, None
    if options.fence:
        fence = f"fence{Path(options.fence).suffix}"
        files[fence] = settings.read_bytes(Path(options.fence))
    moved = msgspec.to_builtins(msgspec.structs.replace(options, bundle="./bundle", fence=fence))
    given = {key: value for key, value in moved.items() if value is not None}
    return files | {"settings.toml": tomli_w.dumps(given).encode()}


def _write(path: Path, files: dict[str, bytes]) -> None:
    with tarfile.open(path, "w") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
