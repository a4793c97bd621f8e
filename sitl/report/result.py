"""What a report takes from the result of `skyherd fly`."""

from pathlib import Path

import msgspec

from onboard.core import settings
from onboard.log.folders import SUMMARY


class Removal(msgspec.Struct, frozen=True):
    vehicle: int
    fate: str
    time_s: float


class Visitor(msgspec.Struct, frozen=True):
    track: int
    name: str


class Result(msgspec.Struct, frozen=True):
    """The defaults stand for a flight that has none: one from `skyherd run`, or one that was killed."""

    outcome: str | None = None
    realtime: bool | None = None
    deadline_misses: int = 0
    min_separation_m: float | None = None
    removed: tuple[Removal, ...] = ()
    visitors: tuple[Visitor, ...] = ()
    dead_runtimes: tuple[int, ...] = ()


class _Summary(msgspec.Struct):
    result: Result


def read_result(folder: Path) -> Result:
    path = folder / SUMMARY
    return settings.convert(settings.read(path), _Summary, path).result if path.is_file() else Result()
