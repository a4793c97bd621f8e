"""Finished jobs on disk, each under a hash of what it was. A study resumes, and grows, by running what is missing."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec

from onboard.core import settings
from onboard.core.errors import UserError
from sitl.evaluation.workers import Workers
from trainer.files import write

FORMAT = 1


def encode(data: Any) -> bytes:
    return msgspec.json.encode(data, enc_hook=lambda array: array.tolist())


def digest(data: Any) -> str:
    return hashlib.sha256(encode(data)).hexdigest()[:24]


def job_file(out: Path, identity: Any) -> Path:
    return out / "jobs" / f"{digest(identity)}.json"


def remembered[J, R](
    out: Path, workers: Workers, work: Callable[[J], R], kind: type[R], jobs: Sequence[tuple[Any, J]], description: str
) -> list[R]:
    """`work(job)` for each (identity, job). An identity is plain data that holds all that the result depends on."""
    paths = [job_file(out, identity) for identity, _ in jobs]
    missing = list({path: job for path, job in zip(paths, jobs, strict=True) if not path.exists()}.items())
    for index, result in workers.completed(work, [job for _, (_, job) in missing], description):
        path, (identity, _) = missing[index]
        write(path, encode({"format": FORMAT, "job": identity, "result": result}))
    return [_read(path, kind) for path in paths]


def _read[R](path: Path, kind: type[R]) -> R:
    try:
        data = settings.read(path)
        settings.require_format(data, FORMAT, path)
        return settings.convert(settings.convert(data, dict, path).get("result"), kind, path)
    except UserError as error:
        raise UserError(f"{error}; delete this file to run its job again") from None
