"""Timing counters that stay on in flight, in bounded memory."""

import math
from collections import Counter
from dataclasses import dataclass, field
from enum import IntFlag

from onboard.runtime.supervisor import Fault
from onboard.safety.events import Event

STAGES = ("control", "maneuver", "allocate", "tick")

_BINS_PER_E = 100  # so a bin is 1% wide


@dataclass
class Histogram:
    bins: Counter[int] = field(default_factory=Counter)
    max_ns: int = 0

    def add(self, duration_ns: int) -> None:
        """A duration of zero is a stage that did not run."""
        if duration_ns > 0:
            self.bins[math.ceil(_BINS_PER_E * math.log(duration_ns))] += 1
            if duration_ns > self.max_ns:
                self.max_ns = duration_ns

    def merge(self, other: "Histogram") -> None:
        self.bins.update(other.bins)
        self.max_ns = max(self.max_ns, other.max_ns)

    def counts_us(self) -> list[tuple[float, int]]:
        """Each bin's upper edge and count, in rising order."""
        return [(min(math.exp(key / _BINS_PER_E), self.max_ns) / 1e3, self.bins[key]) for key in sorted(self.bins)]

    def percentile_us(self, share: float) -> float:
        """Never below the true value, and at most 1% above it."""
        left = share * self.bins.total()
        for edge_us, count in self.counts_us():
            if (left := left - count) <= 0:
                return edge_us
        return self.max_ns / 1e3

    def summary_us(self) -> dict[str, float] | None:
        if not self.bins:
            return None
        shares = {"p50": 0.5, "p99": 0.99, "p999": 0.999, "max": 1.0}
        return {name: round(self.percentile_us(share), 1) for name, share in shares.items()}


@dataclass
class Counters:
    stages: dict[str, Histogram] = field(default_factory=lambda: {stage: Histogram() for stage in STAGES})
    ticks: int = 0
    deadline_misses: int = 0  # periods that ended before their command was sent, skipped ones included
    dropped: Counter[str] = field(default_factory=Counter)  # frames, by cause
    faults: int = 0  # every `Fault` that was raised after first engaging
    events: int = 0  # every `Event` that the monitor raised
    log_error: str | None = None

    def merge(self, other: "Counters") -> None:
        for stage, histogram in other.stages.items():
            self.stages[stage].merge(histogram)
        self.ticks += other.ticks
        self.deadline_misses += other.deadline_misses
        self.dropped.update(other.dropped)
        self.faults |= other.faults
        self.events |= other.events
        self.log_error = self.log_error or other.log_error

    def summary(self) -> dict[str, object]:
        return {
            "ticks": self.ticks,
            "deadline_misses": self.deadline_misses,
            **{f"{stage}_us": histogram.summary_us() for stage, histogram in self.stages.items()},
            "faults": names(Fault, self.faults),
            "monitor_events": names(Event, self.events),
            "dropped_frames": dict(self.dropped),
            "log_error": self.log_error,
        }


def names(kind: type[IntFlag], bits: int) -> list[str]:
    return [str(flag.name) for flag in kind(bits)]
