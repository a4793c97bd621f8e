"""What the tests of whole flights share."""

from dataclasses import dataclass
from pathlib import Path

from onboard.log.reader import FlightLog
from onboard.log.schemas import DECISION_TOPIC, TICK_TOPIC
from sitl.bundles import open_bundle
from sitl.scenarios import load_scenario
from sitl.swarm.flight import fly


@dataclass
class Flown:
    result: dict
    folder: Path

    def log(self, system):
        return FlightLog(self.folder / f"vehicle-{system:02d}.mcap")

    def ticks(self, system):
        return self.log(system).table(TICK_TOPIC)

    def decisions(self, system):
        return self.log(system).table(DECISION_TOPIC)

    def changes(self, system, field):
        """Each new value of a field of the status, with its time."""
        found = []
        for status in self.log(system).statuses():
            if not found or getattr(status, field) != found[-1][1]:
                found.append((status.flight_s, getattr(status, field)))
        return found


def write_scenario(folder, *faults, size=1, top=""):
    folder.mkdir(exist_ok=True)
    tables = ", ".join("{" + fault + "}" for fault in faults)
    (path := folder / "test.toml").write_text(f"{top}\nfaults = [{tables}]\nours.size = {size}\ntheirs.size = {size}\n")
    return str(path)


def flight(folder, duration_s, *faults, size=1, top=""):
    scenario = load_scenario(write_scenario(folder, *faults, size=size, top=top), duration_s=duration_s)
    return Flown(fly(scenario, open_bundle(None), folder / "logs"), folder / "logs")
