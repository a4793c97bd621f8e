"""The command line in a process of its own, which costs a second or more. The `cli` fixture runs it in this one."""

import socket
import subprocess
import sys
import time

_HIDING = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *more: None if name in {!r} else find(name, *more)
from skyherd.cli import main
main()
"""


def start(*arguments, without=(), **options):
    """It runs as if the modules in `without` were not installed. `options` are for `Popen`."""
    program = ("-c", _HIDING.format(without)) if without else ("-m", "skyherd")
    command = [sys.executable, *program, *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def skyherd(*arguments, **options):
    """The exit status, standard output and standard error."""
    process = start(*arguments, **options)
    output = process.communicate(timeout=300)
    return process.returncode, *output


def until(condition):
    give_up_s = time.monotonic() + 200
    while not (value := condition()):
        assert time.monotonic() < give_up_s
        time.sleep(0.02)
    return value


def free_port():
    """The first of two."""
    while True:
        with socket.socket(type=socket.SOCK_DGRAM) as first, socket.socket(type=socket.SOCK_DGRAM) as second:
            first.bind(("127.0.0.1", 0))
            try:
                second.bind(("127.0.0.1", first.getsockname()[1] + 1))
            except OSError:
                continue
            return first.getsockname()[1]
