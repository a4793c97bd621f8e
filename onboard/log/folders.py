"""Where a flight's logs go. Nothing that is there already is overwritten."""

import itertools
import os
import time
from pathlib import Path

from onboard.core.errors import UserError

DEFAULT_ROOT = Path("flights")


def log_stem(folder: Path, system: int) -> Path:
    return folder / f"vehicle-{system:02d}"


def flight_folder(out: Path | None, kind: str, system: int | None = None) -> Path:
    """`out`, if it holds no logs (of `system`, when that is given), or else a new folder named for the time."""
    try:
        if out is None:
            return _new_folder(f"{time.strftime('%Y%m%d-%H%M%S')}-{kind}")
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot make the folder {out or DEFAULT_ROOT}: {error.strerror}") from None
    if any(out.glob("vehicle-*" if system is None else f"{log_stem(out, system).name}.*")):
        raise UserError(f"{out} holds the logs of an earlier flight: choose another --out")
    if not os.access(out, os.W_OK):
        raise UserError(f"cannot write to the folder {out}")
    return out


def _new_folder(name: str) -> Path:
    DEFAULT_ROOT.mkdir(exist_ok=True)
    folder, numbers = DEFAULT_ROOT / name, itertools.count(2)
    while True:
        try:
            folder.mkdir()
        except FileExistsError:
            folder = DEFAULT_ROOT / f"{name}-{next(numbers)}"
        else:
            return folder
