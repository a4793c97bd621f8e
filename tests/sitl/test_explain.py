import itertools
import shutil

import msgspec
import numpy as np
import pytest
from pymavlink import mavutil

from onboard.explain.causes import Causes
from onboard.explain.decisions import Decisions, Explainer
from onboard.explain.filter import NAMES
from onboard.explain.segments import Span, spans
from onboard.explain.timeline import explain_flight
from onboard.log.bundles import flown_bundle
from onboard.log.reader import find_logs
from onboard.runtime.supervisor import NOT_GUIDED, STALE_TELEMETRY, State
from onboard.safety.events import Mode
from sitl.bundles import open_bundle
from sitl.scenarios import load_scenario
from sitl.swarm.flight import fly
from tests.processes import skyherd
from tests.sitl.flights import flight


@pytest.fixture(scope="module")
def flown(tmp_path_factory):
    return flight(tmp_path_factory.mktemp("flight"), 60, size=2)


@pytest.fixture(scope="module")
def timeline(flown):
    return explain_flight(find_logs(flown.folder))


def test_the_log_and_the_ground_station_get_what_the_timeline_says(flown, timeline):
    logged = flown.changes(1, "maneuver")
    ticks = flown.ticks(1)
    found = spans(ticks, flown_bundle(flown.log(1)).manifest.airframe, 60)
    assert len(found) >= 3 and [s.end_s for s in found[:-1]] == [s.start_s for s in found[1:]]
    assert {span.start_s for span in found} <= {time_s for time_s, _ in logged}
    lasting = [first for first, second in itertools.pairwise(logged) if second[0] - first[0] > 1.1]
    assert all(name == NAMES[[s for s in found if s.start_s <= time_s][-1].maneuver] for time_s, name in lasting)
    tlog, texts = mavutil.mavlink_connection(str(flown.folder / "vehicle-01.tlog")), []
    while message := tlog.recv_match(type="STATUSTEXT"):
        texts += message.text.split("Skyherd flying: ")[1:]
    tlog.close()
    assert texts and set(texts) <= {name for _, name in logged}


def test_the_graph_repeats_every_logged_decision_with_its_memory(flown):
    log = flown.log(1)
    decisions = Decisions(flown.decisions(1), flown.ticks(1), Explainer(flown_bundle(log), ()))
    assert (decisions.explainer.decided(decisions.rows) == decisions.decided).all()
    decisions.rows[:, log.header.features :] = 0.0
    assert not all(map(decisions.repeats, decisions.changes()))


def test_a_switch_of_the_policy_has_ranked_shares_that_sum_to_its_change(timeline):
    switches = [switch for switch in timeline.switches if switch.cause == "policy"]
    assert switches and not any(switch.axes for switch in timeline.switches if switch.cause != "policy")
    for switch in switches:
        axis, shares = switch.axes[0], [share.share for share in switch.axes[0].shares]
        assert switch.decided_s <= switch.time_s and axis.before != axis.after and axis.change > 0
        assert sum(share.value for share in axis.shares) == pytest.approx(axis.change)
        assert shares == sorted(shares, reverse=True) and np.abs(shares).sum() == pytest.approx(1)
        assert f"{shares[0]:.0%} {axis.shares[0].topic}" in switch.text


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"monitor_mode": Mode.SEPARATION}, "monitor"),
        ({"state": State.RELEASED, "faults": NOT_GUIDED}, "operator"),
        ({"state": State.RELEASED}, "operator"),
        ({"state": State.SUSPENDED, "faults": STALE_TELEMETRY}, "autopilot"),
        ({"followed": 99}, "assignment"),
    ],
)
def test_the_policy_is_not_credited_with_what_another_did(flown, timeline, changes, cause):
    switch = next(switch for switch in timeline.switches if switch.cause == "policy")
    ticks, table = flown.ticks(switch.vehicle).copy(), flown.decisions(switch.vehicle).copy()
    for name, value in changes.items():
        rows = table if name == "followed" else ticks
        rows[name][rows["flight_s"] > switch.time_s - 1] = value
    decisions = Decisions(table, ticks, Explainer(flown_bundle(flown.log(1)), ()))
    turn = Span(switch.time_s, switch.time_s + 5, NAMES.index("left turn"), -0.5)
    finding = Causes(ticks, decisions, ()).of(turn._replace(maneuver=0), turn)
    assert (finding.cause, finding.axes) == (cause, ())


def test_an_assignment_gives_its_utilities(flown, timeline):
    first = next(each for each in timeline.assignments if each.vehicle == 1 and len(each.utilities) == 2)
    row = flown.decisions(1)[np.searchsorted(flown.decisions(1)["flight_s"], first.time_s)]
    assert first.track == row["followed"] and set(first.utilities) == {3, 4}
    assert f"takes track {first.track}: utility {first.utilities[first.track]:.2f}" in first.text


def test_the_command_needs_no_pytorch_and_prints_sentences(flown, timeline):
    status, output, _ = skyherd("explain", flown.folder, without=["torch"])
    assert status == 0 and {switch.text for switch in timeline.switches} <= set(output.splitlines())


def test_a_cut_log_is_explained_as_far_as_it_goes(cli, flown, timeline, tmp_path):
    path = shutil.copytree(flown.folder, tmp_path / "copy") / "vehicle-01.mcap"
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert cli("explain", path)["segments"][-1]["end_s"] == pytest.approx(30, abs=2)
    for size in (2000, 3000, 4000, 6000):
        path.write_bytes(whole[:size])
        assert cli("explain", path.parent)["switches"] == [
            msgspec.to_builtins(switch) for switch in timeline.switches if switch.vehicle != 1
        ]
    path.write_bytes(whole.replace(flown.log(1).header.bundle_sha256.encode(), b"0" * 64))
    assert "--bundle" in cli("explain", path, refused=True)
    assert "no such file" in cli("explain", tmp_path / "nothing", refused=True)


def test_a_shadow_flight_names_the_operator_and_explains_the_corrections(tmp_path):
    scenario = load_scenario("airport", duration_s=20, shadow={"follower": "learned"})
    fly(scenario, open_bundle(None, "shadow"), tmp_path)
    logs = find_logs(tmp_path)
    timeline, causes = explain_flight(logs), {"operator", "law", "policy", "monitor", "engagement"}
    assert {"operator", "law"} <= {switch.cause for switch in timeline.switches} <= causes
    assert all("the operator approved track" in each.text for each in timeline.assignments)
    decisions = Decisions(logs[0].table("/decision"), logs[0].table("/tick"), Explainer(flown_bundle(logs[0]), ()))
    step = decisions.changes()[-1]
    assert decisions.repeats(step) and not set(decisions.explainer.topics) & {
        f.name for f in decisions.explainer.features
    }
    for axis in decisions.axes(step):
        assert sum(share.value for share in axis.shares) == pytest.approx(axis.after - axis.before, abs=1e-5)
