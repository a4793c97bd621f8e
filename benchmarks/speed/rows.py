"""What is timed."""

from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.speed import calls

SCALE = 10


@dataclass(frozen=True)
class Row:
    name: str
    # A command's arguments, where {n} is the size, {out} a new path, and any other name a method of `Inputs`.
    # Or one of `calls`, which is then given the size, and the input that it `needs`.
    job: str | Callable[..., Callable[[], object]]
    size: int | None = None  # None for a job that has only one
    unit: str = ""
    power: int = 1  # the job grows as this power of the size
    holds: bool = False  # the whole job is in memory at once, so memory may grow with it
    needs: str | None = None
    limit_s: float | None = None

    @property
    def sizes(self) -> list[int]:
        return [self.size, SCALE * self.size] if self.size else [1]


def evaluate(name: str, options: str, size: int) -> Row:
    return Row(f"evaluate {name}", f"evaluate {name} --episodes {{n}} {options}", size, "episodes", holds=True)


def train(task: str, steps: int) -> Row:
    return Row(f"train {task}", f"train {task} --steps {{n}} --processes 1 --out {{out}}", steps, "steps")


# Pairs of aircraft are the job wherever each one hears, or keeps clear of, every other.
ROWS = [
    Row("--help", calls.help_command, limit_s=0.3),
    Row("fly 3v3", "fly 3v3 --duration {n} --out {out}", 4, "s"),
    Row("fly teams", "fly {game} --duration 1 --out {out}", 2, "a side", power=2, holds=True),
    Row("fly airport", "fly airport --duration {n} --out {out}", 4, "s"),
    Row("fly visitors", "fly {patrol} --duration 4 --out {out}", 6, "visitors"),
    Row("run", "run --bundle shadow --connect {vehicle} --duration {n} --out {out}", 1, "s"),
    Row("operator", "operator list --connect {runtime}", 6, "tracks"),
    Row("preflight", "preflight --connect {vehicle}"),
    Row("loiter", "loiter --connect {vehicle}"),
    Row("physics", calls.physics_command, 3, "s"),
    Row("profile", "profile --duration {n} --no-baseline --out {out}", 1, "s"),
    Row("replay", "replay {flight}", 4, "s of 3v3"),
    Row("explain", "explain {flight}", 4, "s of 3v3", holds=True),
    Row("report", "report {flight} --out {out}", 4, "s of 3v3", holds=True),
    Row("image", "image --arch {arch} --wheels {wheels} --out {out}"),
    Row("flash", "flash {image} --root {folder}"),
    Row("self-test", "self-test"),
    train("control", 4_000),
    train("maneuver", 4_000),
    train("pursuit", 4_000),
    train("shadow", 4_000),
    train("cooperative", 4_000),
    Row("export", "export {run} --out {out}"),
    evaluate("control", "--processes 1", 1),
    evaluate("duel", "--duration 30 --processes 1", 4),
    evaluate("team", "--duration 30 --processes 1", 1),
    Row("evaluate team size", "evaluate team --size {n} --episodes 1 --duration 8", 12, "a side", power=2, holds=True),
    evaluate("safety", "--processes 1", 6),
    evaluate("prediction", "--processes 1", 1),
    evaluate("tracking", "--start neutral --processes 1", 1),
    evaluate("maneuvers", "", 1),
    evaluate("shadow", "--duration 60 --processes 1", 2),
    evaluate("cooperative", "", 40),
    Row("study", "study sizes --size 3 --episodes {n} --duration 10 --processes 1 --out {out}", 1, "games a cell"),
    Row("predict()", calls.predict, 1000, "calls"),
    Row("allocate()", calls.allocate, 100, "a side", power=2, holds=True),
    Row("load_fence()", calls.load_fence, 100, "points", needs="fence"),
    Row("find_logs()", calls.find_logs, 4, "s of 3v3", holds=True, needs="flight"),
    Row("explain_flight()", calls.explain_flight, 4, "s of 3v3", holds=True, needs="flight"),
    Row("Pilot", calls.pilot, 100, "aircraft", holds=True),
    Row("Control-v0", calls.control_environment, 300, "steps"),
    Row("Duel-v0", calls.duel_environment, 100, "steps"),
    Row("Game", calls.game_environment, 30, "steps"),
]
