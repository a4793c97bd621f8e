"""Where a flight's logs go. Nothing that is there already is overwritten."""

import contextlib
import itertools
import os
import time
from collections.abc import Iterable
from pathlib import Path

from onboard.core.errors import UserError
from onboard.runtime.setup import MAX_SYSTEM

DEFAULT_ROOT = Path("flights")
SUMMARY = "flight.json"  # the scenario and the result of a simulated flight


def log_files(folder: Path, system: int) -> list[Path]:
    return [folder / f"vehicle-{system:02d}{suffix}" for suffix in (".tlog", ".mcap")]


def flight_folder(out: Path | None, kind: str, systems: Iterable[int] = range(1, MAX_SYSTEM + 1)) -> Path:
    """`out`, which must hold no logs of these `systems`. Without it, a new folder that is named for the time."""
    try:
        folder = out or _new_folder(f"{time.strftime('%Y%m%d-%H%M%S')}-{kind}")
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot make the folder {out or DEFAULT_ROOT}: {error.strerror}") from None
    if not os.access(folder, os.W_OK | os.X_OK):
        raise UserError(f"cannot write to the folder {folder}")
    if any(file.exists() for system in systems for file in log_files(folder, system)):
        raise UserError(f"{folder} holds the logs of an earlier flight: choose another --out")
    return folder


def unused_path(folder: Path, stem: str, suffix: str = "") -> Path:
    paths = (folder / f"{stem}{f'-{number}' if number > 1 else ''}{suffix}" for number in itertools.count(1))
    return next(path for path in paths if not os.path.lexists(path))


def _new_folder(name: str) -> Path:
    DEFAULT_ROOT.mkdir(exist_ok=True)
    while True:
        with contextlib.suppress(FileExistsError):  # another flight took the name first
            (folder := unused_path(DEFAULT_ROOT, name)).mkdir()
            return folder
