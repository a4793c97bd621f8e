"""The wheel, and the command line without its extras."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.processes import skyherd

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_every_file_and_its_base_needs_neither_pytorch_nor_jsbsim(tmp_path):
    command = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(command, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        metadata = wheel.read(next(name for name in names if name.endswith("METADATA"))).decode()
    data = [file for kind in ("toml", "onnx", "json") for file in (ROOT / "sitl").rglob(f"*.{kind}")]
    assert len(data) >= 10 and {file.relative_to(ROOT).as_posix() for file in data} <= set(names)
    base = [line for line in metadata.splitlines() if line.startswith("Requires-Dist") and "extra ==" not in line]
    assert any("onnxruntime" in line for line in base)
    assert not any(name in line for line in base for name in ("torch", "jsbsim"))


@pytest.mark.parametrize(
    ("missing", "arguments", "extra"),
    [
        (["jsbsim", "scipy", "torch"], ["fly", "3v3"], "sitl"),
        (["jsbsim", "scipy", "torch"], ["evaluate", "duel"], "sitl"),
        (["torch"], ["train", "control"], "train"),
        (["jsbsim", "scipy", "torch"], ["train", "control"], "train"),
        (["torch"], ["export", "run", "--out", "bundle"], "train"),
    ],
)
def test_a_missing_extra_names_its_install_line(tmp_path, missing, arguments, extra):
    status, _, message = skyherd(*arguments, without=missing, cwd=tmp_path)
    assert status == 2 and f"pip install '.[{extra}]'" in message and not os.listdir(tmp_path)


def test_inference_starts_no_thread_and_stores_no_device_id(tmp_path):
    code = "import os, sitl.bundles; sitl.bundles.open_bundle(None); print(len(os.listdir('/proc/self/task')))"
    bare = {"HOME": str(tmp_path), "OMP_NUM_THREADS": "1"}
    assert subprocess.check_output([sys.executable, "-c", code], env=bare, text=True) == "1\n"
    assert not os.listdir(tmp_path)


def test_help_loads_nothing_heavy():
    status, output, _ = skyherd("--help", without=["numpy", "numba", "onnxruntime", "pymavlink", "torch"])
    assert status == 0 and "evaluate" in output
