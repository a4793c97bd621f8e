"""Training one task into a run's folder."""

import fnmatch
import os
import shutil
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
import torch

from onboard.core.errors import UserError
from onboard.inference.bundle import MANIFEST, Bundle
from trainer.learn.loop import Run, steps_scale
from trainer.tasks.recipe import CONTROLLER, Recipe


def train(
    recipe: Recipe, out: Path, command: str, controller: Bundle | None = None, device: str = "cpu", processes: int = 0
) -> dict[str, Any]:
    """Train, or resume, the run in `out`. `command` is recorded for its bundle."""
    names = [feature.name for feature in recipe.features()]
    if unknown := [pattern for pattern in recipe.mask if not fnmatch.filter(names, pattern)]:
        raise UserError(f"no input matches --mask {unknown[0]!r}: choose from {', '.join(names)}")
    if device == "cuda" and not torch.cuda.is_available():
        raise UserError("--device cuda needs a GPU, and PyTorch sees none")
    torch.set_num_threads(1)  # the networks are too small for threads to pay; processes do
    torch.manual_seed(recipe.seed)
    with closing(Run(out, msgspec.to_builtins(recipe))) as run:
        run.extras.setdefault("command", command)
        if controller is not None and not run.saved:
            (out / CONTROLLER).mkdir(exist_ok=True)
            shutil.copyfile(controller.path / "control.onnx", out / CONTROLLER / "control.onnx")
            alone = msgspec.structs.replace(controller.manifest, maneuver=None)
            (out / CONTROLLER / MANIFEST).write_bytes(msgspec.json.encode(alone))
        learner, stages = recipe.definition().plan(recipe, torch.device(device), controller, run)
        run.train(learner, stages, steps_scale(recipe.steps, stages), recipe.minutes, processes or os.cpu_count() or 1)
    times = ("cpu_s", "simulation_s", "inference_s", "learning_s")
    return {"run": str(out), "steps": run.tally.steps} | {name: getattr(run.tally, name) for name in times}
