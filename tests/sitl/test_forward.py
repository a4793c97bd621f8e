import contextlib
import socket

from onboard.link.messages import mavlink


def test_a_ground_station_that_only_listens_hears_every_vehicle_and_runtime(cli, tmp_path):
    heard, parser = set(), mavlink.MAVLink(None)
    with socket.socket(type=socket.SOCK_DGRAM) as station:
        station.bind(("127.0.0.1", 0))
        cli("fly", "1v1", "--duration", 0.2, "--out", tmp_path, "--forward", station.getsockname()[1])
        with contextlib.suppress(BlockingIOError):
            while True:
                for message in parser.parse_buffer(station.recv(65_535, socket.MSG_DONTWAIT)):
                    heard.add((message.get_srcSystem(), message.get_srcComponent(), message.get_type()))
    kinds = (1, "HEARTBEAT"), (1, "GLOBAL_POSITION_INT"), (191, "HEARTBEAT")
    assert heard >= {(system, *kind) for system in (1, 2) for kind in kinds}


def test_telemetry_is_not_forwarded_to_a_vehicle(cli):
    assert "a vehicle's own" in cli("fly", "1v1", "--port", 14600, "--forward", 14601, refused=True)
