"""Whether this computer can fly a settings file and its bundle. No link is opened."""

import itertools
import platform
import time
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from onboard.allocation.allocators import make_allocator
from onboard.core.errors import UserError
from onboard.core.layout import NO_TRACK
from onboard.inference.bundle import Bundle
from onboard.link.frames import Decoder, Encoder
from onboard.link.url import Url
from onboard.profile.traffic import scripted
from onboard.runtime.options import Options
from onboard.runtime.shadow_agent import ShadowAgent, flown_as
from onboard.safety.fence_files import load_fence
from sitl.bundles import open_bundle

_FLOWN_S = 3.0


def checked_bundle(options: Options) -> Bundle:
    """The bundle of these settings, which must be a shadow bundle, and fit to fly with them."""
    bundle = open_bundle(Path(options.bundle))
    if (task := bundle.manifest.task) != "shadow":
        raise UserError(
            f"{bundle.path} is a {task} bundle, which flies in simulation only: an image takes a shadow bundle"
        )
    if options.connect is None:
        raise UserError("the settings must say where the autopilot is, with `connect`")
    if Url.parse(options.connect).needs_signing() and not options.key:
        raise UserError(f"{options.connect} is not on loopback, so the settings need a signing `key`")
    make_allocator(options.allocator, bundle.manifest.airframe)
    flown_as(bundle, options.shadow)
    if options.fence:
        load_fence(Path(options.fence))
    return bundle


def self_test(options: Options) -> dict[str, Any]:
    """Compile the kernels, and fly on scripted traffic: the runtime must engage, and follow a track once approved."""
    began_s, bundle = time.monotonic(), checked_bundle(options)
    traffic, decoder = scripted(bundle.manifest), Decoder()
    terms = msgspec.structs.replace(options.shadow, home_deg=None, echoes=())
    agent = ShadowAgent(bundle, msgspec.structs.replace(traffic.setup, shadow=terms))
    agent.warm_up()
    ticks = round(_FLOWN_S * agent.rate_hz)
    for index, step in enumerate(itertools.islice(traffic.steps(), ticks)):
        data = b"".join(Encoder(system, component).encode([message])[0] for system, component, message in step)
        agent.tick(index, decoder.decode(data))
    following = agent.supervisor.engaged and agent.commander.in_force and agent.pilot.followed.item() != NO_TRACK
    if not (following and np.isfinite(agent.pilot.command).all()):
        raise UserError(f"the runtime did not follow a scripted track: it is {agent.supervisor.state.name}")
    return {
        "machine": platform.machine(),
        "python": platform.python_version(),
        "ticks": ticks,
        "wall_s": round(time.monotonic() - began_s, 1),
    }
