"""Fitting the point mass to JSBSim under a frozen controller."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn

from onboard.core.errors import UserError
from onboard.core.layout import Floats32
from onboard.guidance.actions import CHOICES
from onboard.inference.bundle import Bundle
from onboard.observation.maneuver import BEARING
from onboard.pilot.pilot import Pilot
from sitl.fleet.point_mass import RESPONSE_SIZE, Situations, responses
from sitl.game.match import Match, Side
from trainer.envs.duel import DuelEnv
from trainer.learn import checkpoint
from trainer.learn.loop import Run
from trainer.learn.networks import WIDTH, mlp

GAMES = 24
_BATCH, _EPOCHS = 512, 30
_PATH_WEIGHT = 8.0  # errors of speed, course and slope add up over a flight; the others do not


class Response(nn.Module):
    """From a situation to a response, each in its own units."""

    scales: Tensor
    outputs: Tensor

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.body = mlp(inputs, WIDTH, WIDTH, RESPONSE_SIZE, last_gain=0.1)
        self.register_buffer("scales", torch.ones(2, inputs))
        self.register_buffer("outputs", torch.ones(2, RESPONSE_SIZE))

    @classmethod
    def restore(cls, state: dict[str, Tensor]) -> Response:
        response = cls(state["scales"].shape[1])
        response.load_state_dict(state)
        return response

    def forward(self, situation: Tensor) -> Tensor:
        (spread, mean), (out_spread, out_mean) = self.scales, self.outputs
        response: Tensor = self.body(((situation - mean) / spread).clamp(-8, 8)) * out_spread + out_mean
        return response

    @torch.no_grad()
    def respond(self, situation: Floats32) -> Floats32:
        response: Floats32 = self(torch.from_numpy(situation)).numpy()
        return response


def keep_to(run: Run, response: Response) -> None:
    """A run that borrows its point mass resumes, and is reused, only on the same one."""
    fingerprint = checkpoint.fingerprint(response.state_dict())
    if run.extras.setdefault("point_mass", fingerprint) != fingerprint:
        raise UserError(f"{run.folder} holds a run on another point mass: give the same --point-mass, or change --out")


class _Recorder:
    """Stands in for a plant's `fly`, and keeps what happened."""

    def __init__(self, bundle: Bundle, side: Side, log: list[tuple[Floats32, Floats32]]) -> None:
        self._plant, self._fly, self._log = side.plant, side.plant.fly, log
        self._situations = Situations(bundle.manifest.airframe, GAMES)

    def __call__(self, pilot: Pilot) -> None:
        state = self._plant.state
        situation, before = self._situations.of(pilot, state), state.copy()
        self._fly(pilot)
        flown = pilot.active & ~self._plant.broken
        self._log.append((situation[flown], responses(before, state, pilot.surfaces)[flown]))


def recorded(bundle: Bundle, match: Match, flying: Iterator[None], samples: int) -> tuple[Tensor, Tensor]:
    """Situations and responses from a match of `GAMES` duels, which each step of `flying` moves on by a decision."""
    log: list[tuple[Floats32, Floats32]] = []
    for side in match.sides:
        side.plant.fly = _Recorder(bundle, side, log)  # type: ignore[method-assign]
    for _ in range(max(1, samples // (2 * GAMES))):
        next(flying)
    situations, results = zip(*log, strict=True)
    return torch.from_numpy(np.concatenate(situations)), torch.from_numpy(np.concatenate(results))


def record(bundle: Bundle, samples: int, seed: int) -> tuple[Tensor, Tensor]:
    """Duels in still air between the rule pilots and a flyer that mixes pursuit, jitter and long-held choices."""
    env, rng = DuelEnv(bundle, GAMES, seed, windy=False), np.random.default_rng(seed)

    def flying() -> Iterator[None]:
        restlessness, pursuing = np.geomspace(0.02, 1.0, GAMES)[:, None], np.arange(GAMES) % 2 == 0
        actions = np.zeros((GAMES, 3), np.int64)
        while True:
            actions = np.where(
                rng.random(actions.shape) < restlessness, rng.integers(len(CHOICES), size=actions.shape), actions
            )
            towards = np.searchsorted((-0.4, -0.1, 0.1, 0.4), env.observation[:, BEARING])
            actions[:, 0] = np.where(pursuing & (rng.random(GAMES) < 0.8), towards, actions[:, 0])
            env.step(actions)
            yield

    return recorded(bundle, env.match, flying(), samples)


def fit_response(response: Response, bundle: Bundle, samples: int, seed: int) -> None:
    fit(response, *record(bundle, samples, seed))


def fit(response: Response, situations: Tensor, results: Tensor) -> None:
    response.scales, response.outputs = (torch.stack(torch.std_mean(data, 0)) for data in (situations, results))
    response.scales[0] += 1e-3
    weights = 1 / (response.outputs[0] + 1e-6)
    weights[:3] *= _PATH_WEIGHT
    updates = _EPOCHS * max(1, len(situations) // _BATCH)
    optimiser = torch.optim.Adam(response.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 4e-3, total_steps=updates, pct_start=0.1)
    for _ in range(updates):
        rows = torch.randint(len(situations), (_BATCH,))
        error = (response(situations[rows]) - results[rows]) * weights
        optimiser.zero_grad()
        nn.functional.huber_loss(error, torch.zeros_like(error)).backward()  # type: ignore[no-untyped-call]
        optimiser.step()
        schedule.step()
