import os

# Before NumPy or PyTorch loads, here or in a child. Their idle threads spin, on cores that the other tests need.
os.environ["OMP_NUM_THREADS"] = "1"

import json
import sys

import pytest
from hypothesis import settings

from sitl.bundles import aircraft_of, open_bundle
from tests.processes import start

# The first example waits for Numba, so there is no deadline.
settings.register_profile("quick", max_examples=150, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The runtime's files are short, and so go last: then no worker is left with a long one at the end."""
    items.sort(key=lambda item: item.path.parent.name == "onboard")


@pytest.fixture(scope="session")
def shipped():
    return open_bundle(None)


@pytest.fixture(scope="session")
def pursuit():
    return open_bundle(None, "pursuit")


@pytest.fixture(scope="session")
def f16(shipped):
    return aircraft_of(shipped)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Runs the command line in this process. Gives the JSON result, or with `refused` the one-line message."""
    from skyherd.cli import main

    def run(*arguments, refused=False, status=0):
        monkeypatch.setattr(sys, "argv", ["skyherd", *map(str, arguments), "--json"])
        with pytest.raises(SystemExit) as stopped:
            main()
        out, err = capsys.readouterr()
        assert stopped.value.code == (2 if refused else status), err
        if not refused:
            return json.loads(out)
        assert out == "" and len(err.splitlines()) == 1
        return err

    return run


@pytest.fixture
def start_cli():
    """Starts the command line in a process group of its own, as a shell does, and ends it after the test."""
    started = []

    def launch(*arguments):
        started.append(start(*arguments, start_new_session=True))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.communicate()
