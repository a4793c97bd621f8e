"""Reading the TOML and JSON files that people write, into frozen typed settings."""

import json
import math
import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from onboard.core.errors import UserError

T = TypeVar("T")

MAX_FILE_BYTES = 8 << 20

Positive = Annotated[float, msgspec.Meta(gt=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The base of every settings class: a misspelt key is an error."""


def read_bytes(path: Path, limit: int = MAX_FILE_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            raw = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    if len(raw) > limit:
        raise UserError(f"{path}: larger than the limit of {limit >> 20} MiB")
    return raw


def read(path: Path, *, toml: bool = False) -> Any:
    """The contents of a UTF-8 file of JSON or TOML, in which every number is finite."""
    try:
        text = read_bytes(path).decode("utf-8-sig")
        data = tomllib.loads(text) if toml else json.loads(text)
        _require_finite(data, "$")
    except UnicodeDecodeError:
        raise UserError(f"{path}: not UTF-8 text; save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: {error}") from None
    return data


def convert(data: Any, kind: type[T], source: object) -> T:
    """`data` as a `kind`, or an error that names `source` and the field."""
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        raise UserError(f"{source}: {error}") from None


def require_format(data: Any, supported: int, source: object) -> None:
    """Refuse a file from a later release before its fields are looked at. No `format` key means format 1."""
    version = data.get("format", 1) if isinstance(data, dict) else supported
    if version != supported:
        raise UserError(f"{source}: format {version!r} is not supported; this release reads format {supported}")


def find(name: str, built_in: Path, what: str) -> Path:
    """The file that `name` stands for: one of the TOML files in `built_in`, in any letter case, or a path."""
    known = {file.stem: file for file in built_in.glob("*.toml")}
    if name.lower() in known:
        return known[name.lower()]
    if not Path(name).is_file():
        names = ", ".join(sorted(known, key=lambda stem: (len(stem), stem)))
        raise UserError(f"no {what} {name!r}: give a TOML file or one of {names}")
    return Path(name)


def _require_finite(data: Any, where: str) -> None:
    if isinstance(data, float) and not math.isfinite(data):
        raise ValueError(f"Expected a finite number, got {data} - at `{where}`")
    if isinstance(data, dict):
        for key, value in data.items():
            _require_finite(value, f"{where}.{key}")
    elif isinstance(data, list):
        for index, value in enumerate(data):
            _require_finite(value, f"{where}[{index}]")
