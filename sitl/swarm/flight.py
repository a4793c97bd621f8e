"""A scenario from start to finish."""

import contextlib
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from onboard.core.errors import UserError
from onboard.core.geodesy import LocalFrame
from onboard.inference.bundle import Bundle
from onboard.log.folders import SUMMARY, flight_folder
from onboard.profile.budgets import PUBLISHED_US
from onboard.runtime.counters import Counters
from onboard.runtime.pacing import WallClock
from onboard.runtime.realtime import PRIORITY, realtime
from onboard.runtime.setup import Setup
from onboard.runtime.signals import stop_requests
from onboard.safety.fence import Fence
from onboard.safety.fence_files import load_fence
from sitl.airframes import RATE_HZ
from sitl.scenarios import Scenario
from sitl.swarm.game import Game
from sitl.swarm.patrol import Patrol
from sitl.swarm.runtimes import Runtimes
from sitl.swarm.world import World

FORMAT = 1

Progress = Callable[[float, str], None]  # the flight's time, and how things stand

_PROGRESS_S = 0.25


def fly(
    scenario: Scenario, bundle: Bundle, out: Path | None, *, paced: bool = False, progress: Progress | None = None
) -> dict[str, Any]:
    """Fly until one side is gone, the time is up or Ctrl-C, and leave the logs and this result in a folder."""
    if scenario.external and not paced:
        raise UserError("external runtimes keep their own time, so this scenario needs --realtime")
    if (bundle.manifest.task == "shadow") != bool(scenario.visitors):
        needed = (
            "a shadow bundle" if scenario.visitors else "a game: a shadow bundle needs an operator, as in `airport`"
        )
        raise UserError(f"{bundle.path} is a {bundle.manifest.task} bundle, and this scenario is for {needed}")
    began_s, origin = time.monotonic(), LocalFrame(scenario.origin.lat_deg, scenario.origin.lon_deg)
    fence = load_fence(Path(scenario.fence), origin) if scenario.fence else Fence()
    with contextlib.ExitStack() as resources:
        world = Game(scenario, bundle, resources) if scenario.theirs else Patrol(scenario, bundle, resources, fence)
        world.warm_up()
        folder = flight_folder(out, f"{scenario.ours.size}v{scenario.theirs.size}" if scenario.theirs else "shadow")
        runtimes = resources.enter_context(contextlib.closing(Runtimes(bundle, folder, paced)))
        runtimes.start(_setups(scenario, fence), world.flying)
        stops = resources.enter_context(stop_requests())
        runtimes.await_answers(0.0)
        if paced and (refused := resources.enter_context(realtime(0, PRIORITY - 1))):
            print(refused, file=sys.stderr)
        clock = WallClock(RATE_HZ) if paced else None
        last_step, shown_s = math.ceil(scenario.duration_s * RATE_HZ - 1e-6), -math.inf
        while world.steps < last_step and not stops:
            if _step(world, runtimes, clock) and world.over():
                break
            if progress and time.monotonic() - shown_s >= _PROGRESS_S:
                shown_s = time.monotonic()
                progress(world.time_s, world.progress())
        results = runtimes.results()
    counters = Counters()
    for each in filter(None, results.values()):
        counters.merge(each)
    result = {
        **world.result(folder),
        **({"outcome": "interrupted"} if stops else {}),
        "sim_s": world.time_s,
        "wall_s": round(time.monotonic() - began_s, 2),
        "seed": scenario.seed,
        "realtime": paced,
        **counters.summary(),
        "budget_us": PUBLISHED_US,
        "simulator_misses": clock.misses if clock else 0,
        "dead_runtimes": [system for system, each in results.items() if each is None],
        "out": str(folder),
    }
    with contextlib.suppress(OSError):  # a full disk is in `log_error`, and must not cost the result as well
        (folder / SUMMARY).write_bytes(msgspec.json.encode({"format": FORMAT, "scenario": scenario, "result": result}))
    return result


def _step(world: World, runtimes: Runtimes, clock: WallClock | None) -> bool:
    """True if a vehicle has left the flight."""
    for system in world.inject():
        runtimes.kill(system)
    world.transmit()
    if clock:
        clock.wait()
    else:
        runtimes.await_answers(world.time_s)
    for vehicle in world.flying.values():
        if clock or vehicle.system not in runtimes:
            vehicle.drain(world.time_s)
    leaving = world.advance()
    for system in leaving:
        runtimes.stop(system)
    return bool(leaving)


def _setups(scenario: Scenario, fence: Fence) -> list[Setup]:
    origin, slots = (scenario.origin.lat_deg, scenario.origin.lon_deg), scenario.vehicles + len(scenario.visitors)
    zones, terms = fence.to_data() or None, scenario.shadow
    return [
        Setup(system, scenario.team_of(system), origin, scenario.allocator_of(system), slots, zones, shadow=terms)
        for system in range(1, scenario.vehicles + 1)
        if system not in scenario.external
    ]
