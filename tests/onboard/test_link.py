import contextlib
import errno
import os
import select
import socket
from unittest.mock import Mock

import pytest

from onboard.core.errors import UserError
from onboard.link.encoding import companion_heartbeat, vehicle_heartbeat
from onboard.link.frames import Decoder, Encoder
from onboard.link.link import Link
from onboard.link.transports import READ_SIZE
from onboard.link.url import Url

[BEAT] = Encoder(1, 1).encode([vehicle_heartbeat(15, True)])


def arrived(link):
    assert select.select([link.transport.handle], [], [], 10)[0]
    return [frame[4] for frame in link.receive()]


def sender_of(data):
    return [frame[1:3] for frame in Decoder().decode(data)]


@pytest.fixture
def udp():
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        peer.settimeout(10)
        yield peer


@pytest.mark.parametrize(
    ("text", "url"),
    [
        ("udp:14550", ("udpin", "127.0.0.1", 14550)),
        ("UDPOUT://localhost:9", ("udpout", "localhost", 9)),
        ("tcp:127.0.0.1:5760", ("tcp", "127.0.0.1", 5760)),
        ("/dev/ttyAMA0,57600", ("serial", "/dev/ttyAMA0", 57600)),
        ("serial:/dev/ttyUSB0", ("serial", "/dev/ttyUSB0", 115200)),
    ],
)
def test_urls(text, url):
    assert Url.parse(text) == url
    assert not Url.parse(text).needs_signing()


@pytest.mark.parametrize("text", ["", "udp:", "udp:host:70000", "http://localhost:80", "flight.tlog"])
def test_bad_urls_name_the_forms(text):
    with pytest.raises(UserError, match="udpout:"):
        Url.parse(text)


@pytest.mark.parametrize("text", ["udpin:0.0.0.0:14550", "udpout:192.0.2.1:14550", "tcp:127.0.0.1.invalid:5760"])
def test_a_link_off_loopback_needs_signing(monkeypatch, text):
    monkeypatch.setattr("onboard.link.link.open_transport", lambda url: pytest.fail("a socket was opened"))
    with pytest.raises(UserError, match="needs MAVLink signing"):
        Link(Url.parse(text), 1)


def test_a_port_in_use_is_named(udp):
    with pytest.raises(UserError, match=f"port {udp.getsockname()[1]} .* in use"):
        Link(Url("udpin", *udp.getsockname()), 1)


def test_a_udp_server_answers_only_those_who_sent_a_good_frame(udp):
    with contextlib.closing(Link(Url("udpin", "127.0.0.1", 0), 3)) as link:
        address = link.transport.handle.getsockname()
        udp.sendto(b"noise", address)
        assert (arrived(link), link.transport.peers) == ([], {})
        udp.sendto(BEAT, address)
        assert arrived(link) == [BEAT]
        link.send([companion_heartbeat(True)])
        assert sender_of(udp.recv(999)) == [(3, 191)]


def test_a_flood_is_read_a_bounded_part_at_a_time(udp):
    with contextlib.closing(Link(Url("udpout", *udp.getsockname()), 1)) as link:
        for _ in range(12):
            udp.sendto(BEAT * 200, link.transport.handle.getsockname())
        assert 0 < len(b"".join(arrived(link))) < 2 * READ_SIZE < 12 * 200 * len(BEAT)


def test_tcp_joins_split_frames_and_connects_again():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(10)
        with contextlib.closing(Link(Url("tcp", *server.getsockname()), 1)) as link:
            for _ in range(2):
                with server.accept()[0] as peer:
                    peer.sendall(BEAT[:5])
                    assert arrived(link) == []
                    peer.sendall(BEAT[5:])
                    assert arrived(link) == [BEAT]
                assert arrived(link) == []


def test_a_serial_port_drops_and_counts_what_it_cannot_send():
    master, slave = os.openpty()
    with contextlib.closing(Link(Url.parse(f"{os.ttyname(slave)},57600"), 2)) as link:
        os.write(master, BEAT)
        assert arrived(link) == [BEAT]
        link.send([companion_heartbeat(True)])
        assert sender_of(os.read(master, 999)) == [(2, 191)]
        for _ in range(200):
            link.send(100 * [companion_heartbeat(True)])
        assert link.dropped()["unsent"] > 0
    os.close(master)
    os.close(slave)


def test_a_peer_that_cannot_be_reached_does_not_cut_off_the_others():
    with contextlib.closing(Link(Url("udpin", "127.0.0.1", 0), 1)) as link, link.transport.handle:
        link.transport.peers = {"ground station": None, "autopilot": None}
        link.transport.handle = Mock(**{"sendto.side_effect": [OSError(errno.ENETUNREACH, "unreachable"), 21]})
        (frame,) = link.send([companion_heartbeat(True)])
        link.transport.handle.sendto.assert_called_with(frame, "autopilot")
        assert link.dropped()["unsent"] == 1
