"""A run's checkpoint: tensors and plain data, written whole or not at all."""

import hashlib
import io
from pathlib import Path
from typing import Any

import torch

from onboard.core import settings
from onboard.core.errors import UserError
from trainer.files import write
from trainer.learn.migration import MIGRATIONS

FORMAT = 3
FILE = "checkpoint.pt"


def save(run: Path, contents: dict[str, Any]) -> None:
    torch.save({"format": FORMAT} | contents, archive := io.BytesIO())
    write(run / FILE, archive.getvalue())


def actor_weights(contents: dict[str, Any]) -> dict[str, Any]:
    return {key.removeprefix("actor."): value for key, value in contents["learner"].items() if key.startswith("actor.")}


def fingerprint(weights: dict[str, Any]) -> str:
    return hashlib.sha256(b"".join(tensor.numpy().tobytes() for tensor in weights.values())).hexdigest()


def load(run: Path) -> dict[str, Any]:
    if not (run / FILE).is_file():
        raise UserError(f"{run} is not a training run: it has no {FILE}")
    try:
        contents: dict[str, Any] = torch.load(run / FILE, "cpu", weights_only=True)
    except Exception:  # a damaged archive can fail in any of several libraries
        raise UserError(f"{run / FILE} is damaged, or is not a checkpoint") from None
    for old, migrate in MIGRATIONS.items():
        if isinstance(contents, dict) and contents.get("format") == old:
            migrate(contents)
            contents["format"] = old + 1
    settings.require_format(contents, FORMAT, run / FILE)
    return contents
