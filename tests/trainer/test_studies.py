import json
import time
from pathlib import Path
from typing import get_args

import pytest

from onboard.core.errors import UserError
from skyherd.commands.study import Name
from tests.processes import skyherd
from trainer.learn import checkpoint
from trainer.studies import contests, costs
from trainer.studies.catalogue import STUDIES

FIGURES = {
    "sizes": 4 * 4,
    "ablations": 5 * 4,
    "rules": 4 * 4,
    "beta": 6 * 4,
    "delta": 4 * 4,
    "methods": 21 * 4,
    "learning": 3 * 4,
    "training-time": 2 * 2,
    "decision-time": 7,
    "scale": 2 * 2,
    "heat-map": 2 * 2,
    "pursuit-learners": 4 * (5 * 5 + 2),
    "pursuit-k": 5 * (5 * 5 + 2),
    "masking": 3 * 4,
}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return tmp_path_factory.mktemp("studies")


@pytest.fixture
def study(cli, tmp_path):
    def run(name, *options, out=tmp_path, refused=False):
        return cli("study", name, "--quick", "--processes", 1, "--out", out, *options, refused=refused)

    return run


@pytest.fixture
def flown(monkeypatch):
    """The seeds of the games that were really flown."""
    seeds, play = [], contests.play
    monkeypatch.setattr(contests, "play", lambda fixture, some: seeds.extend(some) or play(fixture, some))
    return seeds


def test_the_command_offers_every_study():
    assert list(get_args(Name)) == list(STUDIES) == list(FIGURES)


@pytest.mark.parametrize("name", FIGURES)
def test_every_study_writes_data_tables_and_plots(study, shared, shipped, name):
    budget = ("--steps", 20_000) if name == "masking" else ()  # long enough for a training episode to end
    result = study(
        name, *budget, "--episodes", 1, "--no-prediction", shipped.path, "--no-sag", shipped.path, out=shared
    )
    assert len(result["figures"]) == FIGURES[name]
    assert json.loads(Path(result["data"]).read_text())["figures"] == result["figures"]
    table, plots = (Path(result[key]).read_text() for key in ("table", "plots"))
    assert all(f"| {figure['row']} |" in table and figure["row"] in plots for figure in result["figures"])


def test_a_cell_is_what_evaluate_measures_and_stands_beside_the_published_one(study, cli):
    options = ("--size", 3, "--episodes", 2, "--duration", 4, "--seed", 5)
    result = study("sizes", "--only", "devaluation", *options)
    direct = cli("evaluate", "team", "--allocator", "devaluation", "--processes", 1, *options)
    win, *_, ossm = result["figures"]
    assert (win["value"], win["interval"], ossm["value"]) == (direct["win"], direct["intervals"]["win"], direct["ossm"])
    table = Path(result["table"]).read_text()
    assert "| devaluation | 0.000 [0.000, 0.658] |\n| *devaluation, published* | *0.638* |" in table
    assert "2 games a cell" in table and "not a like-for-like" in table


def test_a_study_flies_only_what_it_lacks(study, flown):
    cell = ("--size", 12, "--duration", 0.4, "--episodes")
    study("sizes", "--only", "devaluation", *cell, 2)
    study("sizes", "--only", "devaluation", *cell, 4)
    study("rules", "--only", "standard", *cell, 4)
    assert flown == [0, 1, 2, 3]
    study("rules", "--only", "strict", *cell, 2)
    assert flown == [0, 1, 2, 3, 0, 1]


def test_a_killed_study_resumes_to_the_same_figures(study, start_cli, flown, tmp_path):
    options = ("--duration", 20)
    process = start_cli("study", "beta", "--quick", "--processes", 1, "--out", tmp_path / "killed", *options)
    while not (kept := list(tmp_path.glob("killed/jobs/[!.]*.json"))) and process.poll() is None:
        time.sleep(0.005)
    process.kill()
    process.wait()
    resumed = study("beta", *options, out=tmp_path / "killed")
    assert kept and len(flown) <= 2 * (6 - len(kept))
    assert resumed["figures"] == study("beta", *options, out=tmp_path / "whole")["figures"]


def test_a_timing_resumes_and_once_whole_is_measured_again(study, monkeypatch):
    times = iter([1.0, None, 3.0, 10.0, 20.0])

    def timed(rows, job):
        if (time_us := next(times)) is None:
            raise UserError("cut short")
        return {"default": time_us}

    monkeypatch.setattr(costs, "_time_decisions", timed)
    study("decision-time", "--only", "default", refused=True)
    assert [study("decision-time", "--only", "default")["figures"][0]["value"] for _ in range(2)] == [2.0, 15.0]


@pytest.mark.parametrize(("name", "row"), [("learning", "mappo*"), ("pursuit-k", "k 0.5")])
def test_a_baseline_is_not_reused_for_another_point_mass(study, tmp_path, name, row):
    first = study(name, "--only", row)["figures"]
    (fitted,) = (tmp_path / "runs").glob("*point-mass*")
    other = checkpoint.load(fitted)
    other["extras"]["response"]["outputs"] *= 1.01
    checkpoint.save(tmp_path / "other", other)
    assert "another point mass" in study(name, "--only", row, "--point-mass", tmp_path / "other", refused=True)
    assert study(name, "--only", row, "--point-mass", fitted)["figures"] == first


def test_a_study_without_baselines_needs_no_pytorch(tmp_path):
    command = ["study", "methods", "--quick", "--processes", 1, "--out", tmp_path]
    assert skyherd(*command, "--only", "exact against nearest", without=["torch"])[0] == 0
    status, _, message = skyherd(*command, without=["torch"])
    assert status == 2 and "[train]" in message


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("sizes", "--only", "best"), "no row matches --only 'best'"),
        (("pursuit-k", "--size", 3), "one against one"),
        (("pursuit-k", "--bundle", "game"), "needs a pursuit bundle"),
        (("ablations",), "--no-prediction"),
        (("rules", "--allocator", "best"), "no allocator 'best'"),
        (("learning", "--minutes", "nan"), "--minutes"),
        (("learning", "--minutes", 1, "--steps", 5), "not both"),
        (("learning", "--point-mass", "nowhere"), "not a training run"),
    ],
)
def test_mistakes_are_named(study, arguments, cause):
    assert cause in study(*arguments, refused=True)


@pytest.mark.parametrize(("contents", "cause"), [("{", "delete this file"), ('{"format": 2}', "format 2")])
def test_a_damaged_result_is_named_and_left_alone(study, tmp_path, contents, cause):
    study("sizes", "--only", "default")
    (job,) = (tmp_path / "jobs").iterdir()
    job.write_text(contents)
    message = study("sizes", "--only", "default", refused=True)
    assert cause in message and job.name in message and job.read_text() == contents
