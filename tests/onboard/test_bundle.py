import json
import shutil

import pytest

from onboard.core.errors import UserError
from onboard.inference.bundle import load_bundle


@pytest.fixture
def copy(shipped, tmp_path):
    return shutil.copytree(shipped.path, tmp_path / "bundle")


def edit(folder, *path, to):
    manifest = node = json.loads((folder / "manifest.json").read_text())
    for key in path[:-1]:
        node = node[key]
    node[path[-1]] = to
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (("format",), 2, "format 2 is not supported"),
        (("rate",), {}, "unknown field `rate`"),
        (("stick_lag_s",), float("nan"), r"finite.*stick_lag_s"),
        (("rates", "maneuver_hz"), 7, "whole multiple"),
        (("airframe", "envelope", "min_separation_m"), 149, "cannot be below 150 m"),
        (("control", "features", 0, "unit"), "deg", "other inputs"),
        (("maneuver", "self_test", "logits", 0, 0), 99.0, "maneuver.onnx fails its self-test"),
        (("control", "self_test"), {}, "cannot run its self-test"),
    ],
)
def test_a_wrong_manifest_is_refused_by_cause(copy, path, value, cause):
    edit(copy, *path, to=value)
    with pytest.raises(UserError, match=cause):
        load_bundle(copy)


def test_calling_the_f16_small_does_not_lower_its_separation(copy):
    edit(copy, "airframe", "size", to="small")
    edit(copy, "airframe", "envelope", "min_separation_m", to=30)
    with pytest.raises(UserError, match="cannot be below 150 m"):
        load_bundle(copy)


@pytest.mark.parametrize(
    ("name", "cause"), [("control.onnx", "control.onnx is damaged"), ("manifest.json", "manifest.json: ")]
)
def test_a_file_cut_short_exits_with_2(cli, copy, name, cause):
    (copy / name).write_bytes((copy / name).read_bytes()[:-40])
    assert cause in cli("evaluate", "duel", "--bundle", copy, refused=True)


def test_a_missing_file_is_named(copy):
    (copy / "maneuver.onnx").unlink()
    with pytest.raises(UserError, match=r"maneuver\.onnx: No such file"):
        load_bundle(copy)
    with pytest.raises(UserError, match="not a bundle"):
        load_bundle(copy.parent)


def test_a_manifest_saved_on_windows_reads_the_same(copy, shipped):
    file = copy / "manifest.json"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    assert load_bundle(copy).manifest == shipped.manifest
