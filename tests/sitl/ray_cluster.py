"""Starts two Ray nodes, runs jobs on them, and prints what came back. Run it in a network of its own."""

import contextlib
import fcntl
import io
import json
import os
import signal
import socket
import struct
import sys
from functools import partial
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

from onboard.core.errors import UserError
from sitl.evaluation.workers import Workers
from skyherd.cli import app

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def square(folder, job):
    """Job 2 kills its worker, the first time."""
    with (folder / f"started{job}").open("a") as file:
        file.write("x")
    if job == 2 and (folder / "started2").read_text() == "x":
        os.kill(os.getpid(), signal.SIGKILL)
    return job * job


def refuse(job):
    raise UserError("no such bundle")


def command(arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        app(arguments, standalone_mode=False)
    return json.loads(out.getvalue())


def main(folder, commands):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    memory = {"object_store_memory": 100 << 20}
    cluster = Cluster(initialize_head=True, head_node_args={"num_cpus": 0, "include_dashboard": False, **memory})
    cluster.add_node(num_cpus=1, **memory)
    workers = Workers(cluster=cluster.address)
    result = {"squares": list(workers.completed(partial(square, folder), range(5), ""))}
    result["nodes"] = len(ray.nodes())
    try:
        workers.map(refuse, [0], "")
    except UserError as error:
        result["refusal"] = str(error)
    result["commands"] = [command([*arguments, "--json", "--cluster", cluster.address]) for arguments in commands]
    print(json.dumps(result))
    ray.shutdown()
    cluster.shutdown()


if __name__ == "__main__":
    main(Path(sys.argv[1]), json.loads(sys.argv[2]))
