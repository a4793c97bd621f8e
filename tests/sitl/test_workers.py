import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pytest

from onboard.core.errors import UserError
from sitl.evaluation.workers import Workers

# Ray listens on every interface and probes for its address, so it gets a network that holds only loopback. All of its
# processes end with the namespace.
ALONE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]


def shell(script):
    """A job that another process can unpickle: `script`, with the job as $0."""
    return partial(subprocess.check_output, text=True), lambda job: ["sh", "-c", script, str(job)]


def test_a_killed_process_loses_no_job_and_counts_none_twice(tmp_path):
    work, job = shell(f"[ $0 = 2 ] && mkdir {tmp_path}/died 2>/dev/null && kill -9 $PPID; echo $(($0 * $0))")
    results = list(Workers(2).completed(work, [job(n) for n in range(6)], ""))
    assert sorted(results) == [(n, f"{n * n}\n") for n in range(6)]
    assert (tmp_path / "died").exists()


def test_a_job_that_always_kills_its_worker_is_given_up():
    work, job = shell("kill -9 $PPID")
    with pytest.raises(UserError, match="keep dying"):
        Workers(2).map(work, [job(0), job(1)], "")


def test_a_bad_cluster_address_is_named(cli):
    assert "HOST:PORT" in cli("evaluate", "team", "--cluster", "head", refused=True)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        assert f"cannot join a Ray cluster at {address}" in cli("evaluate", "team", "--cluster", address, refused=True)


def test_two_ray_nodes_give_the_local_results_and_survive_a_killed_worker(cli, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ALONE, "true"]).returncode:
        pytest.skip("needs unprivileged network namespaces")
    games = ["evaluate", "team", "--size", "2", "--episodes", "13", "--duration", "8", "--seed", "3"]
    training = ["study", "training-time", "--quick", "--only", "mappo", "--training-seeds", "2", "--out"]
    commands = json.dumps([games, [*training, str(tmp_path / "ray")]])
    with tempfile.TemporaryDirectory() as short:  # Ray's sockets need a short path
        quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AUTH_MODE": "disabled"}
        finished = subprocess.run(
            [*ALONE, sys.executable, Path(__file__).with_name("ray_cluster.py"), tmp_path, commands],
            env=os.environ | quiet | {"RAY_TMPDIR": short},
            capture_output=True,
            text=True,
            timeout=240,
        )
    assert finished.returncode == 0 and len(finished.stdout.splitlines()) == 1, finished.stdout + finished.stderr
    result = json.loads(finished.stdout)
    assert result["nodes"] == 2
    assert sorted(result["squares"]) == [[n, n * n] for n in range(5)]
    assert [len((tmp_path / f"started{n}").read_text()) for n in range(5)] == [1, 1, 2, 1, 1]
    assert result["refusal"] == "on the cluster: no such bundle"

    remote, local = result["commands"][0], cli(*games, "--processes", 1)
    assert remote | {"cpu_s": 0} == local | {"cpu_s": 0} and local["ossm"] > 0
    remote, local = result["commands"][1], cli(*training, tmp_path / "local", "--processes", 1)
    assert "Reward" in local["figures"][1]["measure"] and remote["figures"][1] == local["figures"][1]
