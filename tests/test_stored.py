"""What an earlier release stored still opens, and does what it did."""

from pathlib import Path

import torch

from onboard.observation.conflict import policy_features
from onboard.observation.maneuver import maneuver_features
from sitl.bundles import open_bundle
from trainer.envs.duel import HINTS
from trainer.learn import checkpoint
from trainer.learn.inheritance import inherit
from trainer.learn.networks import Critic, RecurrentActor
from trainer.learn.ppo import Learner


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


def test_an_actor_that_inherits_a_stored_policy_acts_as_it_does(f16):
    bundle, actor = open_bundle(Path("game-1")), RecurrentActor(policy_features(f16.airframe))
    inherit(actor, bundle)
    vectors = {name: torch.tensor(rows) for name, rows in bundle.manifest.maneuver.self_test.items()}
    logits, _ = actor(torch.cat([vectors["observation"], torch.ones(2, 11)], 1), vectors["memory"])
    torch.testing.assert_close(logits, vectors["logits"], rtol=0, atol=1e-4)
