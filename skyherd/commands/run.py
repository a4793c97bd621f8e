"""`skyherd run`."""

import contextlib
import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from onboard.core.errors import UserError
from skyherd.options import BundlePath, Json, LogFolder, check_duration
from skyherd.output import printable, show


def run(
    connect: Annotated[
        str, typer.Option(help="udpin:[HOST:]PORT, udpout:[HOST:]PORT, tcp:[HOST:]PORT or serial:DEVICE[,BAUD].")
    ],
    system: Annotated[int, typer.Option(min=1, max=250, help="The vehicle's MAVLink system id.")] = 1,
    team: Annotated[str, typer.Option(help="The teammates' system ids, such as 2,3.")] = "",
    allocator: Annotated[str, typer.Option(help="The rule by which this runtime allocates when it leads.")] = "default",
    key: Annotated[Path | None, typer.Option(help="A signing key file; required off loopback.")] = None,
    fence: Annotated[Path | None, typer.Option(exists=True, help="A QGroundControl plan, or GeoJSON.")] = None,
    duration: Annotated[float | None, typer.Option(callback=check_duration, help="Stop after these seconds.")] = None,
    wait: Annotated[float, typer.Option(callback=check_duration, help="Seconds to wait for the vehicle.")] = 30.0,
    core: Annotated[int, typer.Option(help="Which of the permitted cores to run on; -1 is the last.")] = -1,
    out: LogFolder = None,
    bundle: BundlePath = None,
    as_json: Json = False,
) -> None:
    """Run the onboard runtime on one vehicle, until Ctrl-C. A game bundle flies simulated vehicles only."""
    from onboard.allocation.allocators import make_allocator
    from onboard.core import settings
    from onboard.core.geodesy import LocalFrame
    from onboard.link.lease import leased_signer
    from onboard.link.link import Link
    from onboard.link.url import Url
    from onboard.log.folders import flight_folder
    from onboard.runtime import service
    from onboard.runtime.agent import Agent, require_flyable
    from onboard.runtime.pacing import Timer
    from onboard.runtime.setup import Setup
    from onboard.runtime.signals import stop_requests
    from onboard.safety.fence_files import load_fence
    from sitl.bundles import open_bundle

    url, opened = Url.parse(connect), open_bundle(bundle)
    require_flyable(opened)
    make_allocator(allocator, opened.manifest.airframe)
    choices = {"system": system, "team": sorted({system, *_ids(team)}), "allocator": allocator}
    with contextlib.ExitStack() as resources:
        signer = resources.enter_context(leased_signer(key, system)) if key else None
        link = resources.enter_context(contextlib.closing(Link(url, system, signer)))
        origin = service.find_vehicle(link, system, wait)
        zones = load_fence(fence, LocalFrame(*origin)).to_data() if fence else None
        agent = Agent(opened, settings.convert(choices | {"origin_deg": origin, "fence": zones}, Setup, "--team"))
        folder, timer = flight_folder(out, "run", [system]), Timer(duration or math.inf)
        print(f"vehicle {system} is on {printable(str(url))}; Ctrl-C hands it back and stops", file=sys.stderr)
        stops = resources.enter_context(stop_requests())
        counters = service.fly_paced(agent, link, folder, lambda: timer() and not stops, core)
    show({"state": agent.supervisor.state.name, **counters.summary(), "out": str(folder)}, as_json)


def _ids(text: str) -> list[int]:
    try:
        return [int(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise UserError(f"--team takes system ids such as 2,3, not {text!r}") from None
