import pytest
import torch

from trainer.learn import checkpoint

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


def actor(run):
    return torch.cat([value.flatten() for value in checkpoint.actor_weights(checkpoint.load(run)).values()])


@gpu
@pytest.mark.parametrize("task", [("control",), ("pursuit",), ("maneuver", "--refine")], ids=" ".join)
def test_a_gpu_learns_what_the_cpu_does(cli, tmp_path, monkeypatch, task):
    """From one seed both meet the same rollouts at first, so they differ only by rounding."""
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict, raising=False)  # no bfloat16
    runs = {"cpu": ("cpu", 0), "gpu": ("cuda", 0), "other": ("cuda", 1)}
    for name, (device, seed) in runs.items():
        cli(
            "train",
            *task,
            "--steps",
            1000,
            "--processes",
            1,
            "--device",
            device,
            "--seed",
            seed,
            "--out",
            tmp_path / name,
        )
    ours, theirs, other = (actor(tmp_path / name) for name in runs)
    assert (ours - theirs).norm() < 0.2 * (ours - other).norm()
    assert cli("export", tmp_path / "gpu", "--out", tmp_path / "bundle")


def test_cuda_without_a_gpu_is_refused(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert "needs a GPU" in cli("train", "control", "--device", "cuda", "--out", tmp_path, refused=True)
