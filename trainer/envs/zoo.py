"""The team game as a PettingZoo parallel environment."""

from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from onboard.allocation.allocators import make_allocator
from onboard.observation.conflict import URGENCY
from onboard.observation.features import Scaling
from onboard.observation.maneuver import maneuver_features
from sitl.bundles import open_bundle
from sitl.evaluation.games import GAME_S
from sitl.game.match import Match, Team, make_side
from sitl.game.rules import Fate
from sitl.game.starts import head_on
from trainer.envs import rewards
from trainer.envs.duel import Chosen
from trainer.envs.spaces import bounded, box, choice_space

ByAgent = dict[str, Any]


class Game(ParallelEnv):  # type: ignore[misc]
    """Every aircraft of both teams is an agent that makes the three heads' choices at 5 Hz, on JSBSim.

    Each sees the track that its team's allocator gives it, and is rewarded as in the duel.
    """

    metadata: ClassVar = {"name": "skyherd_game_v0", "render_modes": []}
    render_mode = None

    def __init__(
        self, size: int = 1, allocator: str = "default", bundle: Path | None = None, duration_s: float = GAME_S
    ) -> None:
        frozen = open_bundle(bundle)
        self._manifest, self._size, self._duration_s = frozen.manifest, size, duration_s
        self._team = Team(frozen, size, make_allocator(allocator, frozen.manifest.airframe))
        features = maneuver_features(frozen.manifest.airframe)
        self._scaling, self._space, self._rng = Scaling(features), box(features), np.random.default_rng()
        self.possible_agents = [f"{team}_{index}" for team in ("blue", "red") for index in range(size)]
        self.agents: list[str] = []
        self._rows = {agent: row for row, agent in enumerate(self.possible_agents)}
        self._action_spaces = {agent: choice_space() for agent in self.possible_agents}

    def observation_space(self, agent: str) -> spaces.Box:
        return self._space

    def action_space(self, agent: str) -> spaces.MultiDiscrete:
        return self._action_spaces[agent]

    def reset(self, seed: int | None = None, options: ByAgent | None = None) -> tuple[ByAgent, ByAgent]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        size, airframe = self._size, self._manifest.airframe
        self._layers = [Chosen(airframe, size), Chosen(airframe, size)]
        ours, theirs = (make_side(self._team, size, 1, 0, layer) for layer in self._layers)
        self._match = Match(self._manifest, ours, theirs)
        self._match.reset(np.arange(1), head_on(airframe, size, size, self._rng)[None])
        for side in self._match.sides:  # until the first allocation, each faces the one opposite
            side.pilot.assignment[0, :size] = size + np.arange(size)
        self._match.sense()
        self.agents = self.possible_agents[:]
        return self._by_agent(bounded(self._scaling(self._observations()))), {agent: {} for agent in self.agents}

    def step(self, actions: ByAgent) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        match = self._match
        for agent in self.agents:
            team, row = divmod(self._rows[agent], self._size)
            self._layers[team].choices[row] = actions[agent]
        match.advance()
        match.sense()
        observations, fate, over = self._observations(), match.referee.fate[0], bool(match.referee.over()[0])
        reward = np.zeros(len(fate), np.float32)
        rewards.add_shaping(observations, np.concatenate([side.pilot.monitor.mode for side in match.sides]), reward)
        ended = (fate != Fate.FLYING) | over
        reward[ended] = [rewards.FINAL[Fate(each)] for each in fate[ended]]
        if over and not match.referee.outcome()[0]:  # the survivors' side lost separation, and so has not won
            reward[fate == Fate.FLYING] = 0.0
        late = ~ended & (match.decisions >= self._duration_s * self._manifest.rates.maneuver_hz)
        parts = (bounded(self._scaling(observations)), reward.tolist(), ended.tolist(), late.tolist())
        seen, gained, terminated, truncated = map(self._by_agent, parts)
        infos = {agent: {"fate": Fate(fate[self._rows[agent]]).name.lower()} for agent in self.agents}
        self.agents = [agent for agent in self.agents if not (terminated[agent] or truncated[agent])]
        return seen, gained, terminated, truncated, infos

    def _observations(self) -> Any:
        return np.concatenate([layer.observation[:, :URGENCY] for layer in self._layers])

    def _by_agent(self, rows: Any) -> ByAgent:
        return {agent: rows[self._rows[agent]] for agent in self.agents}
