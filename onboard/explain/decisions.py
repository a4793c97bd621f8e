"""A vehicle's logged decisions, put through its policy's graph again and attributed to the inputs."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.core.layout import COMMAND_SIZE, Floats, Floats32, Ints
from onboard.explain.records import Axis, Reading, Share
from onboard.explain.shapley import Shapley
from onboard.explain.topics import MEMORY, topic_of
from onboard.guidance.actions import CHOICES
from onboard.inference.bundle import Bundle
from onboard.pilot.policies import LearnedManeuver
from onboard.runtime.supervisor import State

_STEPS = ("heading_step", "altitude_step", "speed_step")
_MEMORY_SCALE = 4.0  # a change in one of its many cells counts for less than one in an input
_SAME = 1e-3  # how near a continuous output must come to the logged one


class Explainer:
    """The players of one bundle's policy: its inputs by topic, or with `grouped` off one by one, and its memory."""

    def __init__(self, bundle: Bundle, modes: tuple[str, ...], seed: int = 0, grouped: bool = True) -> None:
        graph, layer, commands = bundle.maneuver, bundle.manifest.maneuver, bundle.manifest.airframe.commands
        assert graph is not None and layer is not None
        self.bundle, self.features, self.memory_size = bundle, layer.features, graph.inputs.get("memory", 0)
        columns = [topic_of(f) if grouped else f.name for f in layer.features] + [MEMORY] * self.memory_size
        self.topics = list(dict.fromkeys(columns))
        self.players = np.array([self.topics.index(column) for column in columns])
        self.scales = np.array([f.scale for f in layer.features] + [_MEMORY_SCALE] * self.memory_size)
        self.shapley = Shapley(graph, self.players, self.scales, seed=seed)
        # Each output by name, with the names of its choices. A continuous one has none.
        self.heads: dict[str, list[str]]
        if "action" in graph.outputs:
            self.heads = {f"{name} correction": [] for name in ("turn", "climb", "speed")}
        elif modes:
            self.heads = {"mode": list(modes[: graph.outputs["logits"]])}
        else:
            sizes = (math.degrees(commands.heading_step_rad), commands.altitude_step_m, commands.speed_step_mps)
            self.heads = {
                f"{name} step": [f"{share * size:+.3g}{unit}" if share else f"0{unit}" for share in CHOICES]
                for name, size, unit in zip(("heading", "altitude", "speed"), sizes, ("°", " m", " m/s"), strict=True)
            }
        self.choices = len(next(iter(self.heads.values())))

    def decided(self, rows: Floats32) -> Floats:
        """(rows, heads): the place of each choice, or each continuous output."""
        outputs = self.shapley.outputs(rows)
        decided = outputs.reshape(len(rows), -1, self.choices).argmax(-1) if self.choices else outputs
        return decided.astype(np.float64)

    def of_head(self, values: Floats, head: int, before: float, after: float) -> Floats:
        """Each player's value for one output. For a choice, that is the new one's logit less the old one's."""
        if not self.choices:
            return values[:, head]
        margin: Floats = values[:, head * self.choices + int(after)] - values[:, head * self.choices + int(before)]
        return margin

    def axes(self, rows: Floats32, decided: Floats) -> list[Axis]:
        """The outputs that differ between two consecutive decisions."""
        values, readings, axes = self.shapley.values(*rows), self._readings(rows), []
        for head, (name, labels) in enumerate(self.heads.items()):
            before, after = decided[:, head].tolist()
            worth = self.of_head(values, head, before, after)
            if before != after and (size := np.abs(worth).sum()) > 0:
                parts = (worth * (1.0 if labels or after > before else -1.0) / size).tolist()
                ranked = sorted(np.flatnonzero(worth).tolist(), key=parts.__getitem__, reverse=True)
                shares = [Share(self.topics[p], worth.item(p), parts[p], readings[p]) for p in ranked]
                was, now = (labels[int(before)], labels[int(after)]) if labels else (before, after)
                axes.append(Axis(name, was, now, float(worth.sum()), shares))
        return axes

    def _readings(self, rows: Floats32) -> list[list[Reading]]:
        found: list[list[Reading]] = [[] for _ in self.topics]
        ends = zip(self.features, self.players.tolist(), *rows.tolist(), strict=False)
        for feature, player, before, after in sorted(ends, key=lambda end: -abs(end[3] - end[2]) / end[0].scale):
            if before != after:
                found[player].append(Reading(feature.name, feature.unit, before, after))
        return found


class Decisions:
    """`fresh` marks a decision that has no step before it to compare with: the first on a track, or after a pause."""

    def __init__(self, table: NDArray[Any], ticks: NDArray[Any], explainer: Explainer) -> None:
        self.explainer, self.table = explainer, table
        pauses = np.cumsum(ticks["state"] != State.ENGAGED)
        pauses = pauses[np.searchsorted(ticks["index"], table["index"]).clip(max=len(ticks) - 1)]
        self.fresh = (np.diff(table["followed"].astype(np.int64), prepend=-1) != 0) | (np.diff(pauses, prepend=0) > 0)
        self.rows = np.zeros((len(table), len(explainer.players)), np.float32)
        self.rows[:, : len(explainer.features)] = table["observation"]
        self.steps = np.column_stack([table[name] for name in _STEPS]).astype(np.float64)
        if "mode" in explainer.heads:
            self.decided = table["mode"][:, None].astype(np.float64)
        else:
            self.decided = np.interp(self.steps, CHOICES, range(len(CHOICES))) if explainer.choices else self.steps
        if explainer.memory_size:
            self._remember()

    def changes(self) -> Ints:
        """The decisions at which the policy, on the same track, decided otherwise than before."""
        differs = (np.diff(self.decided, axis=0) != 0).any(1) & np.isfinite(np.diff(self.decided, axis=0)).all(1)
        return np.flatnonzero(differs & ~self.fresh[1:] & (self.table["followed"][1:] != 0)) + 1

    def repeats(self, step: int) -> bool:
        """Whether the graph decides here, and just before, as the log says. Another bundle than flew may not."""
        pair = slice(step - 1, step + 1)
        return bool((np.abs(self.explainer.decided(self.rows[pair]) - self.decided[pair]) <= _SAME).all())

    def axes(self, step: int) -> list[Axis]:
        return self.explainer.axes(self.rows[step - 1 : step + 1], self.decided[step - 1 : step + 1])

    def _remember(self) -> None:
        """The memory is not logged, so the policy lives through the flight again."""
        policy, steps = LearnedManeuver(self.explainer.bundle, 1), np.empty((1, COMMAND_SIZE))
        inputs = len(self.explainer.features)
        for row, fresh in zip(self.rows, self.fresh[:, None], strict=True):
            policy.observation[0] = row[:inputs]
            policy.decide(fresh, steps)
            row[inputs:] = policy.memory[0]
