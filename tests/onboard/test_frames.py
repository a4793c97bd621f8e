"""Our frames and signatures against pymavlink's."""

import random

import pytest

from onboard.core.errors import UserError
from onboard.link import messages
from onboard.link.frames import Decoder, Encoder
from onboard.link.lease import leased_signer
from onboard.link.messages import ATTITUDE, HEARTBEAT, TRACK, TUNNEL, Layout, mavlink
from onboard.link.signing import STAMPS_PER_S, Signer, load_key

KEY = bytes(range(32))
HOUR = 3600 * STAMPS_PER_S


def stock(key=None, ahead=STAMPS_PER_S):
    mav = mavlink.MAVLink(None, 7, 1)
    if key:
        mav.signing.secret_key, mav.signing.sign_outgoing = key, True
        mav.signing.timestamp = Signer(key).timestamp + ahead
    return mav


def attitude(mav, boot_ms=5):
    return mav.attitude_encode(boot_ms, 0.5, -0.25, 1.0, 0.0, 0.0, 0.0).pack(mav)


def test_our_frames_are_pymavlinks_byte_for_byte():
    mav = stock()
    assert Encoder(7, 1).encode([ATTITUDE(5, 0.5, -0.25, 1.0, 0, 0, 0)]) == [attitude(mav)]
    track = mav.adsb_vehicle_encode(9, -10, 20, 1, 30, 40, 50, -60, b"", 14, 2, 15, 77).pack(mav)
    assert Encoder(7, 1).encode([TRACK(9, -10, 20, 30, 40, 50, -60, 15, 77, 1, 14, 2)]) == [track]
    tunnel = mav.tunnel_encode(0, 0, 40_000, 2, [3, 4] + 126 * [0]).pack(mav)
    assert Encoder(7, 1).encode([TUNNEL(40_000, 0, 0, 2, b"\3\4")]) == [tunnel]


@pytest.mark.parametrize("key", [None, KEY])
def test_a_new_key_on_the_link_is_not_passed_on_to_be_logged(key):
    mav, decoder = stock(key), Decoder(key and Signer(key))
    secret, other = mav.setup_signing_encode(1, 1, list(range(1, 33)), 0).pack(mav), attitude(mav)
    assert [frame[4] for frame in decoder.decode(secret + other)] == [other]
    assert decoder.malformed == decoder.unauthentic == 0


def test_a_layout_refuses_fields_out_of_wire_order():
    with pytest.raises(ValueError, match="travel in the order"):
        Layout("heartbeat", "type custom_mode")


def test_truncated_payloads_are_padded():
    [(message_id, system, component, payload, _)] = Decoder().decode(attitude(stock()))
    assert (message_id, system, component) == (30, 7, 1)
    assert ATTITUDE.unpack(payload) == (5, 0.5, -0.25, 1.0, 0.0, 0.0, 0.0)


def test_a_stream_may_be_cut_anywhere_and_hold_noise():
    mav, decoder, rng = stock(), Decoder(stream=True), random.Random(0)
    data = b"".join(attitude(mav, k) + rng.choice([b"", b"\xfd", b"\xfd\xff\0noise"]) for k in range(200)) + bytes(300)
    frames = [frame for start in range(0, len(data), 7) for frame in decoder.decode(data[start : start + 7])]
    assert [ATTITUDE.unpack(frame[3])[0] for frame in frames] == list(range(200))


def test_a_damaged_frame_does_not_hide_the_next():
    first, decoder = bytearray(attitude(stock(), 1)), Decoder()
    first[1] = 200
    assert [ATTITUDE.unpack(frame[3])[0] for frame in decoder.decode(bytes(first) + attitude(stock(), 2))] == [2]
    assert decoder.malformed == 1


def test_signatures_pass_both_ways():
    signer = Signer(KEY)
    [frame] = Encoder(1, messages.COMPANION, signer).encode([HEARTBEAT(0, 18, 8, 0, 4, 3)])
    assert stock(KEY, ahead=0).parse_char(frame).get_signed()
    assert len(Decoder(signer).decode(attitude(stock(KEY)))) == 1


def test_unsigned_altered_and_repeated_frames_are_refused():
    decoder, good = Decoder(Signer(KEY)), attitude(stock(KEY))
    assert decoder.decode(attitude(stock()) + good[:-1] + bytes([good[-1] ^ 1])) == []
    assert len(decoder.decode(good + good)) == 1
    assert decoder.unauthentic == 3


def test_a_wrong_key_frame_does_not_lock_out_the_real_sender():
    decoder = Decoder(Signer(KEY))
    assert decoder.decode(attitude(stock(b"x" * 32, ahead=HOUR))) == []
    assert len(decoder.decode(attitude(stock(KEY)))) == 1


@pytest.mark.parametrize("ahead", [STAMPS_PER_S, HOUR])
def test_an_old_frame_does_not_replay_after_a_restart(tmp_path, ahead):
    (key_file := tmp_path / "key").write_bytes(KEY)
    peer = stock(KEY, ahead)
    old = attitude(peer)
    with leased_signer(key_file, 1) as signer:
        assert len(Decoder(signer).decode(old)) == 1
    with leased_signer(key_file, 1) as signer:
        assert Decoder(signer).decode(old) == []
        peer.parse_char(Encoder(1, messages.COMPANION, signer).encode([HEARTBEAT(0, 18, 8, 0, 4, 3)])[0])
        assert len(Decoder(signer).decode(attitude(peer))) == 1


def test_an_old_frame_does_not_replay_after_a_crash(tmp_path):
    (key_file := tmp_path / "key").write_bytes(KEY)
    old = attitude(stock(KEY, 5 * STAMPS_PER_S))
    with leased_signer(key_file, 1) as crashed, leased_signer(key_file, 1) as restarted:
        assert len(Decoder(crashed).decode(old)) == 1
        assert Decoder(restarted).decode(old) == []


def test_key_files(tmp_path):
    path = tmp_path / "key"
    path.write_bytes(b"\xef\xbb\xbf" + KEY.hex().upper().encode() + b"\r\n")
    assert load_key(path) == KEY
    path.write_text(KEY.hex(), "utf-16")  # as PowerShell's `>` saves it
    with pytest.raises(UserError, match="saved as UTF-8"):
        load_key(path)
    for content, cause in ((b"secret", "32 bytes"), (b"\xff" * 40, "32 bytes"), (bytes(32), "all zeros")):
        path.write_bytes(content)
        with pytest.raises(UserError, match=cause):
            load_key(path)
