import numpy as np
import pytest
import torch

from onboard.core import layout as L
from onboard.inference.bundle import load_bundle
from onboard.observation.shadow import LATERAL
from sitl.bundles import aircraft_of, open_bundle
from trainer.envs.shadow import ShadowEnv
from trainer.learn import checkpoint
from trainer.learn.networks import Critic, GaussianActor
from trainer.learn.ppo import Learner
from trainer.shadow.adjoint import Adjoint
from trainer.shadow.costs import station_cost
from trainer.shadow.learner import PathLearner
from trainer.tasks import shadow
from trainer.tasks.law import rms_error
from trainer.tasks.recipe import Recipe


@pytest.fixture(scope="module")
def bundle():
    return open_bundle(None, "shadow")


def test_a_seed_repeats_and_straying_costs_reward(bundle):
    env = ShadowEnv(bundle, bundle.manifest, 4, 0)

    def earned(turn):
        env.restart(3)
        rewards = []
        for _ in range(100):
            env.step(np.tile([turn, 0.0, 0.0], (4, 1)))
            rewards.append(env.reward.sum())
        return rewards

    assert earned(0.0) == pytest.approx(earned(0.0), abs=1e-4)
    assert sum(earned(1.0)) < 1.5 * sum(earned(0.0)) < 0


def test_losing_the_separation_ends_an_episode_in_failure(bundle):
    env, none = ShadowEnv(bundle, bundle.manifest, 2, 0), np.zeros((2, 3))
    env.world.paths[0, 1, : L.V_NORTH] = env.world.plant.state[0, : L.V_NORTH]
    env.step(none)
    assert env.terminated.tolist() == [True, False] and env.reward[0] < -100 < env.reward[1]
    env.step(none)
    assert not env.terminated.any() and env.world.ages[0] == 0


def test_the_point_mass_keeps_station_about_as_jsbsim_does(bundle):
    point_mass, jsbsim = (rms_error(ShadowEnv(bundle, bundle.manifest, 8, 2, simple, 0.0)) for simple in (True, False))
    assert point_mass == pytest.approx(jsbsim, rel=0.35) and jsbsim < 15


def test_a_short_run_becomes_a_shadow_bundle_with_a_follower_of_its_own(bundle, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(shadow, "_TUNING_TRIALS", 400)
    monkeypatch.setattr(shadow, "_TUNING_SKIES", 4)
    cli("train", "shadow", "--steps", 50_000, "--processes", 1, "--out", tmp_path / "run")
    assert cli("export", tmp_path / "run", "--out", tmp_path / "bundle")["max_abs_error"] < 1e-4
    manifest = load_bundle(tmp_path / "bundle").manifest
    assert manifest.task == "shadow" and manifest.control == bundle.manifest.control
    assert (
        manifest.shadow.response == bundle.manifest.shadow.response
        and manifest.shadow.law != bundle.manifest.shadow.law
    )
    assert manifest.tracking.max_age_s == shadow.TRACKING.max_age_s


def test_a_large_airframe_is_refused(cli, tmp_path):
    assert "small airframe" in cli("train", "shadow", "--bundle", "game", "--out", tmp_path, refused=True)


def test_slopes_agree_with_flying_again(bundle):
    """A policy that feeds the error back, with one of its actions nudged, against the whole environment."""
    env, steps, nudged, discount = ShadowEnv(bundle, bundle.manifest, 12, 0, True, 0.0), 50, 10, 0.98
    gains = np.zeros((3, env.observation.shape[1]), np.float32)
    gains[0, 3], gains[1, 4], gains[2, 2] = -0.005, -0.05, -0.01

    def flown(nudge):
        env.restart(1)
        env._ends[:], env.world._noise[:] = 600, 0.0
        log = []
        for step in range(steps + 1):
            actions, tape = env.observation @ gains.T + (step == nudged) * nudge, env.hints.copy()
            env.step(actions)
            log.append((tape, actions, env.reward.copy()))
        tapes, actions, rewards = map(np.array, zip(*log, strict=True))
        return tapes, actions[:-1], -(discount ** np.arange(steps - nudged)) @ rewards[nudged:-1]

    tapes, actions, _ = flown(np.zeros(3, np.float32))
    adjoint, ended = Adjoint(bundle.manifest, aircraft_of(bundle)), np.zeros(tapes.shape[:2], np.bool_)
    slopes = adjoint(tapes, ended, actions, np.tile(gains, (steps, env.size, 1, 1)), discount)[nudged]
    for axis, nudge in enumerate(0.15 * np.eye(3, dtype=np.float32)):
        measured = (flown(nudge)[2] - flown(-nudge)[2]) / 0.3
        assert np.linalg.norm(slopes[:, axis] - measured) < 0.25 * np.linalg.norm(measured)


def test_nearness_to_a_loss_of_separation_outweighs_any_station_error_in_reach(bundle):
    airframe = bundle.manifest.airframe.record()
    costs = [station_cost(0.0, spare_m, 0.0, airframe) for spare_m in (30.0, 20.0, 10.0, 0.0)]
    assert costs[0] == 0 and (np.diff(costs) > 0).all() and costs[-1] > station_cost(150.0, 30.0, 1.0, airframe)


def test_a_checkpoint_from_ppo_acts_as_it_did_and_trains_on(bundle, tmp_path):
    recipe, cpu = Recipe("shadow", aircraft_of(bundle)), torch.device("cpu")
    old = Learner(GaussianActor(recipe.features()[:34], (), LATERAL, (-1, 1, 1)), Critic(48), None, cpu)
    new, seen = PathLearner(recipe.actor(), None, cpu), torch.randn(8, 48)
    (old.actor(seen[:, :34]).sum() + old.critic(seen).sum()).backward()
    old.optimiser.step()
    stored = {"identity": {"task": "shadow"}, "learner": old.state_dict(), "optimiser": old.optimiser.state_dict()}
    torch.save({"format": 2} | stored, tmp_path / checkpoint.FILE)

    contents = checkpoint.load(tmp_path)
    new.load_state_dict(contents["learner"])
    new.optimiser.load_state_dict(contents["optimiser"])
    torch.testing.assert_close(before := new.actor(seen), old.actor(seen[:, :34]))
    before.sum().backward()
    new.optimiser.step()
    assert new.actor(seen).sum() < before.sum()
