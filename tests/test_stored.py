"""What an earlier release stored still opens, and does what it did."""

import csv
import lzma
import shutil
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
import pytest
import torch

from onboard.core import settings
from onboard.inference.bundle import load_bundle
from onboard.log.bundles import flown_bundle
from onboard.log.reader import find_logs, read_tlog
from onboard.log.replay import replay
from onboard.observation.conflict import policy_features
from onboard.observation.maneuver import maneuver_features
from onboard.runtime.options import load_options
from sitl.airframes import load_aircraft
from sitl.bundles import SHIPPED, aircraft_of, open_bundle
from sitl.scenarios import load_scenario
from trainer.envs.duel import HINTS
from trainer.learn import checkpoint
from trainer.learn.inheritance import inherit
from trainer.learn.loop import Run
from trainer.learn.networks import Critic, RecurrentActor
from trainer.learn.ppo import Learner
from trainer.tasks.recipe import Recipe

STORED = Path(__file__).parent / "stored"
SCENARIOS = {"0.1.0": "game.toml", "0.2.0": "shadow.toml"}


def holds(now, then):
    """Whether `now` has everything that `then` had. It may have more."""
    if isinstance(then, dict):
        return all(holds(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(holds, now, then, strict=True))
    return now == then


def stored_run(release, folder):
    (folder / checkpoint.FILE).write_bytes(lzma.decompress((STORED / release / "run/checkpoint.pt.xz").read_bytes()))
    return folder


@pytest.mark.parametrize("release", SCENARIOS)
def test_a_scenario_means_what_its_release_took_it_to_mean(release):
    then = settings.read(STORED / release / "flight/flight.json")["scenario"]
    now = load_scenario(str(STORED / release / SCENARIOS[release]))
    assert holds(msgspec.to_builtins(now), then | {"fence": str(STORED / release / "field.plan")})


def test_settings_and_an_airframe_open():
    options = load_options(STORED / "0.2.0/settings.toml")
    assert (str(options.url()), options.shadow.standoff_m, options.bundle) == (
        "serial:/dev/ttyAMA0,57600",
        100,
        "shadow",
    )
    assert load_aircraft(str(STORED / "0.1.0/f16.toml")) == aircraft_of(open_bundle(Path("game-1")))


def test_bundles_pass_their_self_tests_and_lose_nothing(tmp_path):
    first = shutil.copytree(SHIPPED["game-1"], tmp_path / "first")
    shutil.copy(STORED / "0.1.0/bundle/manifest.json", first)
    for folder in (first, *STORED.glob("0.2.0/flight/bundles/*")):
        assert holds(msgspec.to_builtins(load_bundle(folder).manifest), settings.read(folder / "manifest.json"))


@pytest.mark.parametrize(
    ("release", "ticks", "states", "events", "names"),
    [
        ("0.1.0", 48, ["ENGAGED", "RELEASED"], [], {"Vehicle 1", "Track 2", "Track 3"}),
        ("0.2.0", 120, ["ENGAGED"], ["track", "approved"], {"Vehicle 1", "quad"}),
    ],
)
def test_a_flight_opens_whole_and_gives_a_replay_and_a_report(cli, tmp_path, release, ticks, states, events, names):
    (log,) = find_logs(folder := STORED / release / "flight")
    assert log.finished() and log.table("/tick")["index"].tolist() == list(range(ticks))
    assert np.isfinite(log.table("/decision")["observation"]).all() and log.table("/decision")["followed"][-1]
    assert list(dict.fromkeys(each.state for each in log.statuses() if each.state != "WAITING")) == states
    assert [each.event for each in log.entries()] == events
    tlog = log.path.with_suffix(".tlog")
    assert sum(8 + len(frame) for frame in read_tlog(tlog)) == tlog.stat().st_size
    # Mismatches are not counted here: another processor may round differently.
    assert replay(log, flown_bundle(log, SHIPPED.values())).ticks == ticks
    assert cli("explain", folder)["assignments"]
    with open(cli("report", folder, "--out", tmp_path)["csv"], encoding="utf-8-sig") as file:
        assert {row["aircraft"] for row in csv.DictReader(file)} == names


def test_a_study_keeps_games_that_all_began_at_one_end_and_does_not_count_them(cli, tmp_path):
    (job,) = shutil.copytree(STORED / "0.4.0/jobs", tmp_path / "jobs").iterdir()
    then = job.read_bytes()
    cli("study", "sizes", "--quick", "--only", "default", "--processes", 1, "--out", tmp_path)
    (flown,) = set(job.parent.iterdir()) - {job}
    assert job.read_bytes() == then
    assert [part for part in settings.read(flown)["job"] if part != "from either end"] == settings.read(job)["job"]


def test_the_command_that_trained_a_controller_resumes_it(cli, tmp_path):
    assert cli("train", "control", "--steps", 1000, "--out", stored_run("0.2.0", tmp_path))["steps"] == 16_384


def test_a_manoeuvre_run_of_format_1_fits_todays_learner(tmp_path):
    under = open_bundle(Path("game-1"))
    recipe = Recipe("maneuver", aircraft_of(under), steps=1000, controller=under.manifest.control.sha256)
    with closing(Run(stored_run("0.1.0", tmp_path), msgspec.to_builtins(recipe))) as run:
        learner, _ = recipe.definition().plan(recipe, torch.device("cpu"), under, run)
    learner.load_state_dict(run.saved["learner"])
    learner.optimiser.load_state_dict(run.saved["optimiser"])
    first = learner.actor.body[0].weight
    assert run.tally.steps == 147_456 and first[:, :43].all() and not first[:, 43:].any()
    assert all(state["exp_avg"].shape == weights.shape for weights, state in learner.optimiser.state.items())


def test_a_bundle_without_the_conflict_inputs_still_wins(cli):
    result = cli("evaluate", "duel", "--episodes", 4, "--bundle", "game-1", "--processes", 1)
    assert result["win"] >= 0.75 and result["crash"] == 0


def test_a_checkpoint_of_format_1_acts_as_it_did_and_trains_on(f16, tmp_path):
    def learner(features):
        return Learner(RecurrentActor(features), Critic(len(features) + HINTS, 192), None, torch.device("cpu"))

    def outputs(learner, observation):
        return learner.actor(observation, memory)[0], learner.critic(torch.cat([observation, hints], -1))

    def step(learner, observation):
        sum(output.square().sum() for output in outputs(learner, observation)).backward()
        learner.optimiser.step()

    torch.manual_seed(0)
    old, new = learner(maneuver_features(f16.airframe)), learner(policy_features(f16.airframe))
    seen, hints, memory = torch.randn(8, 54), torch.randn(8, HINTS), torch.randn(8, 128)
    step(old, seen[:, :43])
    stored = {"identity": {"task": "maneuver"}, "learner": old.state_dict(), "optimiser": old.optimiser.state_dict()}
    torch.save({"format": 1} | stored, tmp_path / checkpoint.FILE)

    contents, gain = checkpoint.load(tmp_path), new.actor.normalise.gain.clone()
    new.load_state_dict(contents["learner"])
    new.optimiser.load_state_dict(contents["optimiser"])
    torch.testing.assert_close(outputs(new, seen), outputs(old, seen[:, :43]))
    torch.testing.assert_close(new.actor.normalise.gain, gain)
    step(new, seen)
    assert new.actor.body[0].weight[:, 43:].any()


def test_a_pursuit_run_of_format_2_keeps_its_five_modes(cli, tmp_path):
    command, earlier = ("train", "pursuit", "--steps", 500, "--processes", 1), ("--modes", 5, "--nose-weight", 0.5)
    steps = cli(*command, *earlier, "--out", tmp_path)["steps"]
    stored = checkpoint.load(tmp_path) | {"format": 2}
    stored["identity"] |= {"modes": None, "nose_weight": None}
    torch.save(stored, tmp_path / checkpoint.FILE)
    assert "another modes, 5" in cli(*command, "--out", tmp_path, refused=True)
    assert cli(*command, *earlier, "--out", tmp_path)["steps"] == steps
    cli("export", tmp_path, "--out", tmp_path / "bundle")
    assert load_bundle(tmp_path / "bundle").maneuver.outputs["logits"] == 5


def test_an_actor_that_inherits_a_stored_policy_acts_as_it_does(f16):
    bundle, actor = open_bundle(Path("game-1")), RecurrentActor(policy_features(f16.airframe))
    inherit(actor, bundle)
    vectors = {name: torch.tensor(rows) for name, rows in bundle.manifest.maneuver.self_test.items()}
    logits, _ = actor(torch.cat([vectors["observation"], torch.ones(2, 11)], 1), vectors["memory"])
    torch.testing.assert_close(logits, vectors["logits"], rtol=0, atol=1e-4)
