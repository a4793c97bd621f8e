"""Shows that a runtime's memory is flat: `python benchmarks/memory.py [HOURS]`, 2 simulated hours by default.

One runtime flies the real loop in lockstep, over a loopback socket, with signing and logs on and the garbage collector
off, on the traffic that `skyherd profile` uses. Exits with 1 if memory grows by over 1 MB after the first sample.
"""

import gc
import json
import secrets
import sys
import tempfile
from pathlib import Path

from onboard.link.encoding import companion_heartbeat
from onboard.link.link import Link
from onboard.link.signing import KEY_SIZE, Signer
from onboard.link.transports import UdpServer
from onboard.link.url import LOOPBACK, Url
from onboard.profile.measure import memory_mb
from onboard.profile.traffic import datagrams, scripted
from onboard.runtime import loop
from onboard.runtime.agents import make_agent
from onboard.runtime.pacing import Lockstep
from sitl.bundles import open_bundle

SAMPLES = 12


def main(hours: float) -> int:
    bundle, key, server = open_bundle(None), secrets.token_bytes(KEY_SIZE), UdpServer((LOOPBACK, 0))
    traffic = scripted(bundle.manifest)
    agent, link = make_agent(bundle, traffic.setup), Link(Url("udpout", *server.handle.getsockname()), 1, Signer(key))
    steps, samples = enumerate(datagrams(traffic, key)), list[float]()
    sample_ticks = round(hours * 3600 * agent.rate_hz / SAMPLES)

    def feed() -> bool:
        index, datagram = next(steps)
        server.read()
        server.handle.sendto(datagram, server.sender)
        if index and index % sample_ticks == 0:
            samples.append(round(memory_mb("VmRSS"), 2))
        return len(samples) < SAMPLES

    agent.warm_up()
    link.send([companion_heartbeat(False)])
    gc.disable()
    with tempfile.TemporaryDirectory() as logs:
        counters = loop.fly(agent, link, Lockstep(link.transport), Path(logs), feed).summary()
    growth_mb = round(max(samples) - samples[0], 2)
    kept = {name: counters[name] for name in ("ticks", "faults", "log_error")}
    print(json.dumps({"hours": hours, **kept, "rss_mb": samples, "growth_mb": growth_mb}))
    return growth_mb > 1.0


if __name__ == "__main__":
    sys.exit(main(float(sys.argv[1]) if sys.argv[1:] else 2.0))
