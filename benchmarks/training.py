"""Training samples per CPU second, beside Stable-Baselines3's PPO on our Gymnasium environment.

All have 64 environments, 128×128 ReLU networks, and the same rollout, minibatch and epochs. Ours runs twice: with just
those networks, and as shipped, when it also trains SAG's. The first update of each is left out, as warm-up.
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from sitl.airframes import load_aircraft
from sitl.evaluation.statistics import mean_interval
from trainer.envs.gym import Control
from trainer.learn.loop import SHARDS, Run
from trainer.tasks import control
from trainer.tasks.recipe import Recipe

ROUNDS, UPDATES = 6, 3
TUNING, ENVIRONMENTS = control.TUNING, SHARDS * control.ENVIRONMENTS
BATCH = TUNING.steps * ENVIRONMENTS


def ours(seed, smoothing):
    learner, stages = control.plan(Recipe("control", load_aircraft("f16"), smoothing=smoothing), torch.device("cpu"))
    with tempfile.TemporaryDirectory() as folder, closing(Run(Path(folder), {"seed": seed})) as run:
        run.train(learner, stages, (2 * UPDATES + 0.5) * BATCH / stages[0].steps, None, 1)
    first, last = run.tally.curve[0], run.tally.curve[-1]
    return (last["steps"] - first["steps"]) / (last["cpu_s"] - first["cpu_s"])


def stable_baselines(seed):
    model = PPO(
        "MlpPolicy",
        make_vec_env(Control, ENVIRONMENTS, seed),
        n_steps=TUNING.steps,
        batch_size=TUNING.minibatch,
        n_epochs=TUNING.epochs,
        policy_kwargs={"net_arch": [128, 128], "activation_fn": torch.nn.ReLU, "log_std_init": -1.2},
        device="cpu",
    )
    model.learn(BATCH)
    began = time.process_time()
    model.learn(UPDATES * BATCH, reset_num_timesteps=False)
    return UPDATES * BATCH / (time.process_time() - began)


def main():
    torch.set_num_threads(1)
    rounds = [(ours(seed, "penalty"), ours(seed, "both"), stable_baselines(seed)) for seed in range(ROUNDS)]
    same, shipped, peer = np.transpose(rounds)
    print(f"Stable-Baselines3: {peer.mean():,.0f}")
    for name, rates in (("Skyherd, the same networks", same), ("Skyherd, with SAG's too", shipped)):
        low, high = mean_interval(rates / peer)
        print(f"{name}: {rates.mean():,.0f}; ratio {(rates / peer).mean():.2f} (95%: {low:.2f} to {high:.2f})")


if __name__ == "__main__":
    main()
