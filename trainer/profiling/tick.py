"""The same tick in PyTorch, NumPy and pymavlink as it comes.

Its networks have the bundle's shapes and random weights, which take as long as trained ones. Where it differs from the
real tick it does less: it borrows the compiled safety monitor, checks no telemetry and holds no election.
"""

import contextlib
import math
import os
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import nn

from onboard.core.geodesy import LocalFrame
from onboard.core.geometry import density_ratio
from onboard.core.layout import AIRSPEED, ALPHA, DOWN, LOAD, NORTH, REPORT_SIZE, ROLL, STATE_SIZE, THROTTLE, TIME
from onboard.core.picture import Picture
from onboard.guidance.actions import CHOICES
from onboard.inference.bundle import Bundle
from onboard.link.messages import AUTOPILOT, COMPANION, mavlink
from onboard.link.url import Url
from onboard.pilot.policies import stick_gain
from onboard.runtime.setup import Setup
from onboard.runtime.team import ASSIGNMENT
from onboard.safety.fence import Fence
from onboard.safety.monitor import Monitor
from trainer.profiling import plain

_WIDTH = 128


@contextlib.contextmanager
def baseline_tick(bundle: Bundle, setup: Setup, url: Url, key: bytes) -> Iterator[Callable[[int], bool]]:
    os.environ["MAVLINK20"] = "1"  # read when pymavlink's connections are first imported
    from pymavlink import mavutil

    torch.set_num_threads(1)
    with contextlib.closing(
        mavutil.mavlink_connection(str(url), source_system=setup.system, source_component=COMPANION)
    ) as link:
        link.setup_signing(key)
        runtime = PlainRuntime(bundle, setup, link)
        runtime.warm_up()
        runtime.heartbeat()
        yield runtime.tick


def _trunk(inputs: int) -> list[nn.Module]:
    return [nn.Linear(inputs, _WIDTH), nn.ReLU(), nn.Linear(_WIDTH, _WIDTH), nn.ReLU()]


class PlainRuntime:
    def __init__(self, bundle: Bundle, setup: Setup, link: Any) -> None:
        manifest, self._link, self._setup = bundle.manifest, link, setup
        self._airframe, self._rates, self._frame = manifest.airframe, manifest.rates, LocalFrame(*setup.origin_deg)
        assert manifest.maneuver is not None
        self._scales = [
            (torch.tensor([f.offset for f in layer.features]), torch.tensor([f.scale for f in layer.features]))
            for layer in (manifest.control, manifest.maneuver)
        ]
        self._controller = nn.Sequential(*_trunk(len(manifest.control.features)), nn.Linear(_WIDTH, 4))
        self._policy = nn.Sequential(*_trunk(len(manifest.maneuver.features)))
        self._gru, self._heads = nn.GRUCell(_WIDTH, _WIDTH), nn.Linear(_WIDTH, 3 * len(CHOICES))
        self._memory = torch.zeros(1, _WIDTH)
        self._filters = plain.Filters(manifest.tracking, 1 / self._rates.maneuver_hz)
        self._interval_s, dt = manifest.tracking.interval_s, 1 / self._rates.control_hz
        self._gain = stick_gain(manifest.stick_lag_s, dt)
        self._monitor = Monitor(self._airframe, 1, dt, Fence.from_data(setup.fence or []))
        self._members, self._slots = len(setup.team), {system: slot for slot, system in enumerate(setup.team)}
        everyone = Picture.of_teams(1, self._members, setup.slots - self._members)
        self._picture = everyone._replace(sky=everyone.sky[:1], slot=np.array([self._slots[setup.system]]))
        self._own, self._reports = np.zeros((1, STATE_SIZE)), np.zeros((setup.slots, REPORT_SIZE))
        self._command, self._surfaces = np.zeros((1, 3)), np.zeros((1, 4))
        self._followed, self._airspeed, self._heard = self._members, 0.0, False

    def warm_up(self) -> None:
        with np.errstate(all="ignore"):
            self._maneuver()
            self._control()

    def heartbeat(self) -> None:
        self._link.mav.heartbeat_send(mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, 0)

    def tick(self, index: int) -> bool:
        """False while there is nothing to fly on."""
        while (message := self._link.recv_msg()) is not None:
            self._read(message)
        if not self._heard:
            return False
        rates = self._rates
        if (phase := index % (rates.control_hz // rates.maneuver_hz)) == 0:
            self._maneuver()
            self.heartbeat()
        elif phase == 1 and index % (rates.control_hz // rates.allocation_hz) == 1:
            self._allocate()
        self._control()
        aileron, elevator, rudder, throttle = self._surfaces[0]
        channels = (1500 + 500 * np.array([aileron, elevator, 2 * throttle - 1, rudder])).round().astype(int)
        self._link.mav.rc_channels_override_send(self._setup.system, AUTOPILOT, *channels, 0, 0, 0, 0)
        return True

    def _read(self, m: Any) -> None:
        own, kind = self._own[0], m.get_type()
        if kind == "ATTITUDE":
            own[ROLL:AIRSPEED] = m.roll, m.pitch, m.yaw, m.rollspeed, m.pitchspeed, m.yawspeed
        elif kind == "GLOBAL_POSITION_INT":
            own[NORTH:ROLL] = (
                *self._frame.to_local(m.lat / 1e7, m.lon / 1e7),
                -m.alt / 1e3,
                m.vx / 100,
                m.vy / 100,
                m.vz / 100,
            )
        elif kind == "VFR_HUD":
            own[AIRSPEED] = m.airspeed / math.sqrt(density_ratio(m.alt))
        elif kind == "AOA_SSA":
            own[ALPHA:LOAD] = math.radians(m.AOA), math.radians(m.SSA)
        elif kind == "SCALED_IMU":
            own[LOAD] = -m.zacc / 1e3
        elif kind == "ADSB_VEHICLE" and (m.ICAO_address in self._slots or len(self._slots) < len(self._reports)):
            slot, course = self._slots.setdefault(m.ICAO_address, len(self._slots)), math.radians(m.heading / 100)
            velocity = (
                m.hor_velocity / 100 * math.cos(course),
                m.hor_velocity / 100 * math.sin(course),
                -m.ver_velocity / 100,
            )
            self._reports[slot, :TIME] = *self._frame.to_local(m.lat / 1e7, m.lon / 1e7), -m.altitude / 1e3, *velocity
            self._picture.live[0, slot] = self._heard = True

    @torch.inference_mode()
    def _maneuver(self) -> None:
        own, picture, commands = self._own[0], self._picture, self._airframe.commands
        self._reports[picture.slot, :TIME] = own[:TIME]
        picture.tracks[0] = self._filters.update(self._reports)
        change, self._airspeed = (own[AIRSPEED] - self._airspeed) * self._rates.maneuver_hz, own[AIRSPEED]
        track, path = picture.tracks[0, self._followed], self._filters.predict(self._followed)
        seen = plain.observe_maneuver(
            self._airframe, own, change, self._monitor.recovery[0, 0], track, path, self._interval_s
        )
        if len(self._scales[1][0]) > len(seen):
            ours, others = picture.tracks[0, picture.slot[0]], np.delete(picture.tracks[0], picture.slot, 0)
            seen = np.concatenate([seen, plain.observe_conflict(self._airframe, own, ours[6:], others)])
        self._memory = self._gru(self._policy(self._normalised(seen, 1)), self._memory)
        steps = CHOICES[self._heads(self._memory).view(3, -1).argmax(1).numpy()] * plain.command_steps(self._airframe)
        wanted = steps + np.array([plain.air_heading(own), -own[DOWN], own[AIRSPEED]])
        self._command[0] = np.clip(
            wanted, [-np.inf, commands.low_m, commands.slow_mps], [np.inf, commands.high_m, commands.fast_mps]
        )
        self._monitor.look_ahead(self._own, picture, self._command, np.ones(1, np.bool_))

    def _allocate(self) -> None:
        vehicles, tracks = np.split(self._picture.tracks[0], [self._members])
        chosen = self._members + plain.allocate(vehicles, tracks)
        self._followed = int(chosen[self._picture.slot[0]])
        self._link.mav.tunnel_send(0, 0, ASSIGNMENT, len(chosen), chosen.astype(np.uint8).tobytes().ljust(128, b"\0"))

    @torch.inference_mode()
    def _control(self) -> None:
        seen = plain.observe_control(self._airframe, self._own[0], self._command[0], self._surfaces[0])
        wanted = self._controller(self._normalised(seen, 0)).clamp(-1, 1).numpy()
        wanted[0, THROTTLE] = (wanted[0, THROTTLE] + 1) / 2
        self._surfaces += self._gain * (wanted - self._surfaces)
        self._monitor.guard(self._picture.sky, self._own, self._command, self._surfaces)

    def _normalised(self, observation: np.ndarray[Any, Any], layer: int) -> torch.Tensor:
        offset, scale = self._scales[layer]
        return torch.nan_to_num((torch.as_tensor(observation, dtype=torch.float32)[None] - offset) / scale)
