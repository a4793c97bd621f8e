import pytest
import torch

from tests.trainer.other_device import DEVICE, OtherDevice
from trainer.learn import checkpoint
from trainer.tasks import train

gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
every_task = pytest.mark.parametrize(
    "task", [("control",), ("pursuit",), ("shadow",), ("maneuver", "--refine")], ids=" ".join
)


def actor(run):
    return torch.cat([value.flatten() for value in checkpoint.actor_weights(checkpoint.load(run)).values()])


@every_task
@pytest.mark.filterwarnings("ignore:.*non-meta parameter")
def test_a_learner_on_a_second_device_mixes_no_tensors_and_learns_the_same(cli, tmp_path, monkeypatch, task):
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)  # no bfloat16
    command, usual = ("train", *task, "--steps", 1000, "--processes", 1, "--out"), train.train
    cli(*command, tmp_path / "cpu")
    monkeypatch.setattr(train, "train", lambda *given: usual(*given[:4], DEVICE.type, 1))
    with OtherDevice(monkeypatch):
        cli(*command, tmp_path / "other")
    assert torch.allclose(actor(tmp_path / "cpu"), actor(tmp_path / "other"), atol=1e-4)


@gpu
@every_task
def test_a_gpu_learns_what_the_cpu_does(cli, tmp_path, monkeypatch, task):
    """From one seed both meet the same rollouts at first, so they differ only by rounding."""
    monkeypatch.setattr(torch.cpu, "get_capabilities", dict)  # no bfloat16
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
