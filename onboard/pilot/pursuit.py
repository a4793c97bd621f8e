"""The pursuit bundle: a policy picks a mode at each decision, and the mode's law steers at each control tick."""

from typing import TYPE_CHECKING, Protocol, cast

import numpy as np

from onboard.core.airframe import Record
from onboard.core.errors import UserError
from onboard.core.jit import kernel
from onboard.core.layout import NO_TRACK, TRACK_SIZE, Bools, Floats, Floats32, Ints
from onboard.guidance.actions import steer
from onboard.guidance.pursuit import LEAD_S, Mode, pursue
from onboard.inference.bundle import Bundle, Manifest
from onboard.observation.features import Feature
from onboard.observation.pursuit import observe_pursuit, pursuit_features
from onboard.pilot.kind import Kind
from onboard.pilot.policies import Maneuver, maneuver_graph
from onboard.prediction.tracker import predicted

if TYPE_CHECKING:
    from onboard.pilot.pilot import Pilot

NO_CHOICE = -1  # the policy's outputs were not finite; the command is then NaN, for the monitor to see
ORBIT = len(Mode)  # there is nothing to follow
_NAMES = {mode.value: mode.name for mode in Mode} | {ORBIT: "ORBIT", NO_CHOICE: "FAULT"}

# What is kept of a decision until the next: the track, the way from it to its predicted position, and their age.
_LEAD, _AGE = TRACK_SIZE, TRACK_SIZE + 3


class ModePolicy(Maneuver, Protocol):
    modes: Ints  # `decide` writes these, and no steps


class LearnedModes:
    task = "pursuit"

    def __init__(self, bundle: Bundle, size: int) -> None:
        graph = maneuver_graph(bundle, self.task)
        if not 1 <= graph.outputs.get("logits", 0) <= len(Mode):
            raise UserError(f"{bundle.path}: a pursuit policy gives `logits` for at most {len(Mode)} modes")
        self._binding = graph.bind(size)
        self.observation, self.logits = self._binding.buffers["observation"], self._binding.buffers["logits"]
        self.modes = np.zeros(size, np.int64)

    def decide(self, fresh: Bools, steps: Floats) -> None:
        self._binding.run()
        _likeliest(self.logits, self.modes)


class Pursuit(Kind):
    mode_names = ("LAG", "LEAD", "PURE", "TURN", "BRAKE", "ORBIT", "FAULT", "DIVE", "CLIMB", "AWAY")  # by number

    def __init__(self, manifest: Manifest, size: int) -> None:
        super().__init__(manifest, size)
        self._dt = 1 / manifest.rates.control_hz
        self._modes, self._kept = np.full(size, ORBIT), np.zeros((size, _AGE + 1))

    @staticmethod
    def features(manifest: Manifest) -> list[Feature]:
        return pursuit_features(manifest.airframe)

    @staticmethod
    def learned(bundle: Bundle, size: int) -> Maneuver:
        return LearnedModes(bundle, size)

    def reset(self, rows: Ints) -> None:
        self._modes[rows] = ORBIT

    def mode(self, row: int) -> int:
        return self.mode_names.index(_NAMES[self._modes[row]])

    def observe(self, pilot: "Pilot", own: Floats) -> None:
        where = (pilot.picture.tracks, pilot.picture.sky, pilot.followed)
        observe_pursuit(self.airframe, own, pilot.monitor.recovery, *where, pilot.policy.observation)

    def steer(self, pilot: "Pilot", own: Floats) -> None:
        tracker, where = pilot.tracker, (pilot.picture.tracks, pilot.picture.sky, pilot.followed)
        ahead = (tracker.history, tracker.newest, LEAD_S / tracker.interval_s)
        _keep(cast(ModePolicy, pilot.policy).modes, *where, *ahead, self._modes, self._kept)
        steer(self.airframe, own, pilot.followed, pilot.steps, pilot.command)  # which stays where there is no track
        _guide(self.airframe, pilot.everyone, own, self._modes, self._kept, 0.0, pilot.command)

    def guide(self, pilot: "Pilot", own: Floats, rows: Ints) -> None:
        _guide(self.airframe, rows, own, self._modes, self._kept, self._dt, pilot.command)


@kernel
def _likeliest(logits: Floats32, modes: Ints) -> None:
    for row in range(len(modes)):
        modes[row] = np.argmax(logits[row]) if np.isfinite(logits[row].sum()) else NO_CHOICE


@kernel
def _keep(
    chosen: Ints,
    tracks: Floats,
    sky: Ints,
    followed: Ints,
    history: Floats,
    newest: int,
    intervals: float,
    modes: Ints,
    kept: Floats,
) -> None:
    for row, slot in enumerate(followed):
        modes[row] = ORBIT if slot == NO_TRACK else chosen[row]
        if slot != NO_TRACK:
            for column in range(TRACK_SIZE):
                kept[row, column] = tracks[sky[row], slot, column]
            for axis, position in enumerate(predicted(history[sky[row], slot], newest, intervals)):
                kept[row, _LEAD + axis] = position - kept[row, axis]
            kept[row, _AGE] = 0.0


@kernel
def _guide(airframe: Record, rows: Ints, own: Floats, modes: Ints, kept: Floats, dt: float, command: Floats) -> None:
    for row in rows:
        if modes[row] != ORBIT:
            pursue(airframe, modes[row], own[row], kept[row], kept[row, _LEAD:], kept[row, _AGE], command[row])
            kept[row, _AGE] += dt
