"""Sampled Shapley values of the change in a graph's output, from one set of inputs to another."""

from typing import NamedTuple

import numpy as np

from onboard.core.layout import Bools, Floats, Floats32, Ints
from onboard.explain.orders import balanced_ranks
from onboard.inference.graph import Graph

PAIRS = 12  # of an order and its reverse


class _Design(NamedTuple):
    """The distinct coalitions along some orders of the players, and where each player joins in each order."""

    coalitions: Bools  # (coalitions, players)
    joined: Ints  # (players, orders): the coalition that it has just joined
    found: Ints  # and the one that it found


def _design(count: int, pairs: int, rng: np.random.Generator) -> _Design:
    ranks = balanced_ranks(count, pairs, rng)
    ranks = np.concatenate([ranks, count - 1 - ranks])
    chains = ranks[:, None, :] < np.arange(count + 1)[:, None]
    coalitions, places = np.unique(chains.reshape(-1, count), axis=0, return_inverse=True)
    places = places.reshape(len(ranks), count + 1)
    return _Design(coalitions, np.take_along_axis(places, ranks + 1, 1).T, np.take_along_axis(places, ranks, 1).T)


class Shapley:
    """A row of inputs holds all the graph's, end to end. `players` gives each column's player, and so groups them.

    `scales` are the columns' usual sizes. The players that moved most, on those scales, get the most even sample.
    """

    def __init__(self, graph: Graph, players: Ints, scales: Floats, pairs: int = PAIRS, seed: int = 0) -> None:
        self._graph, self._players, self._scales, self._pairs, self._seed = graph, players, scales, pairs, seed
        self._output = [next(iter(graph.outputs))]  # the decision; a memory comes after it
        ends = np.cumsum(list(graph.inputs.values())).tolist()
        self._ports = {name: slice(end - graph.inputs[name], end) for name, end in zip(graph.inputs, ends, strict=True)}
        self._designs: dict[int, _Design] = {}

    def outputs(self, rows: Floats32) -> Floats32:
        return self._run({name: np.ascontiguousarray(rows[:, port]) for name, port in self._ports.items()})

    def values(self, before: Floats32, after: Floats32) -> Floats:
        """(players, outputs), which sums to the output's change. Every coalition goes through the graph in one call."""
        sizes = np.bincount(self._players, ((after - before) / self._scales) ** 2)
        values = np.zeros((len(sizes), self._graph.outputs[self._output[0]]))
        if count := int(np.count_nonzero(sizes)):  # a player that did not move can add nothing
            by_size = np.argsort(-sizes)
            if count not in self._designs:
                self._designs[count] = _design(count, self._pairs, np.random.default_rng([self._seed, count]))
            design, places = self._designs[count], np.minimum(by_size.argsort(), count - 1)[self._players]
            mixed = {
                name: np.where(design.coalitions.take(places[port], 1), after[port], before[port])
                for name, port in self._ports.items()
            }
            worth = self._run(mixed).astype(np.float64)
            values[by_size[:count]] = (worth.take(design.joined, 0) - worth.take(design.found, 0)).mean(1)
        return values

    def _run(self, inputs: dict[str, Floats32]) -> Floats32:
        outputs: Floats32 = self._graph.session.run(self._output, inputs)[0]
        return outputs
