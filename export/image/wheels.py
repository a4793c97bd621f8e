"""The runtime's libraries for another computer, at the versions that are installed on this one."""

import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from packaging.specifiers import SpecifierSet

from onboard.core.errors import UserError

_GLIBC_MINORS = range(17, 32)  # so that the image runs on glibc 2.31 and later


def requirements() -> list[str]:
    """Those of the base install."""
    return [line for line in metadata.requires("skyherd") or () if "extra ==" not in line]


def download(arch: str, python: str, source: Path | None, folder: Path) -> list[Path]:
    """With pip, from its usual index or else from the wheels in `source`.

    Where the installed version of a library has dropped `python`, pip takes the newest that has not.
    """
    platforms = [f"manylinux2014_{arch}", *(f"manylinux_2_{minor}_{arch}" for minor in _GLIBC_MINORS)]
    installed = {each.name: each for each in reversed(list(metadata.distributions())) if each.name}
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as pins:
        for name, each in installed.items():
            if python in SpecifierSet(each.metadata.get("Requires-Python") or ""):
                print(f"{name}=={each.version}", file=pins, flush=True)
        command = [
            *(sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check", "--only-binary=:all:"),
            *(f"--dest={folder}", f"--constraint={pins.name}", f"--python-version={python}", "--implementation=cp"),
            *(f"--platform={platform}" for platform in platforms),
            *(["--no-index", f"--find-links={source.resolve()}"] if source else []),
            *requirements(),
        ]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        lines = done.stderr.strip().splitlines()
        cause = next((line for line in lines if line.startswith("ERROR")), lines[-1] if lines else "pip failed")
        raise UserError(f"cannot get the wheels for {arch} and Python {python}: {cause.removeprefix('ERROR: ')}")
    return sorted(folder.glob("*.whl"))
