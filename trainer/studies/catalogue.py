"""Every study, by name."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

from onboard.allocation.allocators import Devaluation
from onboard.core.errors import UserError
from trainer.studies import published
from trainer.studies.contests import NEAREST_FIRST, Contest, hold
from trainer.studies.costs import decision_time, scale
from trainer.studies.entrants import Entrant
from trainer.studies.heat_map import heat_map
from trainer.studies.study import Findings, Study

_LEARNERS = {"mappo": Entrant(None, method="mappo"), "qmix": Entrant(None, method="qmix")}


def _sizes(study: Study) -> Findings:
    rows = {"default": "", "cover": "", "devaluation": "full", "nearest": "nearest"}
    return hold(study, {name: Contest(Entrant(name), published=source) for name, source in rows.items()})


def _ablations(study: Study) -> Findings:
    entrants = {
        "full": Entrant(study.allocator),
        "nearest": NEAREST_FIRST,
        "no prediction": Entrant(study.allocator, bundle=study.no_prediction),
        "no SAG": Entrant(study.allocator, controller=study.no_sag),
        "no hierarchy": Entrant(study.allocator, method="flat"),
    }
    needs = {"no prediction": (study.no_prediction, "--no-prediction"), "no SAG": (study.no_sag, "--no-sag")}
    for row in study.selected(list(entrants)):
        if row in needs and needs[row][0] is None:
            raise UserError(f"the row {row!r} needs {needs[row][1]} BUNDLE; or choose other rows with --only")
    return hold(study, {row: Contest(entrant, published=row) for row, entrant in entrants.items()})


def _rules(study: Study) -> Findings:
    ours = Entrant(study.allocator)
    others = {name: Contest(ours, variant=name, published=name) for name in ("similar", "simple", "strict")}
    return hold(study, {"standard": Contest(ours, published="full"), **others})


def _beta(study: Study) -> Findings:
    return hold(study, {f"beta 0.{n}": Contest(Entrant(Devaluation(threat_weight=n / 10))) for n in range(4, 10)})


def _delta(study: Study) -> Findings:
    return hold(study, {f"delta 0.{n}": Contest(Entrant(Devaluation(devaluation=n / 10))) for n in range(6, 10)})


def _methods(study: Study) -> Findings:
    entrants = {
        name: Entrant(name) for name in ("default", "devaluation", "exact", "matrix-game", "nearest")
    } | _LEARNERS
    sources = {("devaluation", "nearest"): "full"} | {("devaluation", name): "against a learner" for name in _LEARNERS}
    contests = {
        f"{us} against {them}": Contest(entrants[us], entrants[them], published=sources.get((us, them), ""))
        for us, them in combinations(entrants, 2)
    }
    return hold(study, contests)


def _learning(study: Study) -> Findings:
    entrants = _LEARNERS | {"flat": Entrant(study.allocator, method="flat")}
    contests = {
        f"{name} against its start": Contest(side, Entrant(side.allocator, method=side.method, trained=False))
        for name, side in entrants.items()
    }
    return hold(study, contests)


def _training_time(study: Study) -> Findings:
    from trainer.studies.training import training_time

    return training_time(study, _LEARNERS)


def _pursuit_learners(study: Study) -> Findings:
    from trainer.studies.tracking import learners

    return learners(study)


def _pursuit_k(study: Study) -> Findings:
    from trainer.studies.tracking import nose_weights

    return nose_weights(study)


def _masking(study: Study) -> Findings:
    from trainer.studies.masking import masking

    return masking(study)


@dataclass(frozen=True)
class Entry:
    title: str
    run: Callable[[Study], Findings]
    games: int = 30
    sizes: tuple[int, ...] = published.SIZES  # none for the score game, which is one against one
    kind: str = "game"  # of bundle


STUDIES = {
    "sizes": Entry("Allocators against nearest-first", _sizes, 200),
    "ablations": Entry("Ablations against the full pilot with nearest-first", _ablations, 100),
    "rules": Entry("Capture conditions, against nearest-first", _rules),
    "beta": Entry("The weight of threats, against nearest-first", _beta),
    "delta": Entry("The devaluation, against nearest-first", _delta),
    "methods": Entry("Every method against every other", _methods),
    "learning": Entry("Each baseline against its untrained self", _learning),
    "training-time": Entry("Training time by size", _training_time),
    "decision-time": Entry("Decision time by size", decision_time, 3),
    "scale": Entry("Cost for each aircraft", scale, 3, (12, 48, 120)),
    "heat-map": Entry("Utility and assignment", heat_map, 1, (12,)),
    "pursuit-learners": Entry("Learners of the score game", _pursuit_learners, 200, (), "pursuit"),
    "pursuit-k": Entry("The weight of the nose angle in the score game's reward", _pursuit_k, 200, (), "pursuit"),
    "masking": Entry("The cooperative team without its most and least important inputs", _masking, 400),
}
