"""A training run: collect, learn, log and save, until its steps or its minutes are spent."""

import copy
import fcntl
import math
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from rich.console import Console
from rich.progress import Progress
from torch.utils.tensorboard import SummaryWriter

from onboard.core.errors import UserError
from trainer.envs.base import Env
from trainer.files import remove_partials
from trainer.learn import checkpoint
from trainer.learn.ppo import OnPolicy, Tuning
from trainer.learn.rollout import Collector, RemoteCollector, Request, Rollout

SHARDS = 2  # fixed, so that a seed gives the same run on any number of processes
_SAVE_EVERY_S = 20.0
_LOG_POINTS = 100
_LONGEST_UPDATE_S = 20.0


@dataclass(frozen=True)
class Stage:
    name: str
    make_env: Callable[[int], Env]  # from a seed; it must pickle
    tuning: Tuning
    steps: int  # under the default budget
    time_share: float = 1.0  # of a budget in minutes


def steps_scale(steps: int | None, stages: list[Stage]) -> float:
    """What every stage's usual steps are multiplied by, to make `steps` in all."""
    return steps / sum(stage.steps for stage in stages) if steps else 1.0


def _rollout_steps(tuning: Tuning, rows: int, steps: float, seconds: float | None) -> int:
    """The recipe's own, unless a single rollout of that length could overspend the stage's whole budget."""
    affordable = tuning.steps * seconds / _LONGEST_UPDATE_S if seconds else steps / rows
    unit = math.lcm(tuning.window, tuning.least_steps)
    return min(tuning.steps, unit * math.ceil(affordable / unit))


@dataclass
class Tally:
    stage: int = 0
    progress: float = 0.0  # of this stage
    steps: int = 0
    cpu_s: float = 0.0
    simulation_s: float = 0.0
    inference_s: float = 0.0
    learning_s: float = 0.0
    curve: list[dict[str, float]] = field(default_factory=list)


class Run:
    """A folder with a checkpoint and TensorBoard events. Opening one that has a checkpoint resumes it."""

    def __init__(self, folder: Path, identity: dict[str, Any]) -> None:
        """`identity` is what was asked for, as plain data. A run resumes only under the same."""
        self.folder, self.identity, self._clock = folder, identity, time.process_time()
        with ExitStack() as held:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                fcntl.flock(held.enter_context((folder / "lock").open("w")), fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise UserError(f"{folder} is being trained by another process") from None
            except OSError as error:
                raise UserError(f"cannot write to {folder}: {error.strerror}") from None
            remove_partials(folder / checkpoint.FILE)
            self.saved = checkpoint.load(folder) if (folder / checkpoint.FILE).exists() else {}
            for key, value in identity.items():
                if self.saved and (stored := self.saved["identity"].get(key)) != value:
                    which = f"{key}, {stored}" if isinstance(stored, int | float) else key
                    raise UserError(f"{folder} holds a run with another {which}: ask for the same, or change --out")
            self._held = held.pop_all()
        self.tally = Tally(**self.saved.get("tally", {}))
        self.extras: dict[str, Any] = self.saved.get("extras", {})  # a task's own things, saved with the learner

    def close(self) -> None:
        self._held.close()

    def train(
        self, learner: OnPolicy, stages: list[Stage], scale: float, minutes: float | None, processes: int
    ) -> None:
        """Spend `minutes` of CPU time if given, and otherwise `scale` times each stage's steps."""
        if self.saved:
            learner.load_state_dict(self.saved["learner"])
            learner.optimiser.load_state_dict(self.saved["optimiser"])
        console = Console(stderr=True)
        with (
            closing(SummaryWriter(str(self.folder), purge_step=self.tally.steps)) as board,
            Progress(console=console, disable=not console.is_terminal) as bar,
            _deferred_interrupt() as interrupted,
        ):
            tally, saved_at = self.tally, time.monotonic()
            while tally.stage < len(stages):
                stage = stages[tally.stage]
                task = bar.add_task(stage.name, total=1.0)
                budget = (stage.steps * scale, minutes and minutes * 60 * stage.time_share)
                with closing(self._updates(learner, stage, *budget, processes, board)) as updates:  # type: ignore[type-var]
                    for _ in updates:
                        bar.update(task, completed=tally.progress)
                        if interrupted or time.monotonic() - saved_at > _SAVE_EVERY_S:
                            self._save(learner)
                            saved_at = time.monotonic()
                        if interrupted:
                            raise KeyboardInterrupt
                tally.stage, tally.progress = tally.stage + 1, 0.0
                self._save(learner)

    def _updates(
        self, learner: OnPolicy, stage: Stage, steps: float, seconds: float | None, processes: int, board: SummaryWriter
    ) -> Iterator[None]:
        tally, tuning = self.tally, stage.tuning
        seeds = np.random.SeedSequence([self.identity["seed"], tally.steps]).generate_state(SHARDS + 1).tolist()
        generator = torch.Generator().manual_seed(seeds.pop())
        pending: defaultdict[str, list[float]] = defaultdict(list)
        with ExitStack() as stack:
            kinds = [RemoteCollector if 0 < shard < processes else Collector for shard in range(SHARDS)]
            collectors = [
                stack.enter_context(closing(kind(stage.make_env, copy.deepcopy(learner.actor).cpu(), seed)))
                for kind, seed in zip(kinds, seeds, strict=True)
            ]
            assert isinstance(collectors[0], Collector)
            length = _rollout_steps(tuning, SHARDS * collectors[0].env.size, steps, seconds)
            self._spend(0.0)
            while tally.progress < 1.0:
                learner.explore(tuning, tally.progress)
                weights = {name: value.cpu().numpy() for name, value in learner.actor.state_dict().items()}
                for collector in collectors:
                    collector.start(Request(weights, tally.progress, length, tuning.window))
                harvests = [collector.finish() for collector in collectors]
                rollout, began = Rollout.join([harvest.rollout for harvest in harvests]), time.process_time()
                for name, value in learner.update(rollout, tuning, tally.progress, generator).items():
                    pending[name].append(value)
                tally.learning_s += time.process_time() - began
                for harvest in harvests:
                    tally.simulation_s += harvest.simulation_s
                    tally.inference_s += harvest.inference_s
                    for name, values in harvest.records.items():
                        pending[name] += values
                tally.steps += rollout.reward.size
                spent_s, before = self._spend(sum(harvest.remote_cpu_s for harvest in harvests)), tally.progress
                tally.progress += spent_s / seconds if seconds else rollout.reward.size / steps
                if int(tally.progress * _LOG_POINTS) > int(before * _LOG_POINTS):
                    self._log(pending, board)
                yield

    def _spend(self, elsewhere_s: float) -> float:
        before, self._clock = self._clock, time.process_time()
        self.tally.cpu_s += (spent_s := self._clock - before + elsewhere_s)
        return spent_s

    def _log(self, pending: defaultdict[str, list[float]], board: SummaryWriter) -> None:
        point = {name: float(np.mean(values)) for name, values in pending.items() if values}
        point |= {"cpu_s": self.tally.cpu_s, "stage": self.tally.stage}
        for name, value in point.items():
            board.add_scalar(name, value, self.tally.steps)
        self.tally.curve.append({"steps": self.tally.steps} | point)
        pending.clear()

    def _save(self, learner: OnPolicy) -> None:
        state = {"learner": learner.state_dict(), "optimiser": learner.optimiser.state_dict(), "extras": self.extras}
        checkpoint.save(self.folder, {"identity": self.identity, "tally": vars(self.tally)} | state)


@contextmanager
def _deferred_interrupt() -> Iterator[list[int]]:
    """Ctrl-C waits for the end of an update, so that what is saved is whole."""
    received: list[int] = []
    before = signal.signal(signal.SIGINT, lambda number, frame: received.append(number))
    try:
        yield received
    finally:
        signal.signal(signal.SIGINT, before)
