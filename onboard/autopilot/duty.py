"""What comes before and after the loop when an autopilot does the flying."""

import contextlib
import sys
from collections.abc import Callable, Iterator

from onboard.autopilot.commander import Commander
from onboard.autopilot.dialogue import Dialogue
from onboard.autopilot.loiter import send_to_loiter, steering_mark
from onboard.autopilot.preflight import Report, preflight
from onboard.autopilot.watchdog import Watchdog
from onboard.core.airframe import Airframe
from onboard.core.errors import UserError


def board(dialogue: Dialogue, airframe: Airframe, wait_s: float) -> Report:
    """Wait for the vehicle, and refuse it unless it passes preflight."""
    report = preflight(dialogue, airframe, wait_s)
    if report.failures:
        raise UserError(f"vehicle {dialogue.system} fails preflight: {'; '.join(report.failures)}")
    return report


@contextlib.contextmanager
def on_duty(dialogue: Dialogue, commander: Commander, running: Callable[[], bool]) -> Iterator[Callable[[], bool]]:
    """Yields the loop's `running`. However the loop ends, an aircraft that holds our targets is sent to loiter."""
    watchdog, mark, marked = Watchdog(), steering_mark(dialogue.system), False

    def still_running() -> bool:
        nonlocal marked
        watchdog.feed()
        if mark and commander.in_force != marked:
            marked = commander.in_force
            if marked:
                mark.touch()
            else:
                mark.unlink(missing_ok=True)
        return running()

    try:
        yield still_running
    finally:
        watchdog.close()
        try:
            if commander.in_force:
                print(f"vehicle {dialogue.system} is in {send_to_loiter(dialogue)[0]}", file=sys.stderr)
            if mark:
                mark.unlink(missing_ok=True)
        except UserError as error:  # the mark stays, so that the service tries again
            print(f"warning: could not select LOITER: {error}", file=sys.stderr)
