import numpy as np
import pytest

from onboard.core import layout as L
from onboard.inference.bundle import load_bundle
from sitl.bundles import open_bundle
from trainer.envs.shadow import ShadowEnv
from trainer.tasks import shadow
from trainer.tasks.law import rms_error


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
