"""The TOML files that people type: scenarios, airframes and the runtime's settings."""

import os
import tomllib
import unicodedata
from collections.abc import Collection
from pathlib import Path
from typing import Any, TypeVar

from onboard.core import settings
from onboard.core.errors import UserError

T = TypeVar("T")

MAX_TOML_BYTES = 2 << 20  # three times a scenario that is at every other limit

_FOREIGN = "properties"  # a table of another program's names, whose letter case counts


def load(path: Path, kind: type[T], version: int, words: Collection[str]) -> T:
    """Keys may be in any letter case, and so may the values of the keys in `words`. `3.0` is a whole number."""
    data = settings.read(path, lambda text: _tidied(tomllib.loads(text), "", words), MAX_TOML_BYTES)
    settings.require_format(data, version, path)
    return settings.convert(data, kind, path)


def find(name: str, built_in: Path, what: str) -> Path:
    """The file that `name` stands for: one of the TOML files in `built_in`, in any letter case, or a path."""
    known = {file.stem: file for file in built_in.glob("*.toml")}
    if name.lower() in known:
        return known[name.lower()]
    if not os.path.isfile(path := locate(Path(), name)):
        names = ", ".join(sorted(known, key=lambda stem: (len(stem), stem)))
        raise UserError(f"no {what} {name!r}: give a TOML file or one of {names}")
    return path


def locate(folder: Path, name: str) -> Path:
    """`folder / name`. As on Windows and macOS, a part that is not there may differ in letter case or Unicode form."""
    for part in Path(name).parts:
        missing = os.path.isdir(folder) and os.access(folder, os.R_OK) and not os.path.lexists(folder / part)
        alike = [entry for entry in os.listdir(folder) if folded(entry) == folded(part)] if missing else []
        folder /= alike[0] if len(alike) == 1 else part
    return folder


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _tidied(value: Any, key: str, words: Collection[str]) -> Any:
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return int(value)
    if isinstance(value, str):
        return value.lower() if key in words else unicodedata.normalize("NFC", value)
    if isinstance(value, list):
        return [_tidied(item, key, words) for item in value]
    if isinstance(value, dict) and key != _FOREIGN:
        return settings.each_once([(name.lower(), _tidied(item, name.lower(), words)) for name, item in value.items()])
    return value
