"""Flying an actor in an environment, here or in another process."""

import multiprocessing
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, fields
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from trainer.envs.base import Env
from trainer.learn.networks import Actor

Array = NDArray[Any]


@dataclass
class Rollout:
    """Arrays of (time, row). The first three run one step further than the rest."""

    inputs: Array  # normalised observations
    hints: Array
    ended: Array  # the observation is an episode's last, so the action taken on it counts for nothing
    fresh: Array
    memory: Array  # only at the start of each window
    outputs: Array
    actions: Array
    reward: Array
    cost: Array
    terminated: Array
    probe: Array

    @classmethod
    def join(cls, parts: list[Rollout]) -> Rollout:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts], 1) for field in fields(cls)))


@dataclass
class Harvest:
    rollout: Rollout
    records: dict[str, list[float]]
    simulation_s: float
    inference_s: float
    remote_cpu_s: float = 0.0


@dataclass(frozen=True)
class Request:
    weights: dict[str, Array]
    progress: float
    steps: int
    window: int


def _stacked(steps: tuple[Any, ...]) -> Array:
    """A step's tensors already have an axis of time, and its arrays do not."""
    return torch.cat(steps).numpy() if isinstance(steps[0], torch.Tensor) else np.array(steps)


class Collector:
    def __init__(self, make_env: Callable[[int], Env], actor: Actor, seed: int) -> None:
        self.env, self.actor = make_env(seed), actor
        self._generator = torch.Generator().manual_seed(seed)
        self._memory = torch.zeros(self.env.size, actor.memory_size)
        self._request: Request

    def start(self, request: Request) -> None:
        self._request = request

    @torch.inference_mode()
    def finish(self) -> Harvest:
        env, actor, request = self.env, self.actor, self._request
        began, simulation_s = time.process_time(), 0.0
        actor.load_state_dict({name: torch.from_numpy(array) for name, array in request.weights.items()})
        env.advance(request.progress, actor)
        draws = actor.draws((request.steps, env.size), self._generator)
        draws[:, torch.from_numpy(env.probe)] = 0.0
        observation, fresh = torch.from_numpy(env.observation[None]), torch.from_numpy(env.fresh[None])
        seen, taken, memories = [], [], []
        # JSBSim flushes the processor's cache at every step, so each PyTorch call here is dear.
        for step, draw in enumerate([*draws.tensor_split(request.steps), None]):
            inputs = actor.normalise.forward(observation)
            seen.append((inputs, env.hints.copy(), env.terminated | env.truncated | env.boundary))
            if draw is None:
                break
            if step % request.window == 0:
                memories.append(self._memory)
            outputs, self._memory = actor.unroll(inputs, self._memory, fresh)
            actions = actor.sample(outputs, draw).numpy()[0]
            was_fresh, before = env.fresh.copy(), time.process_time()
            env.step(actions)
            simulation_s += time.process_time() - before
            taken.append((was_fresh, outputs, actions, env.reward.copy(), env.cost.copy(), env.terminated.copy()))
        inputs_, hints, ended = map(_stacked, zip(*seen, strict=True))
        freshes, *results = map(_stacked, zip(*taken, strict=True))
        memory, probe = torch.stack(memories).numpy(), np.tile(env.probe, (request.steps, 1))
        rollout = Rollout(inputs_, hints, ended, freshes, memory, *results, probe=probe)  # type: ignore[misc]
        records = dict(env.records)
        env.records.clear()
        return Harvest(rollout, records, simulation_s, time.process_time() - began - simulation_s)

    def close(self) -> None:
        """Nothing outlives a local collector."""


class RemoteCollector:
    """A `Collector` in a process of its own. It gives the same rollouts."""

    def __init__(self, make_env: Callable[[int], Env], actor: Actor, seed: int) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, make_env, actor, seed), daemon=True)
        # At Ctrl-C the learner saves, and then ends this process. So it starts, and stays, with that signal blocked.
        resource_tracker.ensure_running()  # or `start` would, and would unblock it
        blocked = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            self._process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
        theirs.close()

    def start(self, request: Request) -> None:
        self._pipe.send(request)

    def finish(self) -> Harvest:
        harvest: Harvest = self._pipe.recv()
        return harvest

    def close(self) -> None:
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection, make_env: Callable[[int], Env], actor: Actor, seed: int) -> None:
    torch.set_num_threads(1)
    collector, reported_s = Collector(make_env, actor, seed), 0.0
    try:
        while True:
            collector.start(pipe.recv())
            harvest = collector.finish()
            harvest.remote_cpu_s = time.process_time() - reported_s
            reported_s += harvest.remote_cpu_s
            pipe.send(harvest)
    except EOFError, ConnectionError:  # the learner was killed
        return
