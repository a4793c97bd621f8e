"""`skyherd preflight` and `skyherd loiter`."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onboard.core.errors import UserError
from skyherd.options import Json, check_duration
from skyherd.output import show

if TYPE_CHECKING:
    from onboard.autopilot.dialogue import Dialogue
    from onboard.runtime.options import Options

File = Annotated[Path | None, typer.Option("--settings", help="The runtime's settings. Options override them.")]
Connect = Annotated[str | None, typer.Option(help="The link, as for `skyherd run`.")]
System = Annotated[int | None, typer.Option(min=1, max=250, help="The vehicle's MAVLink system id; 1 by default.")]
Key = Annotated[Path | None, typer.Option(help="A signing key file; required off loopback.")]
Wait = Annotated[float, typer.Option(callback=check_duration, help="Seconds to wait for the vehicle.")]


def preflight(
    settings: File = None,
    connect: Connect = None,
    system: System = None,
    key: Key = None,
    bundle: Annotated[Path | None, typer.Option(help="The shadow bundle whose airframe it must suit.")] = None,
    wait: Wait = 10.0,
    as_json: Json = False,
) -> None:
    """Check that an autopilot is fit to be steered, changing none of its settings. Exits with 1 if it is not."""
    from onboard.autopilot import preflight as checks
    from sitl.bundles import open_bundle

    options = _options(settings, connect=connect, system=system, key=key, bundle=bundle)
    manifest = open_bundle(Path(options.bundle)).manifest
    if manifest.task != "shadow":
        raise UserError(f"{options.bundle} is a {manifest.task} bundle, and only a shadow bundle steers an autopilot")
    with _dialogue(options) as dialogue:
        report = checks.preflight(dialogue, manifest.airframe, wait)
    verdicts = {name: "; ".join(problems) or "ok" for name, problems in report.problems.items()}
    show(
        {"passed": not report.failures, "firmware": report.firmware, "simulated": report.simulated} | verdicts, as_json
    )
    if report.failures:
        raise typer.Exit(1)


def loiter(
    settings: File = None,
    connect: Connect = None,
    system: System = None,
    key: Key = None,
    wait: Wait = 5.0,
    as_json: Json = False,
) -> None:
    """Send an aircraft that is in GUIDED to LOITER. In any other mode it is left alone."""
    from onboard.autopilot.loiter import send_to_loiter, steering_mark

    options = _options(settings, connect=connect, system=system, key=key)
    if (mark := steering_mark(options.system)) and not mark.exists():
        show({"mode": None, "changed": False}, as_json)
        return
    with _dialogue(options) as dialogue:
        mode, changed = send_to_loiter(dialogue, wait)
    if mark:
        mark.unlink(missing_ok=True)
    show({"mode": mode, "changed": changed}, as_json)


def _options(file: Path | None, **given: str | int | Path | None) -> "Options":
    from onboard.runtime.options import Options, load_options

    return (load_options(file) if file else Options()).overridden(**given)


@contextlib.contextmanager
def _dialogue(options: "Options") -> Iterator["Dialogue"]:
    from onboard.autopilot.dialogue import Dialogue
    from onboard.link.lease import leased_signer
    from onboard.link.link import Link

    url, system = options.url(), options.system
    signing = leased_signer(Path(options.key), system) if options.key else contextlib.nullcontext()
    with signing as signer, contextlib.closing(Link(url, system, signer)) as link:
        yield Dialogue(link, system)
