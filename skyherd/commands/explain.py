"""`skyherd explain`."""

import msgspec

from onboard.core.errors import UserError
from skyherd.options import Flight, FlownBundle, Json, Seed
from skyherd.output import printable, show


def explain(
    folder: Flight,
    bundle: FlownBundle = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Say what each vehicle did in a logged flight, and why."""
    from onboard.explain.timeline import explain_flight
    from onboard.log.reader import find_logs
    from sitl.bundles import SHIPPED, open_bundle

    timeline = explain_flight(find_logs(folder), open_bundle(bundle) if bundle else None, seed, SHIPPED.values())
    if timeline.notes and not timeline.segments:
        raise UserError(timeline.notes[0])
    if json:
        show(msgspec.structs.asdict(timeline), json)
        return
    changes = {(switch.vehicle, switch.time_s) for switch in timeline.switches}
    lines = [
        (each.start_s, each.vehicle, f"{each.start_s:.1f} s, vehicle {each.vehicle}, {each.maneuver}: as first seen")
        for each in timeline.segments
        if (each.vehicle, each.start_s) not in changes
    ]
    lines += [(each.time_s, each.vehicle, each.text) for each in timeline.assignments]
    lines += [(each.time_s, each.vehicle, each.text) for each in timeline.switches]
    for text in [*timeline.notes, *(line[2] for line in sorted(lines, key=lambda line: line[:2]))]:
        print(printable(text))
