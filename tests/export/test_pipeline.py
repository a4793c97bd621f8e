"""A tiny policy goes all the way: trained, exported, and flown over MAVLink."""

import numpy as np
import torch
from msgspec.structs import replace

from export.graphs import compare, to_onnx
from onboard.inference.bundle import load_bundle
from onboard.observation.maneuver import maneuver_features
from trainer.learn import checkpoint
from trainer.learn.networks import RecurrentActor
from trainer.tasks import train


def test_train_export_and_fly(cli, tmp_path):
    run, out = tmp_path / "run", tmp_path / "bundle"
    trained = cli("train", "all", "--steps", 10_000, "--mask", "ahead*", "--processes", 1, "--out", run)
    assert trained["steps"] >= 20_000 and trained["cpu_s"] > trained["simulation_s"] > 0
    assert cli("export", run, "--out", out)["max_abs_error"] <= 1e-4

    bundle = load_bundle(out)
    assert bundle.manifest.maneuver.training.command == "skyherd train all --steps=10000 --seed=0 '--mask=ahead*'"
    assert not any(b"site-packages" in file.read_bytes() for file in out.iterdir())
    binding = bundle.maneuver.bind(3)
    binding.buffers["observation"][1, 42] = binding.buffers["observation"][2, 12] = 1
    binding.run()
    plain, masked_changed, seen_changed = binding.buffers["logits"]
    assert (plain == masked_changed).all() and (plain != seen_changed).any()

    flight = cli("fly", "1v1", "--bundle", out, "--duration", 3, "--out", tmp_path / "flight")
    assert flight["vehicles"] == 2 and flight["sim_s"] == 3
    assert cli("replay", tmp_path / "flight")["mismatches"] == 0

    assert "add --force" in cli("export", run, "--out", out, refused=True)
    assert "is not a bundle" in cli("export", run, "--out", tmp_path / "flight", "--force", refused=True)
    assert "only a controller" in cli("evaluate", "duel", "--bundle", run / "control" / "bundle", refused=True)


def test_a_run_with_the_whole_budget_ends_by_refining_its_policy(cli, tmp_path, monkeypatch):
    usual = train.train
    monkeypatch.setattr(train, "train", lambda recipe, *more: usual(replace(recipe, steps=1), *more))
    trained = cli("train", "all", "--processes", 1, "--out", tmp_path)
    cli("export", tmp_path, "--out", tmp_path / "again")
    before, after, again = (load_bundle(tmp_path / each).manifest for each in ("maneuver/bundle", "bundle", "again"))
    assert checkpoint.load(tmp_path / "refined")["identity"]["refines"] == before.maneuver.sha256
    assert before.maneuver.sha256 != after.maneuver.sha256 == again.maneuver.sha256
    assert trained["steps"] == sum(layer.training.steps for layer in (after.control, before.maneuver, after.maneuver))


def test_the_comparison_sees_an_error_that_only_the_memory_carries(f16):
    torch.manual_seed(0)
    actor = RecurrentActor(maneuver_features(f16.airframe))
    model = to_onnx(actor)
    assert compare(actor, model)[0] < 1e-5
    actor.gru.weight_hh.data *= 1.01
    error, vectors = compare(actor, model)
    assert error > 1e-3 and np.abs(vectors["memory"]).max() > 0.1
