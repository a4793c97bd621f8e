"""A bundle is a folder: ONNX graphs, and a manifest that says how to fly them and how to check them."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from onboard.core import settings
from onboard.core.airframe import Airframe
from onboard.core.errors import UserError
from onboard.core.settings import NonNegative, Settings
from onboard.inference.graph import Graph
from onboard.observation.control import control_features
from onboard.observation.features import Feature
from onboard.prediction.tracker import Tracking
from onboard.shadow.settings import Shadowing

FORMAT = 1
MANIFEST = "manifest.json"
TOLERANCE = 1e-4
MAX_GRAPH_BYTES = 64 << 20

Rate = Annotated[int, msgspec.Meta(ge=1, le=1000)]


class Rates(Settings, frozen=True):
    control_hz: Rate = 60
    maneuver_hz: Rate = 5
    allocation_hz: Rate = 1

    def __post_init__(self) -> None:
        if self.control_hz % self.maneuver_hz or self.maneuver_hz % self.allocation_hz:
            raise ValueError("each rate must be a whole multiple of the next")


class Training(Settings, frozen=True):
    command: str
    seed: int
    steps: int
    cpu_s: float


class Layer(Settings, frozen=True):
    """One graph, which is in the file `<its name>.onnx`."""

    sha256: str
    features: list[Feature]
    self_test: dict[str, list[list[float]]]  # a few rows for each input, and what each output must then be
    training: Training


class Manifest(Settings, frozen=True, omit_defaults=True):
    format: int
    task: str  # the kind of bundle: a name in `onboard.pilot.kinds`
    airframe: Airframe
    rates: Rates
    tracking: Tracking
    stick_lag_s: NonNegative  # the time constant of the filter on the controller's outputs
    control: Layer
    maneuver: Layer | None
    simulation: dict[str, Any]  # how the simulator loads this airframe; the runtime does not read it
    shadow: Shadowing | None = None  # in a shadow bundle, and in no other


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest
    control: Graph
    maneuver: Graph | None  # absent from a bundle that holds only a controller

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens, and checks, the folder for itself."""
        return load_bundle, (self.path,)


def load_bundle(path: Path | str) -> Bundle:
    """Open a bundle, check its hashes and its features against this runtime's, and run its self-test."""
    from onboard.pilot.kinds import KINDS  # which are themselves written in terms of bundles

    folder = Path(path).resolve()
    if not (folder / MANIFEST).is_file():
        raise UserError(f"{path} is not a bundle: it has no {MANIFEST}")
    data = settings.read(folder / MANIFEST)
    settings.require_format(data, FORMAT, folder / MANIFEST)
    manifest = settings.convert(data, Manifest, folder / MANIFEST)
    if manifest.task not in KINDS:
        raise UserError(f"{folder / MANIFEST}: no task {manifest.task!r}; this release flies {', '.join(KINDS)}")
    if manifest.shadow is not None:
        manifest.shadow.station.check(manifest.airframe)
    control = open_graph(folder / "control.onnx", manifest.control, control_features(manifest.airframe))
    if manifest.maneuver is None:
        return Bundle(folder, manifest, control, None)
    maneuver = open_graph(folder / "maneuver.onnx", manifest.maneuver, KINDS[manifest.task].features(manifest))
    return Bundle(folder, manifest, control, maneuver)


def open_graph(file: Path, layer: Layer, features: list[Feature]) -> Graph:
    model = settings.read_bytes(file, MAX_GRAPH_BYTES)
    if hashlib.sha256(model).hexdigest() != layer.sha256:
        raise UserError(f"{file} is damaged: its SHA-256 hash is not the one in the manifest")
    if [(f.name, f.unit) for f in layer.features] != [(f.name, f.unit) for f in features]:
        raise UserError(f"{file} was trained on other inputs than this runtime gives it; train and export it again")
    try:
        graph = Graph(model)
        binding = graph.bind(len(layer.self_test["observation"]))
        for name in graph.inputs:
            binding.buffers[name][:] = layer.self_test[name]
        binding.run()
        error = np.max([np.abs(binding.buffers[name] - layer.self_test[name]).max() for name in graph.outputs])
    except Exception as cause:  # ONNX Runtime's errors share no narrower base
        raise UserError(f"{file} cannot run its self-test: {cause!r}") from None
    if not error <= TOLERANCE:
        raise UserError(f"{file} fails its self-test: outputs are {error:.2g} from those in the manifest")
    return graph
