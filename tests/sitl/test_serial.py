"""The serial path, on a pseudo-terminal."""

import contextlib
import os

import pytest

from onboard.autopilot.duty import board
from onboard.autopilot.loiter import send_to_loiter
from onboard.core.errors import UserError
from onboard.core.layout import ROLL
from onboard.link.frames import Encoder
from onboard.link.link import Link
from onboard.link.messages import companion_heartbeat
from onboard.link.url import Url
from tests.processes import until
from tests.sitl.bench import AIRFRAME, Bench


def test_preflight_steering_and_loiter_fit_57600_baud():
    with contextlib.closing(Bench(57_600)) as bench:
        board(bench.dialogue, AIRFRAME, 5)
        bench.wait(2)
        wire = bench.wire
        wire.carried, wire.backlog = {"down": bytearray(), "up": bytearray()}, 0
        bench.fly(10, (0.3, 1.0, 27.0))
        assert bench.state[ROLL] > 0.6 and not bench.commander.refused(bench.time_s)
        assert 1200 < len(wire.carried["down"]) / 10 < 1700 and 600 < len(wire.carried["up"]) / 10 < 800
        assert wire.backlog < 0.05 * wire.capacity and not any(bench.link.dropped().values())
        assert send_to_loiter(bench.dialogue) == ("LOITER", True)


def test_a_slower_line_is_refused():
    with contextlib.closing(Bench(38_400)) as bench, pytest.raises(UserError, match="38400 baud is too slow"):
        board(bench.dialogue, AIRFRAME, 5)


def test_a_device_that_goes_and_comes_back_is_opened_again(tmp_path, monkeypatch):
    monkeypatch.setattr("onboard.link.transports._RECONNECT_S", 0.0)
    device, frame, link = tmp_path / "by-id", Encoder(1, 1).encode([companion_heartbeat(True)])[0], None
    for _ in range(2):
        master, slave = os.openpty()
        device.symlink_to(os.ttyname(slave))
        link = link or Link(Url.parse(str(device)), 1)
        assert link.receive() == []
        os.write(master, frame)
        assert until(link.receive)[0][4] == frame
        device.unlink()
        os.close(master)
        os.close(slave)
        assert link.receive() == link.receive() == []
        link.send([companion_heartbeat(True)])
    assert link.dropped()["unsent"] == 2
    link.close()
