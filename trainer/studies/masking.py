"""A check on Shapley values: rank the cooperative team's inputs, then train again without the top or the bottom."""

from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import plotly.graph_objects as go
import torch

from onboard.core.layout import Floats
from onboard.explain.shapley import Shapley
from sitl.airframes import load_aircraft
from sitl.cooperative.bundle import SHIPPED, TeamBundle, load_team
from sitl.cooperative.world import DECISIONS, PERIOD_S, TEAM, Outcome
from sitl.evaluation.cooperative import evaluate_cooperative, flown
from sitl.evaluation.statistics import SHARE
from trainer.learn import checkpoint
from trainer.studies.store import digest
from trainer.studies.study import Findings, Study, mean_figure
from trainer.tasks.recipe import Recipe
from trainer.tasks.train import train

_MASKED = 5
_RANKING_EPISODES, _RANKING_PAIRS = 50, 3
_POINTS = 10  # of a curve


def importance(team: TeamBundle, samples: int, seed: int) -> Floats:
    """Each input's share of the mean |Shapley value|, between random pairs of the states that the team meets.

    Against the step before, an input that seldom changes, such as the role, would seem to count for nothing.
    """
    episodes = flown(team.manifest.airframe, team.act, False, "evasive", range(_RANKING_EPISODES), seed)
    met = np.concatenate([seen[np.repeat(world.outcome == Outcome.FLYING, TEAM)] for world, seen in episodes])
    scales = np.array([feature.scale for feature in team.manifest.policy.features])
    shapley = Shapley(team.graph, np.arange(len(scales)), scales, _RANKING_PAIRS, seed)
    pairs = met[np.random.default_rng(seed).integers(len(met), size=(samples, 2))]
    sizes: Floats = np.sum([np.abs(shapley.values(*pair)).sum(1) for pair in pairs], 0)
    return sizes / float(sizes.sum())


def _train(runs: Path, episodes: int, seed: int, recipe: Recipe) -> dict[str, Any]:
    folder = runs / f"cooperative-{digest(recipe)}"
    train(recipe, folder, "skyherd study masking", processes=1)
    saved, actor = checkpoint.load(folder), recipe.actor()
    actor.load_state_dict(checkpoint.actor_weights(saved))
    with torch.no_grad():
        result = evaluate_cooperative(
            recipe.aircraft.airframe, lambda seen: actor(torch.from_numpy(seen)).numpy(), episodes, seed
        )
    points = [(point["steps"], point["success"]) for point in saved["tally"]["curve"] if "success" in point]
    curve = [part.mean(0).tolist() for part in np.array_split(np.array(points), _POINTS) if len(part)]
    return result | {"curve": curve, "cpu_s": saved["tally"]["cpu_s"]}


def masking(study: Study) -> Findings:
    team = load_team(study.team or SHIPPED)
    shares = importance(team, study.games, study.seed)
    ranking = {team.manifest.policy.features[index].name: float(shares[index]) for index in np.argsort(-shares)}
    names, aircraft = tuple(ranking), msgspec.structs.replace(load_aircraft("f16"), airframe=team.manifest.airframe)
    masks = {"all inputs": (), "without the top five": names[:_MASKED], "without the bottom five": names[-_MASKED:]}
    rows, seeds = study.selected(list(masks)), range(study.seed, study.seed + study.training_seeds)
    recipes = [
        Recipe("cooperative", aircraft, seed, study.minutes, study.steps, masks[row]) for row in rows for seed in seeds
    ]
    results = iter(study.workers.map(partial(_train, study.out / "runs", study.games, study.seed), recipes, "Training"))
    runs = {row: [next(results) for _ in seeds] for row in rows}
    figures, curves = [], go.Figure(layout={"title": "Success in training, by steps", "template": "simple_white"})
    for colour, (row, each) in zip(("black", "firebrick", "steelblue"), runs.items(), strict=False):
        measures = {
            "success": ([run["success"] for run in each], SHARE),
            "lead lost": ([run["lead_lost"] for run in each], SHARE),
            "seconds an episode": ([run["mean_s"] for run in each], (0.0, DECISIONS * PERIOD_S)),
        }
        if all(run["curve"] for some in runs.values() for run in some):  # a brief run may finish no episode
            measures["mean success in training"] = [np.mean(run["curve"], 0)[1] for run in each], SHARE
        for seed, run in zip(seeds, each, strict=True):
            steps, success = np.reshape(run["curve"], (-1, 2)).T
            curves.add_scatter(x=steps, y=success, name=f"{row}, seed {seed}", line={"color": colour})
        figures += [mean_figure("After training", row, column, *measure) for column, measure in measures.items()]
    notes = [
        f"The top five are {', '.join(names[:_MASKED])}; the bottom five are {', '.join(names[-_MASKED:])}.",
        f"Each team trained for {study.budget()}, and then flew {study.games} episodes. A sample is a training seed.",
    ]
    bars = go.Figure(go.Bar(x=names, y=list(ranking.values())), {"title": "Share of the mean |Shapley value|"})
    return Findings(figures, notes, {"ranking": ranking, "runs": runs}, [curves, bars])
