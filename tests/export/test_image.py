"""`skyherd image`. The last test flies a real image; it runs when WHEELS names a folder of the runtime's wheels."""

import configparser
import contextlib
import json
import os
import platform
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tarfile
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from export.image import slots
from export.image.wheels import download, requirements
from onboard.autopilot.watchdog import FEED_S
from onboard.bundles import SHADOW
from onboard.log.reader import find_logs
from onboard.log.schemas import DECISION_TOPIC
from onboard.runtime.options import load_options
from onboard.runtime.realtime import PRIORITY
from sitl.bundles import SHIPPED
from tests.processes import free_port, skyherd, start

FENCE = Path(slots.__file__).parents[2] / "sitl/scenarios/airport.plan"


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    """An empty wheel of each library for each processor, at the installed version and at a later one."""
    folder = tmp_path_factory.mktemp("wheels")
    for name in (re.match(r"[\w-]+", line)[0].replace("-", "_") for line in requirements()):
        for version in (metadata.version(name), "9999"):
            for arch in slots.MACHINES:
                with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-manylinux_2_28_{arch}.whl", "w") as wheel:
                    info = f"{name}-{version}.dist-info"
                    wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
                    wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\n")
    return folder


@pytest.fixture(scope="module")
def built(tmp_path_factory, wheels):
    """An image, and a folder of what is in it. It is built without the simulator's libraries or PyTorch."""
    folder = tmp_path_factory.mktemp("image")
    shutil.copy(FENCE, folder / "our fence.plan")
    (folder / "settings").mkdir()
    (settings := folder / "settings/one.toml").write_text(
        'connect = "/dev/ttyS0,57600"\nteam = [1, 2]\nfence = "../our fence.plan"\nshadow.standoff_m = 120'
    )
    options = ["image", "--arch", "aarch64", "--settings", settings, "--system", "2", "--wheels", wheels]
    status, _, message = skyherd(*options, "--out", folder / "image.tar", without=["torch", "jsbsim", "scipy"])
    assert status == 0, message
    with tarfile.open(folder / "image.tar") as archive:
        archive.extractall(folder / "slot", filter="data")
    return folder / "image.tar", folder / "slot", options


def service(slot, name="skyherd.service"):
    (unit := configparser.ConfigParser(interpolation=None)).read(slot / name)
    return unit["Service"]


def test_an_image_holds_what_flies_and_is_the_same_each_time(built, cli, tmp_path):
    image, slot, options = built
    with image.open("rb") as file:
        names = [name for name, _ in slots.read_image(file)[1]]
    assert f"wheels/numba-{metadata.version('numba')}-py3-none-manylinux_2_28_aarch64.whl" in names
    assert {str(Path(name).parent) for name in names if name.endswith(".onnx")} == {
        "bundle",
        "lib/onboard/bundles/shadow",
    }
    moved = load_options(slot / "settings.toml")
    assert (moved.system, moved.team, moved.shadow.standoff_m) == (2, (1, 2), 120)
    assert Path(moved.fence).read_bytes() == FENCE.read_bytes() and Path(moved.fence).parent == slot
    assert (Path(moved.bundle) / "manifest.json").read_bytes() == (SHADOW / "manifest.json").read_bytes()
    assert Path(cli(*options, "--out", tmp_path / "again.tar")["image"]).read_bytes() == image.read_bytes()
    assert "exists" in cli(*options, "--out", image, refused=True)


def test_an_older_python_gets_another_version_only_of_what_has_dropped_it(wheels, tmp_path):
    assert "3.11" not in SpecifierSet(metadata.metadata("numpy")["Requires-Python"])
    versions = dict(wheel.name.split("-")[:2] for wheel in download("aarch64", "3.11", wheels, tmp_path))
    assert (versions["numpy"], versions["numba"]) == ("9999", metadata.version("numba"))


def test_the_code_in_an_image_is_enough_for_its_commands(built):
    _, slot, _ = built
    modules = {f"skyherd.commands.{name}" for name in ("run", "profile", "replay", "operator", "autopilot")}
    for name in list(modules):
        source = (slot / "lib" / name.replace(".", "/")).with_suffix(".py").read_text()
        modules |= set(re.findall(r"from ((?:onboard|sitl)[\w.]*) import", source))
    code = f"import sys, {', '.join(modules)}, export.image.self_test; print(sys.modules['sitl.bundles'].SHIPPED)"
    shipped = subprocess.run([sys.executable, "-Ec", code], cwd=slot / "lib", capture_output=True, text=True)
    assert str(slot) in shipped.stdout and "game" not in shipped.stdout, shipped.stderr
    absent = subprocess.run([sys.executable, "-Em", "skyherd", "fly", "3v3"], cwd=slot / "lib", capture_output=True)
    assert absent.returncode == 2 and b"not part of a companion computer's image" in absent.stderr


def test_the_service_suits_the_runtime(built):
    _, slot, _ = built
    unit = service(slot)
    assert (unit["Type"], unit["DynamicUser"], int(unit["LimitRTPRIO"])) == ("notify", "yes", PRIORITY)
    assert float(unit["WatchdogSec"]) >= 4 * FEED_S and " loiter " in unit["ExecStopPost"]
    if not shutil.which("systemd-analyze"):
        pytest.skip("the rest needs systemd")
    for name in ("skyherd.service", "skyherd-trial.service"):
        text = re.sub(r"(?m)^(Exec\w+=[-+]?)\S+", r"\1/bin/true", (slot / name).read_text())
        (slot.parent / name).write_text(text)
    done = subprocess.run(["systemd-analyze", "verify", *slot.parent.glob("*.service")], capture_output=True, text=True)
    assert done.returncode == 0 and "skyherd" not in done.stderr


@pytest.mark.parametrize("name", sorted(SHIPPED.keys() - {"shadow"}))
def test_a_game_bundle_is_refused(cli, tmp_path, name):
    (settings := tmp_path / "game.toml").write_text(f'connect = "udpin:14600"\nbundle = "{SHIPPED[name]}"')
    for how in (("--bundle", name), ("--settings", settings)):
        assert "simulation only" in cli("image", "--arch", "x86_64", *how, "--out", tmp_path / "i.tar", refused=True)
    assert "simulation only" in cli("self-test", "--settings", settings, refused=True)
    assert os.listdir(tmp_path) == ["game.toml"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "where the autopilot is"),
        ('connect = "udpin:companion.invalid:14600"', "signing"),
        ('connect = "udpin:14600"\nkey = "team.key"', "holds no signing key"),
        ('connect = "udpin:14600"\nfence = "gone.plan"', "gone.plan"),
        ('connect = "udpin:14600"\nshadow.standoff_m = 5', "its floor"),
        ('connect = "udpin:14600"', "cannot get the wheels for x86_64"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(cli, tmp_path, text, cause):
    (settings := tmp_path / "bad.toml").write_text(text)
    options = "--settings", settings, "--wheels", tmp_path, "--out", tmp_path / "image.tar"
    assert cause in cli("image", "--arch", "x86_64", *options, refused=True)
    assert os.listdir(tmp_path) == ["bad.toml"]


def test_the_self_test_passes_and_can_fail(cli, monkeypatch):
    assert cli("self-test")["machine"] == platform.machine()
    monkeypatch.setattr("onboard.profile.traffic.APPROVE", 0)
    assert "did not follow" in cli("self-test", refused=True)


@pytest.mark.skipif("WHEELS" not in os.environ, reason="needs real wheels, 1 GB of disk and minutes")
def test_a_real_image_installs_and_flies(cli, tmp_path):
    """This stands in for systemd: it runs the unit's commands, hears the watchdog, and kills the runtime."""
    port, root, image = free_port(), tmp_path / "root", tmp_path / "image.tar"
    approvals = ", ".join(f'{{at_s = {at_s}, action = "approve", visitor = "drone"}}' for at_s in range(2, 500, 2))
    (tmp_path / "world.toml").write_text(
        f"port = {port}\nexternal = [1]\nours.size = 1\norigin = {{lat_deg = 47, lon_deg = 8}}\n"
        f"operator = [{approvals}]\n"
        '[[visitors]]\nname = "drone"\nkind = "multirotor"\nsource = "remote_id"\nspeed_mps = 5\n'
        "route = [[-400, 300, 100, 600], [-400, 400, 100]]"
    )
    (settings := tmp_path / "settings.toml").write_text(f'connect = "udpout:{port}"\nfence = "{FENCE}"')
    cli("image", "--arch", platform.machine(), "--settings", settings, "--wheels", os.environ["WHEELS"], "--out", image)
    root.mkdir()
    env = os.environ | {"NUMBA_CACHE_DIR": f"{tmp_path}/cache", "RUNTIME_DIRECTORY": str(tmp_path)}
    assert start("flash", image, "--root", root, env=env).wait() == 0
    unit = service(root / "opt/skyherd/current")
    run, loiter = (
        [sys.executable, "-IS", *shlex.split(unit[key].lstrip("-").replace("/opt/", f"{root}/opt/")), "--json"]
        for key in ("ExecStart", "ExecStopPost")
    )
    with contextlib.ExitStack() as stack:
        (systemd := stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))).bind(f"{tmp_path}/notify")
        systemd.settimeout(200)
        stack.callback(stack.enter_context(start("fly", "world.toml", "--realtime", cwd=tmp_path)).terminate)
        env |= {"NOTIFY_SOCKET": f"{tmp_path}/notify", "WATCHDOG_USEC": "2000000"}
        stack.callback((runtime := stack.enter_context(subprocess.Popen(run, env=env, cwd=root))).kill)
        said = b"".join(systemd.recv(256) for _ in range(round(30 / FEED_S)))
        runtime.kill()
        assert b"READY=1" in said and b"WATCHDOG=1" in said
        assert "LOITER" in json.loads(subprocess.run(loiter, env=env, stdout=subprocess.PIPE).stdout).values()
    (log,) = find_logs(flight := next(root.glob("flights/*")))
    assert (log.table(DECISION_TOPIC)["followed"] != 0).sum() > 50 and log.header.bundle.startswith(str(root))
    assert skyherd("replay", flight)[0] == 0
