import errno
import os
import signal
from pathlib import Path

import pytest
import torch

from onboard.core.errors import UserError
from tests.processes import until
from trainer.learn import checkpoint


def weights(run):
    return torch.cat([value.flatten() for value in checkpoint.load(run)["learner"].values()])


def worker_is_loading(parent):
    children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
    return any("numpy" in Path(f"/proc/{child}/maps").read_text() for child in children)


def test_a_budget_below_one_rollout_is_not_overspent(cli, tmp_path):
    assert cli("train", "control", "--steps", 1000, "--processes", 1, "--out", tmp_path)["steps"] == 1024


@pytest.mark.parametrize("task", ["control", "maneuver", "pursuit", "shadow", "cooperative"])
def test_the_least_budget_still_updates_and_leaves_finite_weights(cli, tmp_path, task):
    assert cli("train", task, "--steps", 1, "--processes", 1, "--out", tmp_path)["learning_s"] > 0
    assert weights(tmp_path).isfinite().all()


def test_what_a_kill_left_of_a_checkpoint_is_cleared(cli, tmp_path):
    (tmp_path / ".checkpoint.pt.123").write_bytes(b"half")
    cli("train", "control", "--steps", 1, "--processes", 1, "--out", tmp_path)
    assert not list(tmp_path.glob(".*"))


def test_a_seed_repeats_on_one_process_or_two(cli, tmp_path):
    for name, seed, processes in (("a", 1, 1), ("b", 1, 2), ("c", 2, 1)):
        cli("train", "control", "--steps", 30_000, "--seed", seed, "--processes", processes, "--out", tmp_path / name)
    assert torch.equal(weights(tmp_path / "a"), weights(tmp_path / "b"))
    assert not torch.equal(weights(tmp_path / "a"), weights(tmp_path / "c"))


def test_ctrl_c_saves_and_the_same_command_resumes(cli, start_cli, tmp_path):
    command = ("train", "control", "--steps", 100_000, "--processes", 2, "--out", tmp_path)
    process = start_cli(*command)
    until(lambda: process.poll() is not None or (list(tmp_path.glob("events.*")) and worker_is_loading(process.pid)))
    assert "being trained by another process" in cli(*command, refused=True)
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in errors
    stopped = checkpoint.load(tmp_path)["tally"]
    assert 0 < stopped["steps"] < 100_000

    (tmp_path / f".checkpoint.pt.{process.pid}").write_bytes(b"a kill in the middle of a save")
    assert "another seed" in cli(*command, "--seed", 1, refused=True)
    assert cli(*command, "--processes", 1)["steps"] == 7 * 16_384
    assert checkpoint.load(tmp_path)["tally"]["curve"][: len(stopped["curve"])] == stopped["curve"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("control", "--minutes", "nan"), "--minutes must be a positive number"),
        (("control", "--minutes", 1, "--steps", 5), "not both"),
        (("control", "--airframe", "f61"), "no airframe 'f61'"),
        (("maneuver", "--mask", "ahaed*"), "no input matches --mask 'ahaed*'"),
        (("maneuver", "--airframe", "c172p"), "from --bundle"),
    ],
)
def test_mistakes_exit_with_2(cli, tmp_path, arguments, cause):
    assert cause in cli("train", *arguments, "--out", tmp_path, refused=True)


def test_a_damaged_checkpoint_is_named_and_kept(cli, tmp_path):
    (tmp_path / "checkpoint.pt").write_bytes(b"PK\x03\x04 cut short")
    assert "is damaged" in cli("train", "control", "--out", tmp_path, refused=True)
    assert "is damaged" in cli("export", tmp_path, "--out", tmp_path / "bundle", refused=True)
    assert (tmp_path / "checkpoint.pt").read_bytes() == b"PK\x03\x04 cut short"


def test_a_full_disk_is_named_and_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left")

    checkpoint.save(tmp_path, {"identity": {"seed": 1}})
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(UserError, match="No space left"):
        checkpoint.save(tmp_path, {"identity": {"seed": 2}})
    assert checkpoint.load(tmp_path)["identity"] == {"seed": 1} and os.listdir(tmp_path) == [checkpoint.FILE]
