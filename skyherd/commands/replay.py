"""`skyherd replay`."""

import typer

from skyherd.options import Flight, FlownBundle, Json
from skyherd.output import show


def replay(
    folder: Flight,
    bundle: FlownBundle = None,
    json: Json = False,
) -> None:
    """Run a flight again from its logs, and count the ticks that come out differently. Exits with 1 if any do."""
    from onboard.log import replay as logs
    from onboard.log.bundles import flown_bundle
    from onboard.log.reader import find_logs
    from sitl.bundles import SHIPPED, open_bundle

    chosen = bundle and open_bundle(bundle)
    results = {
        log.header.setup.system: logs.replay(log, chosen or flown_bundle(log, SHIPPED.values()))
        for log in find_logs(folder)
    }
    mismatches = sum(each.mismatches for each in results.values())
    first = {f"vehicle {system}": each.first_mismatch_s for system, each in results.items() if each.mismatches}
    totals = {"vehicles": len(results), "ticks": sum(each.ticks for each in results.values()), "mismatches": mismatches}
    show(totals | {"first_mismatch_s": first} if first else totals, json)
    if mismatches:
        raise typer.Exit(1)
