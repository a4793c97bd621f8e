"""Checks the Shapley values of a logged flight's decisions, and times them beside the `shap` package.

python benchmarks/explanations.py FLIGHT
"""

import math
import sys
import time
from pathlib import Path

import numpy as np
import shap

from onboard.explain.decisions import Decisions, Explainer
from onboard.explain.shapley import PAIRS, Shapley
from onboard.log.bundles import flown_bundle
from onboard.log.reader import find_logs
from onboard.log.schemas import DECISION_TOPIC, TICK_TOPIC
from sitl.bundles import SHIPPED
from sitl.evaluation.statistics import mean_interval, share_interval

CASES, SLOW_CASES, FEW = 400, 20, 12


def cases_of(logs, explainer, rng):
    """Decisions that differ from the one before: (the two rows of inputs, a head that changed, before, after)."""
    found = []
    for log in logs:
        decisions = Decisions(log.table(DECISION_TOPIC), log.table(TICK_TOPIC), explainer)
        for step in decisions.changes():
            before, after = decisions.decided[step - 1 : step + 1]
            head = rng.choice(np.flatnonzero(before != after))
            found.append((decisions.rows[step - 1 : step + 1], head, before[head], after[head]))
    return [found[index] for index in rng.permutation(len(found))[:CASES]]


def exact(explainer, rows, head):
    """By the definition, over every coalition of the players that move."""
    moving = np.unique(explainer.players[rows[0] != rows[1]])
    count, codes = len(moving), np.arange(2 ** len(moving))
    members = np.zeros((len(codes), len(explainer.topics)), bool)
    members[:, moving] = codes[:, None] >> np.arange(count) & 1
    outputs = explainer.shapley.outputs(np.where(members[:, explainer.players], rows[1], rows[0]))
    worth, values = explainer.of_head(outputs.astype(float), *head), np.zeros(len(explainer.topics))
    weights = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    for bit, player in enumerate(moving):
        without = codes[~members[:, player]]
        values[player] = weights[members[without].sum(1)] @ (worth[without | 1 << bit] - worth[without])
    return values


def error(values, truth):
    return np.abs(values - truth).sum() / np.abs(truth).sum()


def check(explainer, cases, rng):
    gaps, errors, undone = [], [], np.zeros(2, int)
    for number, (rows, *head) in enumerate(cases):
        values = explainer.of_head(explainer.shapley.values(*rows), *head)
        gaps.append(abs(values.sum() - np.diff(explainer.of_head(explainer.shapley.outputs(rows), *head))[0]))
        if number < 2 * SLOW_CASES:  # the players that matter most move, and the rest stay as they are now
            few = np.array([np.where(np.isin(explainer.players, np.abs(values).argsort()[-FEW:]), *rows), rows[1]])
            errors.append(error(explainer.of_head(explainer.shapley.values(*few), *head), exact(explainer, few, head)))
        moving = np.unique(explainer.players[rows[0] != rows[1]])
        way = 1 if explainer.choices else np.sign(head[2] - head[1])
        picks = ((way * values).argsort()[-3:], rng.permutation(moving)[:3])
        then = explainer.decided(np.array([np.where(np.isin(explainer.players, p), *rows) for p in picks]))[:, head[0]]
        undone += then == head[1] if explainer.choices else way * then < way * (head[1] + head[2]) / 2
    print(f"  the sum misses the output's change by at most {max(gaps):.1e}")
    interval = np.round(mean_interval(errors), 4)
    print(f"  error against enumeration of {FEW}: mean {np.mean(errors):.4f} {interval}, worst {max(errors):.4f}")
    for name, count in zip(("top", "random"), undone, strict=True):
        interval = np.round(share_interval(count, len(cases)), 3)
        print(f"  putting back three {name} ones undoes {count / len(cases):.3f} {interval} of {len(cases)} decisions")


def race(explainer, cases):
    """Both call the same graph. `shap` is built once, sees only the players that move, and batches each order."""
    graph, players = explainer.bundle.maneuver, explainer.players
    case = {}

    def model(members):
        rows = np.where(members.astype(bool).take(players, 1), case["rows"][1], case["rows"][0])
        return explainer.of_head(explainer.shapley.outputs(rows), *case["head"])

    peer = shap.PermutationExplainer(model, np.zeros((1, len(explainer.topics))), seed=0)

    def theirs(pairs):
        def run(rows, head):
            case.update(rows=rows, head=head)
            moves = np.bincount(players, rows[0] != rows[1]) > 0
            evaluations = pairs * (2 * len(moves) + 1)
            return peer.explain_row(moves.astype(float), max_evals=evaluations, **_PLAIN)["values"]

        return run

    def ours(pairs):
        shapley = Shapley(graph, players, explainer.scales, pairs)
        return lambda rows, head: explainer.of_head(shapley.values(*rows), *head)

    def measure(run):
        for rows, *head in cases:  # compiles, and fills caches
            run(rows, head)
        began = time.process_time()
        values = [run(rows, head) for rows, *head in cases]
        return 1e3 * (time.process_time() - began) / len(cases), np.mean(list(map(error, values, truths, strict=True)))

    reference = ours(40 * PAIRS)
    truths = [reference(rows, head) for rows, *head in cases]
    our_ms, our_error = measure(ours(PAIRS))
    curve = np.array([measure(theirs(pairs)) for pairs in (PAIRS, 3 * PAIRS, 9 * PAIRS)])
    equal_ms = np.exp(np.polyval(np.polyfit(*np.log(curve).T[::-1], 1), np.log(our_error)))
    print(f"  ours: {our_ms:.2f} ms at error {our_error:.4f}; shap:", *(f"{t:.1f} ms at {e:.4f}," for t, e in curve))
    print(f"  at equal error shap takes {equal_ms:.1f} ms: {equal_ms / our_ms:.1f} times as long")


_PLAIN = {"main_effects": False, "error_bounds": False, "batch_size": 10_000, "outputs": None, "silent": True}

if __name__ == "__main__":
    flight = find_logs(Path(sys.argv[1]))
    for grouped in (False, True):
        subject = Explainer(flown_bundle(flight[0], SHIPPED.values()), flight[0].header.modes, grouped=grouped)
        print(f"{len(subject.topics)} {'topics' if grouped else 'inputs, any memory counting as one'}:")
        random = np.random.default_rng(0)
        sample = cases_of(flight, subject, random)
        check(subject, sample, random)
        race(subject, sample[:SLOW_CASES])
