"""The speed table covers the command line. Nothing is timed here."""

import pytest
import typer

from benchmarks.speed.measure import Cost, flags
from benchmarks.speed.rows import ROWS, Row
from skyherd.cli import app


def leaves(command, *words):
    if not hasattr(command, "commands"):
        return [words]
    return [leaf for name, each in command.commands.items() for leaf in leaves(each, *words, name)]


def test_every_command_has_a_row():
    commands, named = leaves(typer.main.get_command(app)), {tuple(row.name.split()) for row in ROWS}
    assert ("evaluate", "duel") in commands
    assert [words for words in commands if not any(name[: len(words)] == words for name in named)] == []


@pytest.mark.parametrize(
    ("kind", "large_s", "large_mb", "flagged"),
    [
        ({}, 11, 110, []),
        ({}, 40, 110, ["time"]),
        ({"power": 2}, 110, 110, []),
        ({}, 11, 400, ["memory"]),
        ({"holds": True}, 11, 400, []),
        ({"limit_s": 0.3}, 11, 110, ["over"]),
    ],
)
def test_what_grows_faster_than_its_job_is_flagged(kind, large_s, large_mb, flagged):
    raised = flags(Row("row", "", 1, **kind), Cost(3, [1, large_s], [100, large_mb]))
    assert [flag.split()[0] for flag in raised] == flagged
