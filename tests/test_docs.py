"""What the manual shows is run: shell and Python blocks, scenarios and fences, page by page and in order.

A new example that is long needs its entry in SHRUNK. One that cannot run here needs its reason in NOT_RUN.
"""

import contextlib
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer

from onboard.safety.fence_files import load_fence
from skyherd.cli import app
from tests.processes import free_port, start

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SKYHERD = typer.main.get_command(app)

ROOMY = " ".join(f"--budget {stage}=1e9" for stage in ("control", "maneuver", "allocate", "tick"))
# Options that are appended to the first pattern that matches. The last of an option counts.
SHRUNK = {
    r"fly": "--duration 0.4",
    r"run": "--duration 0.1 --wait 100",
    r"profile --bundle /opt": f"--bundle shadow --duration 0.1 {ROOMY}",
    r"profile": f"--duration 0.1 --no-baseline {ROOMY}",
    r"train .*--minutes": "--minutes 0.001 --processes 1",
    r"train": "--steps 100 --processes 1",
    r"evaluate (duel|team|shadow)": "--episodes 1 --duration 1",
    r"evaluate": "--episodes 1",
    r"study": "--quick --episodes 1 --processes 1",
}
# What no option shrinks.
SHORTENED = {"export.graphs._SEQUENCE_STEPS": 10, "sitl.evaluation.control.HOLD_S": 1, "trainer.learn.loop.SHARDS": 1}
# Skyherd's own commands among these are still parsed.
NOT_RUN = {
    r"skyherd (preflight|run) .*(serial:|tcp:|--settings)|skyherd operator": "needs an autopilot, or a team in the air",
    r"skyherd physics|arduplane |ARDUPLANE=": "needs a build of ArduPlane",
    r"skyherd image|WHEELS=": "fetches the runtime's wheels",
    r"skyherd flash|ssh |sudo ": "needs a companion computer, or its card",
    r"skyherd .*--cluster|ray |export RAY_": "starts or joins a cluster",
    r"make |pip ": "installs packages",
    r"python -m benchmarks": "takes minutes, and measures time",
}


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```$", page.read_text(), re.MULTILINE | re.DOTALL)


def first(table, text):
    return next((value for pattern, value in table.items() if re.match(pattern, text)), "")


def resolved(words):
    """The command that these words name, and the rest of them."""
    command = SKYHERD
    while words and hasattr(command, "commands") and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """It holds the files that the pages take to be the reader's own."""
    monkeypatch.chdir(tmp_path)
    for name, value in SHORTENED.items():
        monkeypatch.setattr(name, value)
    fence, scenario = (
        next(text for kind, text in blocks(ROOT / "docs" / page) if kind == wanted)
        for page, wanted in (("safety.md", "json"), ("swarm.md", "toml"))
    )
    Path("field.plan").write_text(fence)
    Path("my.toml").write_text(scenario)
    return tmp_path


@contextlib.contextmanager
def vehicle():
    """The link to a simulated aircraft that waits for its runtime."""
    port, world = (
        free_port(),
        "external = [1]\nours.size = 1\ntheirs.size = 1\norigin = {lat_deg = 47.4, lon_deg = 8.5}",
    )
    Path("external.toml").write_text(f"port = {port}\n{world}")
    with start("fly", "external.toml", "--realtime", "--duration", 300) as flight:
        try:
            yield f"udpout:{port}"
        finally:
            flight.terminate()


def shell(line, cli):
    line = line.replace("fly 12v12", "fly 1v1")  # a process for each aircraft
    program, *words = shlex.split(line.partition(" && ")[0].removesuffix("&"), comments=True)
    if first(NOT_RUN, line):
        if program == "skyherd":
            command, rest = resolved(words)
            command.make_context("skyherd", rest)
        elif program == "make":
            assert f"\n{words[0]}:" in (ROOT / "Makefile").read_text()
    elif program != "skyherd":
        subprocess.run(["sh", "-ec", line], check=True)
    else:
        with vehicle() if words[0] == "run" else contextlib.nullcontext() as link:
            cli(*words, *first(SHRUNK, " ".join(words)).split(), *(["--connect", link] if link else []))


def python(source, page):
    with contextlib.redirect_stdout(None):
        exec(compile(source, page.name, "exec"), names := {})
    for name, test in names.items():
        if name.startswith("test_"):
            test(Path.cwd())


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_a_pages_examples_run(page, folder, cli):
    if "flights/my-flight" in page.read_text():
        cli("fly", "1v1", "--duration", 1, "--out", "flights/my-flight")
    for kind, text in blocks(page):
        if kind == "sh":
            for line in filter(None, text.replace("\\\n", "").splitlines()):
                shell(line, cli)
        elif kind == "python":
            python(text, page)
        elif kind == "json":
            Path("fence.json").write_text(text)
            load_fence(Path("fence.json"))
        elif kind == "toml":
            Path("scenario.toml").write_text(text)
            shell("skyherd fly scenario.toml", cli)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_options_and_links_in_a_pages_text_exist(page):
    text = page.read_text()
    for span in re.findall(r"`skyherd\s+([a-z][^`]*)`", text):
        command, rest = resolved(span.split())
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", " ".join(rest))) <= known | {"--help"}, span
    for target, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)\s]+)\)", text)):
        linked = page.parent / (target or page.name)
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], target
