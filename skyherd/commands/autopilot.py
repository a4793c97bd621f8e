"""`skyherd preflight` and `skyherd loiter`."""

from pathlib import Path
from typing import Annotated

import typer

from onboard.core.errors import UserError
from skyherd.options import Json, Key, check_duration
from skyherd.output import show
from skyherd.vehicle import Connect, SettingsFile, System, linked, options_of

Wait = Annotated[float, typer.Option(callback=check_duration, help="Seconds to wait for the vehicle.")]


def preflight(
    settings: SettingsFile = None,
    connect: Connect = None,
    system: System = None,
    key: Key = None,
    bundle: Annotated[Path | None, typer.Option(help="The shadow bundle whose airframe it must suit.")] = None,
    wait: Wait = 10.0,
    json: Json = False,
) -> None:
    """Check that an autopilot is fit to be steered, changing none of its settings. Exits with 1 if it is not."""
    from onboard.autopilot import preflight as checks
    from onboard.autopilot.dialogue import Dialogue
    from sitl.bundles import open_bundle

    options = options_of(settings, connect=connect, system=system, key=key, bundle=bundle)
    manifest = open_bundle(Path(options.bundle)).manifest
    if manifest.task != "shadow":
        raise UserError(f"{options.bundle} is a {manifest.task} bundle, and only a shadow bundle steers an autopilot")
    with linked(options) as link:
        report = checks.preflight(Dialogue(link, options.system), manifest.airframe, wait)
    verdicts = {name: "; ".join(problems) or "ok" for name, problems in report.problems.items()}
    show({"passed": not report.failures, "firmware": report.firmware, "simulated": report.simulated} | verdicts, json)
    if report.failures:
        raise typer.Exit(1)


def loiter(
    settings: SettingsFile = None,
    connect: Connect = None,
    system: System = None,
    key: Key = None,
    wait: Wait = 5.0,
    json: Json = False,
) -> None:
    """Send an aircraft that is in GUIDED to LOITER. In any other mode it is left alone."""
    from onboard.autopilot.dialogue import Dialogue
    from onboard.autopilot.loiter import send_to_loiter, steering_mark

    options = options_of(settings, connect=connect, system=system, key=key)
    if (mark := steering_mark(options.system)) and not mark.exists():
        show({"mode": None, "changed": False}, json)
        return
    with linked(options) as link:
        mode, changed = send_to_loiter(Dialogue(link, options.system), wait)
    if mark:
        mark.unlink(missing_ok=True)
    show({"mode": mode, "changed": changed}, json)
