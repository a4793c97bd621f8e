"""`skyherd run`, and pymavlink as a ground station, on a simulated vehicle."""

import contextlib
import json
import signal
import socket

import pytest

from onboard.core.errors import UserError
from onboard.link.link import Link
from onboard.link.messages import mavlink
from onboard.link.url import Url
from onboard.log.reader import read_tlog
from onboard.runtime.service import find_vehicle
from tests.processes import free_port, start, until
from tests.sitl.flights import write_scenario


class Station:
    def __init__(self, port):
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.settimeout(0.1)
        self.address, self.mav = ("127.0.0.1", port), mavlink.MAVLink(self, 255, 190)

    def write(self, data):
        self.socket.sendto(data, self.address)

    def close(self):
        self.socket.close()

    def expect(self, kind, **fields):
        def look():
            self.mav.heartbeat_send(mavlink.MAV_TYPE_GCS, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)
            with contextlib.suppress(TimeoutError):
                while True:
                    for message in self.mav.parse_buffer(self.socket.recv(65_535)):
                        if message.get_type() == kind and fields.items() <= message.to_dict().items():
                            return message
                    self.socket.settimeout(0.005)

        return until(look)

    def command(self, component, command, first, second=0):
        self.mav.command_long_send(1, component, command, 0, first, second, 0, 0, 0, 0, 0)
        return self.expect("COMMAND_ACK", command=command).result


def test_a_ground_station_sees_and_commands_the_vehicle_and_its_runtime(cli, tmp_path):
    port = free_port()
    scenario = write_scenario(tmp_path, top=f"port = {port}\nexternal = [1]\norigin = {{lat_deg = 47, lon_deg = 8}}")
    with contextlib.ExitStack() as stack:
        station = stack.enter_context(contextlib.closing(Station(port)))
        stack.callback(
            (world := stack.enter_context(start("fly", scenario, "--realtime", "--out", tmp_path))).terminate
        )
        assert station.expect("HEARTBEAT", custom_mode=15).base_mode & mavlink.MAV_MODE_FLAG_HIL_ENABLED
        assert station.expect("GLOBAL_POSITION_INT").lat / 1e7 == pytest.approx(46.9, abs=0.1)
        assert station.expect("ADSB_VEHICLE", ICAO_address=2, emitter_type=14).lon / 1e7 == pytest.approx(8, abs=0.2)
        runtime = stack.enter_context(start("run", "--connect", f"udpout:{port}", "--out", tmp_path, "--json"))
        stack.callback(runtime.terminate)
        assert station.expect("RC_CHANNELS_OVERRIDE").get_srcComponent() == 191
        assert station.command(1, mavlink.MAV_CMD_COMPONENT_ARM_DISARM, 0) == mavlink.MAV_RESULT_DENIED
        assert station.command(1, mavlink.MAV_CMD_DO_SET_MODE, 1, 99) == mavlink.MAV_RESULT_DENIED
        assert station.command(1, mavlink.MAV_CMD_DO_SET_SERVO, 1) == mavlink.MAV_RESULT_UNSUPPORTED
        assert station.command(1, mavlink.MAV_CMD_DO_SET_MODE, 1, 12) == mavlink.MAV_RESULT_ACCEPTED
        station.expect("STATUSTEXT", text="Skyherd RELEASED: NOT_GUIDED")
        assert station.command(1, mavlink.MAV_CMD_DO_SET_MODE, 1, 15) == mavlink.MAV_RESULT_ACCEPTED
        until(lambda: station.command(191, mavlink.MAV_CMD_NAV_GUIDED_ENABLE, 1) == mavlink.MAV_RESULT_ACCEPTED)
        station.expect("RC_CHANNELS_OVERRIDE")
        runtime.send_signal(signal.SIGINT)
        result = json.loads(runtime.communicate(timeout=60)[0])
        assert (runtime.returncode, world.poll()) == (0, None) and "NOT_GUIDED" in result["faults"]
    parting = mavlink.MAVLink(None).parse_char(list(read_tlog(tmp_path / "vehicle-01.tlog"))[-1])
    assert (parting.get_type(), parting.chan1_raw, parting.chan3_raw) == ("RC_CHANNELS_OVERRIDE", 0, 0)
    assert cli("replay", tmp_path)["mismatches"] == 0


@pytest.mark.parametrize(
    ("system", "cause"),
    [(1, "not simulated.*simulation only"), (9, "no heartbeat from vehicle 1 .* vehicle 9 is there")],
)
def test_run_refuses_the_wrong_vehicle(system, cause):
    with (
        contextlib.closing(Link(Url("udpin", "127.0.0.1", 0), 1)) as link,
        contextlib.closing(Station(link.transport.handle.getsockname()[1])) as vehicle,
    ):
        mavlink.MAVLink(vehicle, system, 1).heartbeat_send(1, 3, mavlink.MAV_MODE_FLAG_SAFETY_ARMED, 15, 4)
        with pytest.raises(UserError, match=cause):
            find_vehicle(link, 1, 0.2)
