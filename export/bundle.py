"""A training run as a bundle."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import torch

from export.graphs import compare, to_onnx
from onboard.core import settings
from onboard.core.errors import UserError
from onboard.inference.bundle import FORMAT, MANIFEST, TOLERANCE, Layer, Manifest, Rates, Training, load_bundle
from onboard.prediction.tracker import Tracking
from sitl.cooperative import bundle as team
from trainer.learn import checkpoint
from trainer.tasks.control import stick_lag_s
from trainer.tasks.recipe import CONTROLLER, Recipe, amended


def export_run(run: Path, out: Path, replace: bool = False) -> dict[str, Any]:
    """Write a bundle to `out`, whole or not at all. A policy's bundle includes the controller under it."""
    saved = checkpoint.load(run)
    recipe = settings.convert(saved["identity"], Recipe, run / checkpoint.FILE)
    name, check = (team.MANIFEST, team.load_team) if recipe.task == "cooperative" else (MANIFEST, load_bundle)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        if not (out / name).is_file():
            raise UserError(f"{out} exists and is not a bundle of this kind: choose another --out")
        if not replace:
            raise UserError(f"{out} already holds a bundle: add --force to replace it")
    torch.set_num_threads(1)  # on a busy machine, threads that wait for each other take ten times as long
    actor = recipe.actor()
    actor.load_state_dict(checkpoint.actor_weights(saved))
    model = to_onnx(actor)
    error, self_test = compare(actor, model)
    if not error <= TOLERANCE:
        raise UserError(f"the ONNX graph of {run} is {error:.2g} away from PyTorch, over the limit of {TOLERANCE:g}")
    tally = saved["tally"]
    training = Training(saved["extras"]["command"], recipe.seed, tally["steps"], round(tally["cpu_s"], 1))
    layer = Layer(hashlib.sha256(model).hexdigest(), recipe.features(), self_test, training)
    manifest: Manifest | team.TeamManifest
    if recipe.task == "cooperative":
        files, manifest = {team.GRAPH: model}, team.TeamManifest(team.FORMAT, recipe.aircraft.airframe, layer)
    elif (kind := recipe.definition().kind) is None:
        files = {"control.onnx": model}
        simulation = msgspec.to_builtins(recipe.aircraft)
        del simulation["airframe"]
        manifest = Manifest(
            FORMAT, "game", recipe.aircraft.airframe, Rates(), Tracking(), stick_lag_s(recipe), layer, None, simulation
        )
    else:
        manifest = msgspec.structs.replace(load_bundle(run / CONTROLLER).manifest, task=kind, maneuver=layer)
        manifest = amended(manifest, saved["extras"])
        files = {"maneuver.onnx": model, "control.onnx": (run / CONTROLLER / "control.onnx").read_bytes()}
    files[name] = msgspec.json.format(msgspec.json.encode(manifest), indent=1) + b"\n"
    _publish(files, out, check)
    return {"bundle": str(out), "max_abs_error": error, "steps": training.steps, "cpu_s": training.cpu_s}


def _publish(files: dict[str, bytes], out: Path, check: Callable[[str], object]) -> None:
    """Check the bundle beside its place, then move its files in, the manifest last. Other files there are kept."""
    try:
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=out.resolve().parent) as scratch:
            for name, contents in files.items():
                (Path(scratch) / name).write_bytes(contents)
            check(scratch)
            for name in files:
                shutil.move(Path(scratch) / name, out / name)
    except OSError as error:
        raise UserError(f"cannot write {out}: {error.strerror}") from None
