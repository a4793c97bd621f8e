"""Reading files into frozen typed settings."""

import json
import math
from collections.abc import Callable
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
    except ValueError as error:  # a name that no file can have
        raise UserError(f"{path}: {error}") from None
    if len(raw) > limit:
        raise UserError(f"{path}: larger than the limit of {limit >> 20} MiB")
    return raw


def each_once(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A table in which a later value cannot silently replace an earlier one."""
    table = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} is given twice")
        table[key] = value
    return table


def _parse_json(text: str) -> Any:
    return json.loads(text, object_pairs_hook=each_once)


def read(path: Path, parse: Callable[[str], Any] = _parse_json, limit: int = MAX_FILE_BYTES) -> Any:
    """The contents of a UTF-8 file, in which every number is finite."""
    try:
        data = parse(read_bytes(path, limit).decode("utf-8-sig"))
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
    if isinstance(version, str):
        raise UserError(f"{source}: `format` is a number, without quotation marks")
    if version != supported:
        raise UserError(f"{source}: format {version!r} is not supported; this release reads format {supported}")


def _require_finite(data: Any, where: str) -> None:
    if isinstance(data, float) and not math.isfinite(data):
        raise ValueError(f"Expected a finite number, got {data} - at `{where}`")
    if isinstance(data, dict):
        for key, value in data.items():
            _require_finite(value, f"{where}.{key}")
    elif isinstance(data, list):
        for index, value in enumerate(data):
            _require_finite(value, f"{where}[{index}]")
