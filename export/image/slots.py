"""Two slots under /opt/skyherd, and the link that says which one flies.

This file also runs on the companion computer before anything is installed there, so it uses the standard library alone.
A slot counts only once it has its manifest, which is written last and removed first, and `current` changes by one
rename. So the process may be killed, or the power cut, between any two steps.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

FORMAT = 1
MANIFEST = "image.json"
HOME = "opt/skyherd"
LAUNCHER = "skyherd"
MACHINES = {"aarch64": 183, "x86_64": 62}  # their numbers in an ELF header
MAX_FILE_BYTES = 512 << 20
REFUSED = 2

_PROVEN = "proven"  # the slot has passed its self-test as the service, on the computer that flies it
_SELF_TEST_S = 3600  # compiling every kernel under emulation is slow
_CORTEX_A72 = (  # a core of a Raspberry Pi 4
    "processor\t: {}\nFeatures\t: fp asimd\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
    "CPU variant\t: 0x0\nCPU part\t: 0xd08\nCPU revision\t: 3\n\n"
)
_LINKS = {
    "etc/systemd/system/skyherd.service": f"/{HOME}/current/skyherd.service",
    "etc/systemd/system/skyherd-trial.service": f"/{HOME}/current/skyherd-trial.service",
    "etc/systemd/system/multi-user.target.wants/skyherd.service": "/etc/systemd/system/skyherd.service",
    "usr/local/bin/skyherd": f"/{HOME}/current/{LAUNCHER}",
}


class Refusal(Exception):
    """One line for the user."""


def install(root: Path, image: IO[bytes]) -> dict[str, Any]:
    manifest, files = read_image(image)
    qemu, python = _python(root, manifest)
    links = {_within(root, name): target for name, target in _LINKS.items()}
    for link, target in links.items():
        if os.path.lexists(link) and not (link.is_symlink() and os.readlink(link) == target):
            raise Refusal(f"{link} is in the way, and is not Skyherd's: move it")
    with _home(root, create=True) as home:
        slot = _spare(home)
        if (slot / _PROVEN).exists() and _whole(slot) and not (home / "current" / _PROVEN).exists():
            _switch(home, slot)  # an untried slot makes room, not the only one that is known to work
            slot = _spare(home)
        slot.mkdir(exist_ok=True)
        with _locked(slot, f"Skyherd is still running from slot {slot.name}: restart or stop it first"):
            _empty(slot)
        try:
            _unpack(files, slot)
            tested = _self_test(root, manifest["arch"], qemu, python, slot)
        except BaseException:
            _empty(slot)
            raise
        (slot / "manifest.new").write_text(json.dumps(manifest))
        _rename(slot / "manifest.new", slot / MANIFEST)
        for link, target in links.items():
            link.parent.mkdir(parents=True, exist_ok=True)
            if not link.is_symlink():
                link.symlink_to(target)
        _switch(home, slot)
        return {**_state(home), "self_test": tested, "emulated": qemu is not None}


def rollback(root: Path) -> dict[str, Any]:
    with _home(root) as home:
        if not _whole(_spare(home)):
            raise Refusal(f"{home} has no other slot to go back to")
        _switch(home, _spare(home))
        return _state(home)


def status(root: Path) -> dict[str, Any]:
    with _home(root) as home:
        return _state(home)


def conclude(root: Path) -> dict[str, Any]:
    """After skyherd-trial.service, with its outcome in the environment. A slot that failed is never used again."""
    with _home(root) as home:
        tried, ended = (home / "current").resolve(), os.environ["EXIT_STATUS"]
        if ended == "0":
            (tried / _PROVEN).touch()
        elif ended != "TERM" or os.environ["SERVICE_RESULT"] == "timeout":  # a shutdown is no verdict
            if _whole(_spare(home)):
                _switch(home, _spare(home))
            else:
                (home / "current").unlink()
            (tried / MANIFEST).unlink()
        _sync(home)
        return _state(home)


def read_image(image: IO[bytes]) -> tuple[dict[str, Any], Iterator[tuple[str, bytes]]]:
    """The manifest, and the files, each checked against it as it arrives."""
    members = _members(image)
    name, data = next(members, ("", b""))
    try:
        manifest = json.loads(data) if name == MANIFEST else {}
        if manifest["format"] != FORMAT:
            raise Refusal(f"the image has format {manifest['format']!r}; this release reads format {FORMAT}")
        hashes = dict(manifest["files"])
        if manifest["arch"] not in MACHINES or not manifest["python"].replace(".", "").isdigit():
            raise ValueError
    except (ValueError, LookupError, TypeError, AttributeError):
        raise Refusal("this is not an archive from `skyherd image`") from None

    def files() -> Iterator[tuple[str, bytes]]:
        for name, data in members:
            if hashes.pop(name, None) != hashlib.sha256(data).hexdigest():
                raise Refusal(f"the image is damaged: {name} does not have the checksum in its manifest")
            yield name, data
        if hashes:
            raise Refusal(f"the image is incomplete: {min(hashes)} is missing")

    return manifest, files()


def _members(image: IO[bytes]) -> Iterator[tuple[str, bytes]]:
    try:
        with tarfile.open(fileobj=image, mode="r|", bufsize=1 << 20) as archive:
            for member in archive:
                path = PurePosixPath(member.name)
                file = archive.extractfile(member) if member.isfile() else None
                if not file or path.is_absolute() or ".." in path.parts or member.size > MAX_FILE_BYTES:
                    raise Refusal(f"the image holds {member.name!r}, which `skyherd image` would not have put there")
                yield member.name, file.read()
    except tarfile.TarError as error:
        raise Refusal(f"the image is cut short, or is not an archive from `skyherd image`: {error}") from None


def _unpack(files: Iterator[tuple[str, bytes]], slot: Path) -> None:
    for name, data in files:
        (path := slot / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if path.suffix == ".whl":
            with zipfile.ZipFile(path) as wheel:
                wheel.extractall(slot / "lib")
            path.unlink()
    (slot / LAUNCHER).chmod(0o755)


def _python(root: Path, manifest: dict[str, Any]) -> tuple[str | None, str]:
    """An emulator, if one is needed, and a Python for the self-test. The root's own is what the service will use."""
    arch, version = manifest["arch"], manifest["python"]
    theirs = root / f"usr/bin/python{version}"
    if theirs.is_file():
        with theirs.open("rb") as file:
            if int.from_bytes(file.read(20)[18:], "little") != MACHINES[arch]:
                raise Refusal(f"the image is for {arch}, and {theirs} is not: build it with the other --arch")
    elif (root / "usr/bin").is_dir():
        raise Refusal(f"the image needs {theirs}: install that, or build the image with the --python that is there")
    if root == Path("/"):
        return None, str(theirs)
    if (platform.machine(), ".".join(platform.python_version_tuple()[:2])) == (arch, version):
        return None, sys.executable
    if not theirs.is_file():
        raise Refusal(f"the self-test of an image for {arch} and Python {version} needs {theirs}: is the card mounted?")
    if not (qemu := shutil.which(f"qemu-{arch}") or shutil.which(f"qemu-{arch}-static")):
        raise Refusal(f"the self-test needs qemu-{arch}: install qemu-user, or flash over SSH")
    return qemu, str(theirs)


def _emulation(root: Path, arch: str, scratch: Path) -> list[str]:
    """QEMU's options. It shows a program the files under its prefix in place of this computer's."""
    (prefix := scratch / "prefix").mkdir()
    for name in ("etc", "lib", "lib64", "usr"):
        (prefix / name).symlink_to(root / name)
    if arch != "aarch64":
        return ["-L", str(prefix)]
    # ONNX Runtime crashes if it reads of this computer's processor, which is what older releases of QEMU show it.
    (prefix / "proc").mkdir()
    (prefix / "proc/cpuinfo").write_text("".join(map(_CORTEX_A72.format, range(os.cpu_count() or 1))))
    return ["-L", str(prefix), "-cpu", "cortex-a72"]


def _self_test(root: Path, arch: str, qemu: str | None, python: str, slot: Path) -> Any:
    command = [python, "-IS", str(slot / LAUNCHER), "self-test", "--settings", str(slot / "settings.toml"), "--json"]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            done = subprocess.run(
                [qemu, *_emulation(root, arch, Path(scratch)), *command] if qemu else command,
                env={"NUMBA_CACHE_DIR": scratch, "PATH": os.defpath, **os.environ},
                cwd=scratch,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=_SELF_TEST_S,
            )
        except subprocess.TimeoutExpired:
            raise Refusal(f"the self-test did not end in {_SELF_TEST_S} s, so the image is not installed") from None
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or [f"exit status {done.returncode}"])[-1]
        raise Refusal(f"the self-test failed, so the image is not installed: {cause}")
    return json.loads(done.stdout)


@contextlib.contextmanager
def _home(root: Path, create: bool = False) -> Iterator[Path]:
    home = _within(root, f"{HOME}/current").parent
    if not (root if create else home).is_dir():
        raise Refusal(f"{root} is not a folder" if create else f"Skyherd is not installed in {root}")
    umask = os.umask(0o022)  # the service is another user
    try:
        home.mkdir(parents=True, exist_ok=True)
        with _locked(home, f"another `skyherd flash` is at work on {home}"):
            yield home
    except OSError as error:
        raise Refusal(f"{error.filename or home}: {error.strerror}") from None
    finally:
        os.umask(umask)


@contextlib.contextmanager
def _locked(folder: Path, refusal: str) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal(refusal) from None
        yield
    finally:
        os.close(handle)


def _within(root: Path, name: str) -> Path:
    """An absolute link in a mounted root points into this computer, not into that root."""
    if not (root / name).parent.resolve().is_relative_to(root.resolve()):
        raise Refusal(f"{(root / name).parent} is a link that leads out of {root}: flash over SSH instead")
    return root / name


def _spare(home: Path) -> Path:
    return home / ("b" if (home / "current").resolve().name == "a" else "a")


def _whole(slot: Path) -> bool:
    return (slot / MANIFEST).is_file()


def _empty(slot: Path) -> None:
    (slot / MANIFEST).unlink(missing_ok=True)
    _sync(slot)
    shutil.rmtree(slot)
    slot.mkdir()


def _switch(home: Path, slot: Path) -> None:
    (link := home / "next").unlink(missing_ok=True)
    link.symlink_to(slot.name)
    _rename(link, home / "current")


def _rename(source: Path, target: Path) -> None:
    _sync(source.parent)
    source.replace(target)
    _sync(target.parent)


def _sync(folder: Path) -> None:
    subprocess.run(["sync", "-f", folder], check=True)


def _state(home: Path) -> dict[str, Any]:
    def describe(slot: Path) -> dict[str, Any]:
        manifest = json.loads((slot / MANIFEST).read_bytes())
        return {key: manifest.get(key) for key in ("id", "version", "arch")} | {"proven": (slot / _PROVEN).exists()}

    return {
        "current": (home / "current").resolve().name if _whole(home / "current") else None,
        "slots": {name: describe(home / name) for name in "ab" if _whole(home / name)},
    }


def act(action: str, root: Path, image: IO[bytes]) -> dict[str, Any]:
    if action == "install":
        return install(root, image)
    return {"rollback": rollback, "status": status, "conclude": conclude}[action](root)


if __name__ == "__main__":
    try:
        print(json.dumps(act(sys.argv[1], Path(sys.argv[2]).resolve(), sys.stdin.buffer)))
    except Refusal as refusal:
        print(json.dumps({"refused": str(refusal)}))
        sys.exit(REFUSED)
