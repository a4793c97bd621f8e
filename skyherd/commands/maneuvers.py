"""`skyherd evaluate maneuvers`."""

from typing import Annotated

import typer

from skyherd.options import Airframe, Json, Seed
from skyherd.output import show


def maneuvers(
    airframe: Airframe = "f16",
    episodes: Annotated[int, typer.Option(min=1, max=10_000, help="How many scripts to fly.")] = 20,
    seed: Seed = 0,
    noise: Annotated[float, typer.Option(min=0, max=100, help="Sensor noise, in multiples of the typical.")] = 0,
    json: Json = False,
) -> None:
    """Test the manoeuvre filter on scripted manoeuvres, and give its confusion matrix."""
    from sitl.airframes import load_aircraft
    from sitl.evaluation.maneuvers import evaluate_maneuvers

    result = evaluate_maneuvers(load_aircraft(airframe), episodes, seed, noise)
    if json:
        show(result, json)
        return
    names, confusion = result.pop("classes"), result.pop("confusion")
    show(result, json)
    print()
    for title, cells in zip(["flown \\ label", *names], [names, *confusion], strict=True):
        print(f"{title:<13}" + "".join(f"{cell:>12}" for cell in cells))
