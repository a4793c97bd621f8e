"""The two slots. These images hold the real launcher and units, around a command line that only says who it is."""

import getpass
import hashlib
import io
import json
import os
import platform
import shutil
import signal
import socket
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from export.image import slots
from tests.processes import until

PYTHON = "{}.{}".format(*sys.version_info)
TARGET = Path(slots.__file__).parent / "target"
CLI = """
import json, sys, library
def main():
    if library.NAME == "broken":
        sys.exit("error: the kernels do not compile")
    print(json.dumps({"name": library.NAME}), flush=True)
    if "run" in sys.argv:
        sys.stdin.read()
"""
# Dies, as in a power cut, at the Nth step that changes a file.
KILLER = """
import os, signal, sys
from pathlib import Path
from export.image import slots
left = int(sys.argv[3])
def count(event, arguments):
    global left
    writes = event == "open" and arguments[2] & os.O_WRONLY
    if writes or event in ("os.mkdir", "os.remove", "os.rmdir", "os.rename", "os.symlink", "os.chmod"):
        if (left := left - 1) < 0:
            os.kill(os.getpid(), signal.SIGKILL)
slots._sync = lambda folder: None
sys.addaudithook(count)
slots.install(Path(sys.argv[1]), open(sys.argv[2], "rb"))
"""


@pytest.fixture(autouse=True)
def no_waiting_for_the_disk(monkeypatch):
    monkeypatch.setattr(slots, "_sync", lambda folder: None)


@pytest.fixture
def root(tmp_path):
    (root := tmp_path / "the card's root").mkdir()
    return root


@pytest.fixture
def image(tmp_path):
    def make(name, more=None, **about):
        with zipfile.ZipFile(wheel := io.BytesIO(), "w") as archive:
            archive.writestr("library.py", f"NAME = {name!r}")
        files = {file.name: file.read_bytes() for file in TARGET.iterdir()}
        files |= {"wheels/library.whl": wheel.getvalue(), "lib/skyherd/cli.py": CLI.encode(), **(more or {})}
        hashes = {name: hashlib.sha256(data).hexdigest() for name, data in files.items()}
        manifest = {"format": 1, "id": name, "arch": platform.machine(), "python": PYTHON, "files": hashes} | about
        with tarfile.open(path := tmp_path / f"{name}.tar", "w") as archive:
            for member, data in {"image.json": json.dumps(manifest).encode(), **files}.items():
                (info := tarfile.TarInfo(member)).size = len(data)
                archive.addfile(info, io.BytesIO(data))
        return path

    return make


def launcher(root):
    return [sys.executable, "-IS", root / "opt/skyherd/current/skyherd"]


def flying(root):
    return json.loads(subprocess.run(launcher(root), capture_output=True, check=True).stdout)["name"]


def trial(root, monkeypatch, exit_status, result):
    monkeypatch.setenv("EXIT_STATUS", exit_status)
    monkeypatch.setenv("SERVICE_RESULT", result)
    return slots.conclude(root)


def test_images_take_turns_in_two_slots_and_roll_back(cli, image, root):
    assert "not installed" in cli("flash", "--status", "--root", root, refused=True)
    assert cli("flash", image("one"), "--root", root)["self_test"] == {"name": "one"}
    assert "no other slot" in cli("flash", "--rollback", "--root", root, refused=True)
    assert [cli("flash", image(name), "--root", root)["current"] for name in ("two", "three")] == ["b", "a"]
    assert flying(root) == "three"
    assert cli("flash", "--rollback", "--root", root)["current"] == "b" and flying(root) == "two"
    shown = cli("flash", "--status", "--root", root)["slots"]
    assert {name: slot["id"] for name, slot in shown.items()} == {"a": "three", "b": "two"}
    wanted = root / "etc/systemd/system/multi-user.target.wants/skyherd.service"
    assert os.readlink(root / os.readlink(wanted)[1:]) == "/opt/skyherd/current/skyherd.service"


def test_an_image_that_fails_its_self_test_is_not_switched_to(cli, image, root):
    cli("flash", image("good"), "--root", root)
    assert "the kernels do not compile" in cli("flash", image("broken"), "--root", root, refused=True)
    assert flying(root) == "good" and not os.listdir(root / "opt/skyherd/b")
    assert "no other slot" in cli("flash", "--rollback", "--root", root, refused=True)


def test_an_install_killed_at_any_step_leaves_the_old_slot_working(cli, image, root, tmp_path):
    for name in ("older", "old"):
        cli("flash", image(name), "--root", root)
    new, kills = image("new"), 0
    while True:
        card = Path(shutil.copytree(root, tmp_path / f"card-{kills}", symlinks=True))
        command = [sys.executable, "-S", "-c", KILLER, card, new, str(kills)]
        if (status := subprocess.run(command, cwd=TARGET.parents[2], capture_output=True).returncode) == 0:
            break
        assert status == -signal.SIGKILL and flying(card) == "old"
        if "a" in slots.status(card)["slots"]:  # whatever a rollback would lead to is whole
            slots.rollback(card)
            assert flying(card) in ("older", "new")
        with new.open("rb") as file:
            assert slots.install(card, file)["self_test"] == {"name": "new"}
        kills += 1
    assert kills > 30 and flying(card) == "new"


def test_a_bad_image_is_refused_before_anything_changes(cli, image, root, tmp_path):
    for name in ("older", "old"):
        before = cli("flash", image(name), "--root", root)["slots"]
    whole, other = image("new").read_bytes(), next(arch for arch in slots.MACHINES if arch != platform.machine())
    for content, cause in [
        (b"", "not an archive"),
        (b"text" * 500, "not an archive"),
        (whole[: whole.index(b"def main")], "cut short"),
        (whole[: whole.rindex(b"lib/skyherd/cli.py")], "cli.py is missing"),
        (whole.replace(b"def main", b"def mane"), "damaged"),
        (image("later", format=2).read_bytes(), "format 2"),
        (image("stray", {"../stray": b""}).read_bytes(), "would not have put there"),
        (image("foreign", arch=other).read_bytes(), "is the card mounted"),
    ]:
        (tmp_path / "bad.tar").write_bytes(content)
        assert cause in cli("flash", tmp_path / "bad.tar", "--root", root, refused=True)
    assert slots.status(root) == {"current": "b", "slots": before}


def test_a_root_that_does_not_suit_is_refused(cli, image, root, tmp_path):
    def refusal():
        return cli("flash", image("new"), "--root", root, refused=True)

    assert "say where" in cli("flash", image("new"), refused=True)
    assert "not a folder" in cli("flash", image("new"), "--root", root / "typo", refused=True)
    (root / "opt").symlink_to(tmp_path)
    assert "leads out of" in refusal()
    (root / "opt").unlink()
    (root / "etc/systemd/system").mkdir(parents=True)
    (root / "etc/systemd/system/skyherd.service").write_text("mine")
    assert "in the way" in refusal()
    (root / "usr/bin").mkdir(parents=True)
    assert f"python{PYTHON}: install that" in refusal()
    (root / f"usr/bin/python{PYTHON}").write_bytes(b"\x7fELF".ljust(18, b"\0") + b"\x28\0")  # 32-bit Arm
    assert f"is for {platform.machine()}" in refusal()
    assert not (root / "opt").exists()


def test_an_emulated_self_test_sees_the_roots_libraries_and_an_arm_processor(cli, image, root, tmp_path, monkeypatch):
    (root / "usr/bin").mkdir(parents=True)
    (root / "usr/bin/python3.99").write_bytes(b"\x7fELF".ljust(18, b"\0") + b"\xb7\0")
    (qemu := tmp_path / "qemu-aarch64").write_text(
        '#!/bin/sh\ngrep -q "CPU part" "$2/proc/cpuinfo" && cmp "$2/usr/bin/python3.99" "$5" && shift 5 && '
        f'exec "{sys.executable}" "$@"\n'
    )
    qemu.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    result = cli("flash", image("arm", arch="aarch64", python="3.99"), "--root", root)
    assert (result["emulated"], result["self_test"]) == (True, {"name": "arm"})


def test_the_slot_of_a_running_runtime_is_not_emptied(cli, image, root):
    cli("flash", image("running"), "--root", root)
    with subprocess.Popen([*launcher(root), "run"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runtime:
        runtime.stdout.readline()
        cli("flash", image("next"), "--root", root)
        assert "still running from slot a" in cli("flash", image("third"), "--root", root, refused=True)
    assert cli("flash", image("third"), "--root", root)["current"] == "a"


def test_the_first_start_keeps_a_slot_or_rolls_back(cli, image, root, monkeypatch):
    cli("flash", image("first"), "--root", root)
    assert trial(root, monkeypatch, "1", "exit-code") == {"current": None, "slots": {}}
    cli("flash", image("proven"), "--root", root)
    assert trial(root, monkeypatch, "0", "success")["slots"]["a"]["proven"]
    for failure in (("2", "exit-code"), ("ILL", "core-dump"), ("TERM", "timeout")):
        assert [cli("flash", image(name), "--root", root)["current"] for name in ("untried", "new")] == ["b", "b"]
        assert trial(root, monkeypatch, "TERM", "signal")["current"] == "b"  # a shutdown
        assert list(trial(root, monkeypatch, *failure)["slots"]) == ["a"] and flying(root) == "proven"


@pytest.fixture
def ssh(tmp_path):
    """The options that reach an sshd of this test's own, on loopback."""
    if not (sshd := shutil.which("sshd", path="/usr/sbin:/usr/bin")) or not Path("/run/sshd").is_dir():
        pytest.skip("needs OpenSSH's server, and its folder /run/sshd")
    key = tmp_path / "key"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (tmp_path / "hosts").write_text(f"[127.0.0.1]:{port} {key.with_suffix('.pub').read_text()}")
    (tmp_path / "config").write_text(f"BatchMode yes\nIdentityFile {key}\nUserKnownHostsFile {tmp_path}/hosts\n")
    (tmp_path / "sshd").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\nStrictModes no\nPidFile none\n"
        "PasswordAuthentication no\n"
        # After the login scripts, which may put another Python first.
        f'ForceCommand PATH={Path(sys.executable).parent}:/usr/bin:/bin /bin/sh -c "$SSH_ORIGINAL_COMMAND"\n'
    )
    with subprocess.Popen([sshd, "-D", "-f", tmp_path / "sshd", "-E", log := tmp_path / "log"]) as server:
        until(lambda: server.poll() is not None or (log.exists() and "listening" in log.read_text()))
        yield "--ssh", f"ssh://{getpass.getuser()}@127.0.0.1:{port}", "--ssh-config", tmp_path / "config"
        server.terminate()


def test_flashing_over_ssh(cli, image, root, ssh):
    assert [cli("flash", image(name), *ssh, "--root", root)["current"] for name in ("one", "two")] == ["a", "b"]
    assert cli("flash", "--rollback", *ssh, "--root", root)["current"] == "a"
    assert "the kernels do not compile" in cli("flash", image("broken"), *ssh, "--root", root, refused=True)
    assert flying(root) == "one"


def test_an_ssh_that_fails_is_named(cli, tmp_path, monkeypatch):
    (tmp_path / "ssh").write_text("#!/bin/sh\nexit 255\n")
    (tmp_path / "ssh").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "status 255" in cli("flash", "--status", "--ssh", "127.0.0.1", refused=True)
