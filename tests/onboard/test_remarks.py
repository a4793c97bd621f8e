import numpy as np
import pytest

from onboard.explain import filter as maneuvers
from onboard.explain.narrator import Narrator
from onboard.link.messages import STATUS_TEXT, mavlink
from onboard.link.remarks import is_remark
from onboard.runtime.mode_display import ModeDisplay
from onboard.runtime.supervisor import TEAM_SPLIT


def texts(outbox):
    return [STATUS_TEXT.unpack(message[1])[1].rstrip(b"\0").decode() for message in outbox if is_remark(message)]


@pytest.fixture
def narrate(f16, monkeypatch):
    """Each text's time, for two minutes of a new manoeuvre every three seconds."""

    def run(faults):
        labels = (1 + step // 15 % 7 for step in range(600))
        monkeypatch.setattr(maneuvers.ManeuverFilter, "step", lambda self, state: next(labels))
        narrator, told = Narrator(f16.airframe, 60), []
        for index in range(0, 120 * 60, 12):
            narrator.step(index, np.zeros((1, 16)), faults(index / 60), outbox := [])
            assert texts(outbox) in ([], [f"Skyherd flying: {narrator.maneuver}"])
            told += [index / 60] * len(outbox)
        return told

    return run


def test_the_manoeuvre_is_told_twice_a_minute(narrate):
    assert narrate(lambda time_s: 0) == pytest.approx([0.8, 30.8, 60.8, 90.8], abs=0.5)


def test_no_manoeuvre_is_told_during_a_fault_or_for_half_a_minute_after(narrate):
    assert narrate(lambda time_s: TEAM_SPLIT * (20 <= time_s <= 70)) == pytest.approx([0.8, 100], abs=0.5)


def test_a_few_changes_of_mode_are_told_at_once_and_a_flicker_is_rationed():
    display, told = ModeDisplay(("A", "B", "C")), {}
    for step in range(600):
        display.show(step % 2 if step < 290 else 2, step / 5, outbox := [])
        for text in texts(outbox):
            told[step / 5] = text[-1]
    assert list(told) == pytest.approx([0, 0.2, 0.4, 0.6, 15, 30, 45, 60], abs=0.3)
    assert "".join(told.values()) == "ABABABAC"


@pytest.mark.parametrize("severity", [mavlink.MAV_SEVERITY_NOTICE, mavlink.MAV_SEVERITY_WARNING])
def test_a_warning_is_no_remark(severity):
    assert not is_remark(STATUS_TEXT(severity, b"Skyherd RELEASED"))
