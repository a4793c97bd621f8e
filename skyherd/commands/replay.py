"""`skyherd replay`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onboard.core.errors import UserError
from skyherd.options import Json
from skyherd.output import show

if TYPE_CHECKING:
    from onboard.inference.bundle import Bundle
    from onboard.log.reader import FlightLog


def replay(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A flight's folder, or one vehicle's log.")],
    bundle: Annotated[Path | None, typer.Option(help="The default is the bundle that flew.")] = None,
    as_json: Json = False,
) -> None:
    """Run a flight again from its logs, and count the ticks that come out differently. Exits with 1 if any do."""
    from onboard.inference.bundle import load_bundle
    from onboard.log import replay as logs
    from onboard.log.reader import find_logs

    chosen = bundle and load_bundle(bundle)
    results = {log.header.setup.system: logs.replay(log, chosen or _flown(log)) for log in find_logs(folder)}
    mismatches = sum(each.mismatches for each in results.values())
    first = {f"vehicle {system}": each.first_mismatch_s for system, each in results.items() if each.mismatches}
    totals = {"vehicles": len(results), "ticks": sum(each.ticks for each in results.values()), "mismatches": mismatches}
    show(totals | {"first_mismatch_s": first} if first else totals, as_json)
    if mismatches:
        raise typer.Exit(1)


def _flown(log: "FlightLog") -> "Bundle":
    """The bundle where it was, or a shipped one, since the log may come from another machine."""
    from onboard.inference.bundle import MANIFEST, load_bundle
    from onboard.log.records import bundle_hash
    from sitl.bundles import SHIPPED

    for path in (Path(log.header.bundle), *SHIPPED.values()):
        if (path / MANIFEST).is_file() and bundle_hash(path) == log.header.bundle_sha256:
            return load_bundle(path)
    raise UserError(f"{log.path} was flown with {log.header.bundle}, which has changed or moved: name it with --bundle")
