"""Training a baseline with the trainer's own loop."""

from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import torch

from onboard.core.errors import UserError
from onboard.inference.bundle import Bundle, Manifest
from sitl.fleet.point_mass import situation_size
from trainer.baselines.agents import agent_features
from trainer.baselines.env import STATE_PER_AIRCRAFT, TeamEnv
from trainer.baselines.pursuit import Contender
from trainer.baselines.qmix import Qmix
from trainer.baselines.recipe import Baseline
from trainer.learn import checkpoint
from trainer.learn.loop import Run, Stage
from trainer.learn.networks import Critic, RecurrentActor
from trainer.learn.ppo import Learner, Tuning
from trainer.tasks import pursuit
from trainer.tasks.response import Response, fit, keep_to, record

_MAPPO = Tuning(
    steps=32,
    minibatch=1024,
    epochs=2,
    discount=0.97,
    trace=0.85,
    window=4,
    learning_rate=(2e-3, 4e-4),
    divergence=(0.03, 0.01),
    regulariser=(0.01, 0.002),
)
_TUNING = {
    "mappo": _MAPPO,
    "qmix": replace(
        _MAPPO, steps=16, minibatch=768, epochs=4, window=8, discount=0.9, trace=0.3, learning_rate=(2e-3, 2e-4)
    ),
    "flat": replace(_MAPPO, steps=64, minibatch=512, epochs=3, discount=0.98, trace=0.9),
}
_POINT_MASS_AGENTS, _JSBSIM_AGENTS = 144, 16  # in each shard
_FIT_SAMPLES, _STEPS_A_MINUTE = 300_000, 1_000_000


def untrained(baseline: Baseline, manifest: Manifest) -> Learner:
    """MAPPO is PPO with one actor for all agents and a critic that sees the whole game."""
    torch.set_num_threads(1)
    torch.manual_seed(baseline.seed)
    features = agent_features(baseline.method, manifest.airframe)
    if baseline.method == "qmix":
        return Qmix(features, baseline.size)
    critic = Critic(len(features) + 2 * baseline.size * STATE_PER_AIRCRAFT)
    return Learner(RecurrentActor(features), critic, None, torch.device("cpu"))


def point_mass_of(bundle: Bundle, given: Path | None, runs: Path, baseline: Baseline | Contender) -> Response:
    """The point mass of the policy's run `given`, or one that is fitted once. A tiny budget gets a rough fit."""
    if given is None:
        share = baseline.minutes if baseline.minutes else (baseline.steps or 0) / _STEPS_A_MINUTE
        samples = round(_FIT_SAMPLES * min(share, 1.0))
        prefix, recorder = ("pursuit-", pursuit.record) if isinstance(baseline, Contender) else ("", record)
        given = runs / f"{prefix}point-mass-{samples}samples-seed{baseline.seed}-{baseline.controller[:8]}"
        with closing(Run(given, {"controller": baseline.controller})) as run:
            if not run.saved:
                torch.set_num_threads(1)
                torch.manual_seed(baseline.seed)
                response = Response(situation_size(bundle.manifest.airframe))
                fit(response, *recorder(bundle, samples, baseline.seed))
                checkpoint.save(given, {"identity": run.identity, "extras": {"response": response.state_dict()}})
    saved = checkpoint.load(given)
    if "response" not in saved["extras"] or saved["identity"]["controller"] != baseline.controller:
        raise UserError(f"{given} has no point mass for the controller of {bundle.path}: leave out --point-mass")
    return Response.restore(saved["extras"]["response"])


def train_baseline(bundle: Bundle, response: Response | None, runs: Path, baseline: Baseline) -> dict[str, Any]:
    """Train or resume it, in one process. The flat policy needs JSBSim, since the point mass has no sticks."""
    learner, respond, games = untrained(baseline, bundle.manifest), None, max(1, _JSBSIM_AGENTS // baseline.size)
    if response is not None and baseline.method != "flat":
        respond, games = response.respond, max(1, _POINT_MASS_AGENTS // baseline.size)
    make_env = partial(TeamEnv, bundle, baseline, games, respond)
    stage = Stage(baseline.method, make_env, _TUNING[baseline.method], baseline.steps or 1)
    with closing(Run(baseline.folder(runs), msgspec.to_builtins(baseline))) as run:
        if response is not None and baseline.method != "flat":
            keep_to(run, response)
        run.train(learner, [stage], 1.0, baseline.minutes, 1)
    return vars(run.tally)
