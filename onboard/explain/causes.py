"""Who, or what, was behind a change of manoeuvre. The policy is asked last."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from onboard.core.layout import ALTITUDE, HEADING, Floats
from onboard.explain.acts import behind_change, last_setting
from onboard.explain.decisions import Decisions
from onboard.explain.filter import NAMES
from onboard.explain.records import Axis, Cause
from onboard.explain.segments import Span
from onboard.operator.journal import Entry
from onboard.runtime.supervisor import NOT_GUIDED, Fault, State
from onboard.safety.events import Mode

RECENT_S = 3.0  # a change of manoeuvre this soon after someone else's act is put down to that act
_LAG_S = 1.0  # what shows this soon after a hand-back is still the monitor's flying
LOOK_BACK_S = 8.0  # how long before a manoeuvre the decision behind it may lie

_MONITOR = {
    Mode.FALLBACK: "after a fault in the policy or its inputs",
    Mode.FENCE: "to keep to the fence",
    Mode.ENVELOPE: "to stay in the envelope",
    Mode.SEPARATION: "to keep separation",
    Mode.FLOOR: "to stay above the floor",
    Mode.BLIND: "with no usable state",
}
# The modes in which no policy has a say.
_UNLEARNED: dict[str, tuple[Cause, str]] = {
    "RECALL": ("operator", "the operator recalled it"),
    "BREAK_OFF": ("law", "it broke off, since its station was at the fence"),
    "GIVE_WAY": ("law", "it gave way to traffic"),
}
_SIDES = {"left turn": 1, "right turn": 1, "high-g turn": 2}
_HEIGHTS = {"climb": 1, "Immelmann": 2, "dive": -1, "split-S": -2}
_LEAST_SHARE, _MOST_TOPICS = 0.1, 3
_UNITS = {"rad": ("°", 180 / math.pi), "rad/s": ("°/s", 180 / math.pi), "m": (" m", 1.0), "m/s": (" m/s", 1.0)}


class Finding(NamedTuple):
    cause: Cause
    text: str
    decided_s: float | None = None
    axes: tuple[Axis, ...] = ()


class Causes:
    """One vehicle's."""

    def __init__(
        self, ticks: NDArray[Any], decisions: Decisions, modes: tuple[str, ...], entries: Sequence[Entry] = ()
    ) -> None:
        self._entries = entries
        table = decisions.table
        self._ticks, self._table, self._modes, self._decisions = ticks, table, modes, decisions
        self._tick_s, self._decision_s = np.ascontiguousarray(ticks["flight_s"]), np.array(table["flight_s"])
        self._paused = np.flatnonzero(ticks["state"] != State.ENGAGED)
        self._overruled = np.flatnonzero(ticks["monitor_mode"] != Mode.POLICY)
        self._assigned = np.flatnonzero(np.diff(table["followed"].astype(np.int64), prepend=0))
        unlearned = [number for number, name in enumerate(modes) if name in _UNLEARNED]
        self._guided = np.flatnonzero(np.isin(table["mode"], unlearned)) if modes else np.empty(0, np.int64)

    def of(self, before: Span, span: Span) -> Finding:
        tick = int(np.searchsorted(self._tick_s, span.start_s, "right")) - 1
        step = int(np.searchsorted(self._decision_s, span.start_s, "right")) - 1
        paused, overruled = _last(self._paused, tick), _last(self._overruled, tick)
        if paused == tick or step < 0:
            return self._not_engaged(tick)
        assigned, guided = _last(self._assigned, step), _last(self._guided, step)
        acts: list[tuple[float, Finding]] = []  # the latest wins, and the first of those that are still going on
        if overruled >= 0:
            reason = _MONITOR[Mode(self._ticks["monitor_mode"][overruled])]
            ended = span.start_s - self._tick_s[overruled] > _LAG_S
            text = f"handed back, having flown {reason}" if ended else f"flew, {reason}"
            acts.append((self._tick_s[overruled], Finding("monitor", f"the safety monitor {text}")))
        if guided >= 0:
            cause, text = _UNLEARNED[self._modes[self._table["mode"][guided]]]
            finding = Finding(cause, text if guided == step else f"it went back to its task, after {text}")
            acts.append((self._tick_s[tick] if guided == step else self._decision_s[guided], finding))
        if assigned >= 0:
            track = self._table["followed"][assigned]
            text = f"a new assignment, track {track}" if track else "no track to follow"
            previous, time_s = self._table["followed"][assigned - 1] if assigned else 0, self._decision_s[assigned]
            entry, act = behind_change(self._entries, time_s, previous, track)
            cause = "operator" if entry and entry.by else "assignment"
            acts.append((time_s, Finding(cause, f"{act}, and so {text}" if act else text)))
        if setting := last_setting(self._entries, span.start_s):
            acts.append((setting.flight_s, Finding("operator", f"the operator set {setting.detail}")))
        if paused >= 0:
            released = State.RELEASED in self._ticks["state"][max(paused - 1, 0) : paused + 1]
            finding = Finding("operator", "the operator engaged Skyherd") if released else _ENGAGED
            acts.append((self._tick_s[paused], finding))
        acted_s, finding = max(acts, key=lambda act: act[0], default=(-math.inf, _ENGAGED))
        if span.start_s - acted_s <= RECENT_S:
            return finding
        if not self._table["followed"][step]:
            return Finding("law", "it circles, with nothing to follow")
        first = int(np.searchsorted(self._decision_s, max(acted_s, span.start_s - LOOK_BACK_S), "right")) + 1
        return self._decided(*_direction(before, span), first, step)

    def _not_engaged(self, tick: int) -> Finding:
        state, faults = State(self._ticks["state"][tick]), int(self._ticks["faults"][tick])
        if faults & NOT_GUIDED or (state is State.RELEASED and not faults):
            return Finding("operator", "the operator had the vehicle, or had left it to the autopilot")
        cause = Fault(faults & -faults).name
        return Finding("autopilot", f"the autopilot flew: Skyherd was {state.name}{f', on {cause}' if cause else ''}")

    def _decided(self, axis: int, sign: float, first: int, last: int) -> Finding:
        """Among the decisions from `first` to `last`, the one that most moved the command in the manoeuvre's way."""
        decisions, table = self._decisions, self._table
        mode = self._modes[table["mode"][last]] if self._modes else ""
        law = Finding("law", f"the {mode} law, as the track moved")
        heads, window = decisions.explainer.heads, slice(first - 1, last + 1)
        asked = sign * (self._commands(axis, window) if mode else decisions.steps[window, axis])
        if (step := _turning_point(asked)) is None:
            return law if mode else Finding("held", "the policy's command had not changed")
        moved, step = asked[step] - asked[step - 1], first - 1 + step
        if "mode" in heads:
            axis, part = 0, float(table["mode"][step] != table["mode"][step - 1])
        elif mode and table["mode"][step] != table["mode"][step - 1]:
            return Finding("law", f"the follower went from {self._modes[table['mode'][step - 1]]} to {mode}")
        else:
            part = sign * self._corrected(axis, step) / moved if mode else 1.0
        if part < _LEAST_SHARE or decisions.decided[step, axis] == decisions.decided[step - 1, axis]:
            return law
        if not decisions.repeats(step):
            return Finding("unknown", "this bundle does not decide as the one that flew did")
        name, decided_s = list(heads)[axis], float(self._decision_s[step])
        axes = tuple(sorted(decisions.axes(step), key=lambda each: each.name != name))
        if not axes or axes[0].name != name:
            return law
        if part > 0.5:
            return Finding("policy", _sentence(axes[0], decided_s), decided_s, axes)
        text = f"{law.text}; the policy made {part:.0%} of the change, for {_sentence(axes[0], decided_s)}"
        return Finding("law", text, decided_s, axes)

    def _commands(self, axis: int, window: slice) -> Floats:
        """The turn or the climb that was asked for. A follower's is among its next decision's inputs."""
        if not self._decisions.explainer.choices:
            return self._input(("last_turn", "last_climb")[axis], np.arange(window.start, window.stop) + 1)
        rows = self._table[window]
        own = self._ticks[np.searchsorted(self._tick_s, rows["flight_s"]).clip(max=len(self._ticks) - 1)]
        turn = (rows["heading_rad"] - own["yaw_rad"] + math.pi) % math.tau - math.pi
        return np.asarray(turn if axis == HEADING else rows["altitude_m"] + own["down_m"], np.float64)

    def _corrected(self, axis: int, step: int) -> float:
        """How much of the change in a follower's demand was not the classical law's."""
        classical = self._input(("classical_turn", "classical_climb")[axis], np.array([step - 1, step]))
        return float(np.diff(self._commands(axis, slice(step - 1, step + 1)) - classical)[0])

    def _input(self, name: str, steps: NDArray[Any]) -> Floats:
        column = [feature.name for feature in self._decisions.explainer.features].index(name)
        return np.asarray(self._decisions.rows[steps.clip(max=len(self._table) - 1), column], np.float64)


_ENGAGED = Finding("engagement", "Skyherd had just engaged")


def _last(indices: NDArray[Any], limit: int) -> int:
    """The last of some rising indices that is at most `limit`, or -1."""
    place = int(np.searchsorted(indices, limit, "right"))
    return int(indices[place - 1]) if place else -1


def _direction(before: Span, after: Span) -> tuple[int, float]:
    """The axis that tells two manoeuvres apart, and which way it went."""
    names = [NAMES[span.maneuver] for span in (before, after)]
    was, now = (math.copysign(_SIDES.get(n, 0), s.roll_rad) for n, s in zip(names, (before, after), strict=True))
    if was != now:
        return HEADING, math.copysign(1.0, now - was)
    return ALTITUDE, math.copysign(1.0, _HEIGHTS.get(names[1], 0) - _HEIGHTS.get(names[0], 0))


def _turning_point(values: Floats) -> int | None:
    """The place of the largest rise that lasted to the end, on average. Of equal ones, the last."""
    if len(values) < 2:
        return None
    later = np.cumsum(values[::-1])[-2::-1] / np.arange(len(values) - 1, 0, -1)
    rises = np.nan_to_num(np.minimum(values[1:], later) - values[:-1])
    return len(rises) - int(rises[::-1].argmax()) if rises.max() > 0 else None


def _sentence(axis: Axis, decided_s: float) -> str:
    parts: list[str] = []
    for share in axis.shares[:_MOST_TOPICS]:
        if share.share >= _LEAST_SHARE or not parts:
            reading = next((each for each in share.inputs if each.unit in _UNITS), None)
            parts.append(f"{share.share:.0%} {share.topic}")
            if reading and len(parts) == 1:
                unit, scale = _UNITS[reading.unit]
                parts[0] += f" ({reading.name} {reading.before * scale:.1f} to {reading.after * scale:.1f}{unit})"
    before, after = (end if isinstance(end, str) else f"{end:.2f}" for end in (axis.before, axis.after))
    return f"{', '.join(parts)}; the {axis.name} went from {before} to {after} at {decided_s:.1f} s"
