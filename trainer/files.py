"""Writing what took long to make."""

import contextlib
import os
from pathlib import Path

from onboard.core.errors import UserError


def make_folder(path: Path) -> None:
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"cannot write to {path}: {error.strerror}") from None


def write(path: Path, contents: bytes) -> None:
    """Whole or not at all: after a failure or a power cut, `path` holds what it held."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    make_folder(path.parent)
    try:
        with partial.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        with contextlib.suppress(OSError):
            partial.unlink()
        raise UserError(f"cannot write {path}: {error.strerror}") from None


def remove_partials(path: Path) -> None:
    """What killed writers of `path` have left. The caller must be its only writer."""
    for partial in path.parent.glob(f".{path.name}.[0-9]*"):
        partial.unlink()
