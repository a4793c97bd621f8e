"""Approvals, orders and parameters: what the shadow runtime follows, and on whose word."""

import math
import threading

import pytest

from onboard.core.layout import DOWN
from onboard.link.link import Link
from onboard.link.messages import mavlink
from onboard.link.url import LOOPBACK, Url
from onboard.operator.protocol import APPROVE, HOLD, RECALL, REVOKE, Refusal, hashed_address
from onboard.shadow.modes import Mode
from tests.onboard.shadow_bench import (
    ACCEPTED,
    ALL_VALID,
    DENIED,
    DRONE,
    FRAME,
    MAC,
    Bench,
    adsb,
    following,
    heard,
    other_system,
    remote_id,
    targets,
)


@pytest.mark.parametrize(
    ("track", "messages"), [(DRONE, [adsb()]), (hashed_address(MAC), [remote_id()]), (42, other_system(1000))]
)
def test_a_uav_from_each_source_is_followed_once_it_is_approved(track, messages):
    bench = Bench()
    bench.run(1, *messages)
    assert bench.report(track)[: DOWN + 1] == pytest.approx([0, 3000, -100], abs=0.02) and bench.followed() is None
    assert bench.ask(APPROVE, track) == [(ACCEPTED, 0)]
    bench.run(1.5)
    assert bench.followed() == track and bench.journal == [("track", track, 0), ("approved", track, 255)]


@pytest.fixture(scope="module")
def alone():
    return targets(Bench().run(4))


@pytest.mark.parametrize(
    ("track", "messages", "answer"),
    [
        (None, [adsb(), remote_id(), *other_system(1000)], None),
        (DRONE, [adsb(emitter=1)], Refusal.NOT_A_UAV),
        (DRONE, [adsb(emitter=7)], Refusal.NOT_A_UAV),
        (DRONE, [adsb(emitter=0)], Refusal.NOT_A_UAV),
        (DRONE, [adsb(emitter=99)], Refusal.NOT_A_UAV),
        (DRONE, [adsb(emitter=1), adsb(emitter=14)], Refusal.NOT_A_UAV),  # once called crewed
        (DRONE, [adsb(flags=ALL_VALID - 2)], Refusal.NOT_A_UAV),  # no altitude
        (DRONE, [adsb(flags=ALL_VALID - 1)], Refusal.NO_SUCH_TRACK),  # no position
        (DRONE, [adsb(age=20)], Refusal.NO_SUCH_TRACK),
        (DRONE + 1, [adsb()], Refusal.NO_SUCH_TRACK),
        (DRONE + 0.5, [adsb(7)], Refusal.BAD_NUMBER),
        (math.nan, [adsb()], Refusal.BAD_NUMBER),
        (42, other_system(1000, kind=None), Refusal.NOT_A_UAV),
        (42, other_system(1000, kind=mavlink.MAV_TYPE_GROUND_ROVER), Refusal.NO_SUCH_TRACK),
        (hashed_address(MAC), [remote_id(), adsb(hashed_address(MAC))], Refusal.NOT_A_UAV),  # two under one number
    ],
)
def test_an_unapproved_crewed_or_unknown_track_changes_no_command(alone, track, messages, answer):
    bench = Bench()
    outbox = bench.run(1, *messages)
    assert bench.ask(APPROVE, track) == [(DENIED, answer)] if answer else bench.tick() is not None
    assert targets(outbox + bench.run(3 - 1 / 60, *messages)) == alone


@pytest.mark.parametrize(
    ("end", "event"),
    [
        (lambda bench: bench.ask(REVOKE, DRONE), "revoked"),
        (lambda bench: bench.ask(APPROVE, 0), "revoked"),
        (lambda bench: (bench.ask(RECALL), bench.ask(HOLD, 1)), "revoked"),
        (lambda bench: bench.run(58, adsb()), "expired"),
        (lambda bench: bench.tick(adsb(emitter=1)), "voided"),
        (lambda bench: bench.tick(adsb(emitter=0)), "voided"),
        (lambda bench: bench.run(31), "lost"),
    ],
)
def test_an_approval_that_has_ended_stops_the_following_at_the_next_decision_and_for_good(end, event):
    bench = following()
    end(bench)
    bench.run(0.2)
    assert bench.followed() is None and event in [each[0] for each in bench.journal if each[1] == DRONE]
    bench.run(3, adsb())
    assert (bench.followed(), bench.agent.pilot.kind.mode(0)) == (None, Mode.WAIT)


def test_a_track_that_takes_over_an_approved_tracks_slot_is_not_followed():
    bench = following()
    slot = bench.agent.tracks.slot_of[DRONE]
    while DRONE in bench.agent.tracks.slot_of:
        bench.tick()
    bench.run(2, adsb(DRONE + 1))
    assert (bench.agent.tracks.slot_of[DRONE + 1], bench.followed()) == (slot, None)


def test_a_leaders_assignment_is_no_approval_and_a_teammate_cannot_be_approved():
    bench = Bench(team=(1, 2))
    bench.run(1, adsb(), *other_system(1000, system=2))
    bench.agent.pilot.assignment[0, 0] = bench.agent.tracks.slot_of[DRONE]
    bench.run(0.2)
    assert bench.followed() is None and bench.ask(APPROVE, 2) == [(DENIED, Refusal.NO_SUCH_TRACK)]


def test_a_hold_keeps_approvals_and_tells_the_team_and_a_recall_flies_home():
    bench = following()
    bench.ask(HOLD, 0)
    beats = heard(bench.run(1, adsb()), "HEARTBEAT")
    assert bench.followed() is None and {beat.system_status for beat in beats} == {mavlink.MAV_STATE_STANDBY}
    bench.ask(HOLD, 1)
    bench.run(2, adsb())
    assert bench.followed() == DRONE
    assert bench.ask(RECALL, target=(1, 0)) == bench.ask(RECALL, target=(2, 191)) == []  # those are not for us
    assert bench.ask(RECALL, target=(0, 191)) == [(ACCEPTED, 0)]
    bench.run(1, adsb())
    assert (bench.followed(), bench.agent.pilot.kind.mode(0)) == (None, Mode.RECALL)


@pytest.mark.parametrize("seconds", [-1, 0.5, 3601, math.inf])
def test_an_approval_cannot_last_for_ever(seconds):
    bench = Bench()
    bench.tick(adsb())
    assert bench.ask(APPROVE, DRONE, seconds) == [(DENIED, Refusal.BAD_NUMBER)]


def test_settings_and_status_are_parameters():
    values = following().parameters(mavlink.MAVLink_param_request_list_message(1, 191))
    assert values == {
        "SH_STANDOFF": 100,
        "SH_ABOVE": 20,
        "SH_APPROVAL": 600,
        "SH_BERTH": 500,
        "SH_STATE": 1,
        "SH_FAULTS": 0,
        "SH_ORDER": 0,
        "SH_MODE": Mode.ORBIT,
        "SH_FOLLOWED": DRONE,
        "SH_TRACKS": 1,
        "SH_APPROVED": 1,
    }


@pytest.mark.parametrize(
    ("name", "value", "after"),
    [
        *(("SH_STANDOFF", value, 100) for value in (59.9, 0, -100, math.nan, math.inf)),
        ("SH_STANDOFF", 60, 60),
        ("SH_BERTH", 299, 500),
        ("SH_BERTH", math.nan, 500),
        ("SH_APPROVAL", 1e6, 600),
        ("SH_APPROVED", 5, 1),
    ],
)
def test_no_parameter_goes_past_its_limit(name, value, after):
    bench = following()
    assert bench.parameters(mavlink.MAVLink_param_set_message(1, 191, name.encode(), value, 9)) == {name: after}
    assert bench.agent.pilot.policy.observation[0, 1] == (after if name == "SH_STANDOFF" else 100)


@pytest.fixture
def served():
    """A runtime that hears eight drones and an aeroplane, behind a loopback port."""
    bench, link, done = Bench(), Link(Url("udpin", LOOPBACK, 0), 1), threading.Event()

    def serve():
        while not done.wait(0.004):
            tracks = [adsb(DRONE + n, emitter=1 if n == 8 else 14) for n in range(9 * (bench.index % 60 == 1))]
            link.send(bench.step(bench.frames(*tracks) + link.receive()))

    (thread := threading.Thread(target=serve)).start()
    yield bench, ("--connect", f"udpout:{link.transport.handle.getsockname()[1]}", "--wait", 60)
    done.set()
    thread.join()
    link.close()


def test_the_operator_command(cli, served, monkeypatch):
    bench, link = served
    monkeypatch.setattr("onboard.operator.client._ROLL_CALL_S", 0.0)
    assert cli("operator", "approve", hex(DRONE), "--seconds", 3000, *link)["vehicles"][0]["answer"] == "accepted"
    assert "not reported as a UAV" in cli("operator", "approve", DRONE + 8, *link, refused=True)
    assert "vehicle 2 was not heard" in cli("operator", "hold", "--system", 2, *link, refused=True)
    (vehicle,) = cli("operator", "list", *link)["vehicles"]
    first, *_, last = tracks = vehicle["tracks"]
    assert [row["track"] - DRONE for row in tracks] == list(range(9)) and last["category"] == "CREWED"
    assert (first["lat_deg"], first["lon_deg"]) == pytest.approx(FRAME.to_geodetic(0, 3000), abs=1e-6)
    assert (first["altitude_m"], last["approved_s"]) == (100, 0) and 600 < first["approved_s"] <= 3000
    cli("operator", "recall", *link)
    (vehicle,) = cli("operator", "list", *link)["vehicles"]
    assert (vehicle["order"], vehicle["tracks"][0]["approved_s"]) == ("RECALL", 0)
    assert ("revoked", DRONE, 254) in bench.journal


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["approve"], "takes a track"),
        (["approve", "all"], "a number"),
        (["approve", 0], "a number"),
        (["hold", 5], "no"),
    ],
)
def test_an_operators_mistake_is_named(cli, tmp_path, arguments, cause):
    assert cause in cli("operator", *arguments, "--connect", f"serial:{tmp_path}/none", refused=True)
