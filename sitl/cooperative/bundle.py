"""A cooperative team's bundle. It has no controller and a manifest of its own, so no runtime opens it."""

from dataclasses import dataclass
from pathlib import Path

from onboard.core import settings
from onboard.core.airframe import Airframe
from onboard.core.errors import UserError
from onboard.core.layout import Floats32
from onboard.core.settings import Settings
from onboard.inference.bundle import Layer, open_graph
from onboard.inference.graph import Graph
from sitl.cooperative.dynamics import ACTION_SIZE
from sitl.cooperative.observation import cooperative_features

FORMAT = 1
MANIFEST, GRAPH = "team.json", "team.onnx"
SHIPPED = Path(__file__).parent / "team"


class TeamManifest(Settings, frozen=True):
    format: int
    airframe: Airframe
    policy: Layer


@dataclass(frozen=True)
class TeamBundle:
    manifest: TeamManifest
    graph: Graph

    def act(self, observation: Floats32) -> Floats32:
        actions: Floats32 = self.graph.session.run(None, {"observation": observation})[0]
        return actions


def load_team(path: Path | str) -> TeamBundle:
    """Open a team's bundle, with the checks of any other."""
    folder = Path(path)
    if not (folder / MANIFEST).is_file():
        raise UserError(
            f"{path} is not a cooperative team: it has no {MANIFEST}; `skyherd train cooperative` trains one"
        )
    data = settings.read(folder / MANIFEST)
    settings.require_format(data, FORMAT, folder / MANIFEST)
    manifest = settings.convert(data, TeamManifest, folder / MANIFEST)
    graph = open_graph(folder / GRAPH, manifest.policy, cooperative_features(manifest.airframe))
    if graph.outputs != {"action": ACTION_SIZE}:
        raise UserError(f"{folder / GRAPH}: a team's policy gives an `action` of {ACTION_SIZE} loads")
    return TeamBundle(manifest, graph)
