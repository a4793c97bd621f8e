"""`skyherd run`."""

import contextlib
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from skyherd.options import BundlePath, Json, Key, LogFolder, check_duration, system_ids
from skyherd.output import printable, show
from skyherd.vehicle import Connect, SettingsFile, System, linked, options_of

if TYPE_CHECKING:
    from onboard.runtime.options import Options


def run(
    connect: Connect = None,
    settings: SettingsFile = None,
    system: System = None,
    team: Annotated[str | None, typer.Option(help="The teammates' system ids, such as 2,3.")] = None,
    allocator: Annotated[str | None, typer.Option(help="The rule by which it allocates when it leads.")] = None,
    key: Key = None,
    fence: Annotated[Path | None, typer.Option(exists=True, help="A QGroundControl plan, or GeoJSON.")] = None,
    duration: Annotated[float | None, typer.Option(callback=check_duration, help="Stop after these seconds.")] = None,
    wait: Annotated[
        float | None, typer.Option(callback=check_duration, help="Seconds to wait for the vehicle; 30 by default.")
    ] = None,
    core: Annotated[
        int | None, typer.Option(help="Which of the permitted cores to run on; the last by default.")
    ] = None,
    out: LogFolder = None,
    bundle: BundlePath = None,
    json: Json = False,
) -> None:
    """Run the onboard runtime on one vehicle, until Ctrl-C.

    The default bundle is `game`, which flies simulated vehicles only; with --settings it is `shadow`.
    """
    options = options_of(
        settings,
        "game",
        connect=connect,
        system=system,
        team=None if team is None else system_ids(team, "--team"),
        allocator=allocator,
        bundle=bundle,
        key=key,
        fence=fence,
        wait_s=wait,
        core=core,
    )
    show(_run(options, out, duration or math.inf), json)


def _run(options: "Options", out: Path | None, duration_s: float) -> dict[str, object]:
    from onboard.allocation.allocators import make_allocator
    from onboard.autopilot import duty
    from onboard.autopilot.dialogue import Dialogue
    from onboard.core import settings
    from onboard.core.geodesy import LocalFrame
    from onboard.log.folders import flight_folder
    from onboard.runtime import service
    from onboard.runtime.agents import make_agent
    from onboard.runtime.pacing import Timer
    from onboard.runtime.setup import Setup
    from onboard.runtime.shadow_agent import ShadowAgent, flown_as
    from onboard.runtime.signals import stop_requests
    from onboard.safety.fence_files import load_fence
    from sitl.bundles import open_bundle

    url, bundle, system = options.url(), open_bundle(Path(options.bundle)), options.system
    airframe, shadowing = bundle.manifest.airframe, bundle.manifest.task == "shadow"
    make_allocator(options.allocator, airframe)
    if shadowing:
        flown_as(bundle, options.shadow)
    choices = {"system": system, "team": sorted({system, *options.team}), "allocator": options.allocator}
    with contextlib.ExitStack() as resources:
        link = resources.enter_context(linked(options))
        dialogue = Dialogue(link, system)
        if shadowing:
            vehicle = duty.board(dialogue, airframe, options.wait_s)
            origin, choices = vehicle.origin_deg, choices | {"ground_m": vehicle.ground_m, "shadow": options.shadow}
        else:
            origin = service.find_vehicle(link, system, options.wait_s)
        zones = load_fence(Path(options.fence), LocalFrame(*origin)).to_data() if options.fence else None
        agent = make_agent(bundle, settings.convert(choices | {"origin_deg": origin, "fence": zones}, Setup, "--team"))
        folder, timer = flight_folder(out, "run", [system]), Timer(duration_s)
        print(f"vehicle {system} is on {printable(str(url))}; Ctrl-C hands it back and stops", file=sys.stderr)
        if shadowing and not zones:
            print("warning: with no fence given, only the autopilot's own stops it following", file=sys.stderr)
        stops = resources.enter_context(stop_requests())

        def running() -> bool:
            return timer() and not stops

        watched = duty.on_duty(dialogue, agent.commander, running) if isinstance(agent, ShadowAgent) else None
        counters = service.fly_paced(
            agent, link, folder, resources.enter_context(watched) if watched else running, options.core
        )
    return {"state": agent.supervisor.state.name, **counters.summary(), "out": str(folder)}
