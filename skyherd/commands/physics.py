"""`skyherd physics`."""

import contextlib
import select
import sys
from typing import Annotated

import typer

from skyherd.options import Airframe, Json, Seed
from skyherd.output import show

_POLL_S = 0.2


def physics(
    port: Annotated[int, typer.Option(min=1024, max=65_535, help="On loopback; add 10 for each SITL instance.")] = 9002,
    airframe: Airframe = "aerosonde",
    ground: Annotated[float, typer.Option(help="Metres above sea level, as in SITL's --home.")] = 0.0,
    wind: Annotated[float, typer.Option(help="The wind's speed in m/s.")] = 0.0,
    wind_from: Annotated[float, typer.Option(help="Where it blows from, in degrees.")] = 0.0,
    turbulence: Annotated[float, typer.Option(help="The gusts' standard deviation in m/s.")] = 0.0,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Be the aircraft for an ArduPlane SITL that runs with `--model JSON`, until Ctrl-C."""
    from onboard.core import settings
    from onboard.core.errors import UserError
    from onboard.link.transports import open_transport
    from onboard.link.url import LOOPBACK, Url
    from onboard.runtime.signals import stop_requests
    from sitl.airframes import load_aircraft
    from sitl.ardupilot import PARAMETERS
    from sitl.ardupilot.aircraft import Launched
    from sitl.ardupilot.backend import Backend
    from sitl.scenarios import Wind

    if not 0.0 <= ground <= 4000.0:
        raise UserError("--ground takes 0 to 4000 m")
    air = settings.convert({"speed_mps": wind, "from_deg": wind_from, "turbulence_mps": turbulence}, Wind, "the wind")
    aircraft, server = load_aircraft(airframe), open_transport(Url("udpin", LOOPBACK, port))
    with contextlib.closing(server.handle), stop_requests() as stops:
        backend = Backend(lambda: Launched(aircraft, air, ground, seed))
        backend.aircraft.sense(0.0)  # compiles
        usage = f"--model JSON --defaults {PARAMETERS} --home LAT,LON,{ground:g},0"
        print(f"waiting on port {port} for: arduplane {usage}", file=sys.stderr)
        while not stops:
            if select.select([server.handle], [], [], _POLL_S)[0] and (answer := backend.answer(server.read())):
                server.trust_sender()
                server.write(answer)
    counts = {"restarts": backend.restarts, "ignored": backend.ignored}
    show({"sim_s": backend.time_s, "on_ground": backend.aircraft.down, **counts}, json)
