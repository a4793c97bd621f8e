import json
import math

import numpy as np
import pytest
import torch
from scipy.integrate import solve_ivp

from onboard.core.geometry import GRAVITY
from sitl.cooperative.bundle import SHIPPED, load_team
from sitl.cooperative.dynamics import BODY_SIZE, COURSE, SLOPE, SPEED, TURN, advance, most_load, point
from sitl.cooperative.observation import FEATURE_SIZE, cooperative_features, lateral, observe_team
from sitl.cooperative.world import INTRUDER, LEAD, Outcome, World
from trainer.envs.cooperative import LEAD_LOST, SEPARATION_LOST, SUCCESS, WINGMAN_LOST, CooperativeEnv
from trainer.learn import checkpoint
from trainer.learn.matd3 import transitions
from trainer.learn.rollout import Rollout


def place(world, **north_m):
    """All fly north at one speed, far apart unless they are named."""
    world.reset(0, np.random.default_rng(0))
    for index, name in enumerate(("lead", "left", "right", "intruder")):
        body = world.bodies[0, index]
        body[:] = 0.0
        body[:3], body[SPEED] = (north_m.get(name, 0.0), 0.0 if name in north_m else 9e3 * (index + 1), -6000), 244
        point(body)
    return world


def test_the_point_mass_follows_its_equations(f16):
    airframe, body, action = f16.airframe.record(), np.zeros(BODY_SIZE), np.array([0.3, -0.5, 0.1])
    body[2], body[SPEED] = -4000, 280
    point(body)
    n_x, n_y, pull = 0.3 * 7.5 / GRAVITY, -0.5 * 6, 0.1 * 3
    assert most_load(airframe, body, 1.0) == 6

    def rates(_, state):
        speed, slope, course = state[3:]
        level = speed * math.cos(slope)
        moving = (level * math.cos(course), level * math.sin(course), -speed * math.sin(slope))
        return *moving, GRAVITY * (n_x - math.sin(slope)), GRAVITY / speed * pull, GRAVITY * n_y / level

    expected = solve_ivp(rates, (0, 5), [0, 0, -4000, 280, 0, 0], rtol=1e-9).y[:, -1]
    for _ in range(500):
        advance(airframe, body, 1.0, action, np.zeros(2), 0.01)
    assert body[[0, 1, 2, SPEED, SLOPE, COURSE]] == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize(
    ("where", "seconds", "outcome"),
    [
        ({"left": 0, "intruder": 850}, 5, Outcome.SUCCESS),
        ({"left": 0, "intruder": 950}, 180, Outcome.TIMEOUT),
        ({"intruder": 0, "lead": 850}, 5, Outcome.LEAD_LOST),
        ({"left": -850, "intruder": 0, "lead": 850}, 5, Outcome.LEAD_LOST),
        ({"left": 0, "intruder": 140}, 1, Outcome.SEPARATION_LOST),
        ({"left": 0, "lead": 140}, 1, Outcome.SEPARATION_LOST),
        ({"intruder": 0, "right": 850}, 180, Outcome.TIMEOUT),
    ],
)
def test_how_an_episode_ends(f16, where, seconds, outcome):
    world = place(World(f16.airframe, 1), **where)
    for _ in range(200):
        world.step()
    assert (world.decisions[0], world.outcome[0], world.flying[0, 2]) == (seconds, outcome, "right" not in where)


def test_aircraft_that_meet_head_on_keep_clear(f16):
    world = place(World(f16.airframe, 1), lead=0, intruder=6000)
    world.bodies[0, INTRUDER, COURSE] = math.pi
    point(world.bodies[0, INTRUDER])
    for _ in range(30):
        world.step()
    assert world.outcome[0] == Outcome.FLYING and world.bodies[0, LEAD, 0] > world.bodies[0, INTRUDER, 0]


def test_a_mirror_changes_the_sign_of_the_lateral_inputs_alone(f16):
    world, features, rng = World(f16.airframe, 1), cooperative_features(f16.airframe), np.random.default_rng(1)
    world.reset(0, rng)
    world.actions[:] = rng.uniform(-1, 1, world.actions.shape)
    world.step()
    seen, mirrored = np.zeros((2, 3, FEATURE_SIZE), np.float32)
    observe_team(world, seen)
    world.bodies[..., [1, 4, COURSE, TURN]] *= -1
    world.actions[..., 1] *= -1
    observe_team(world, mirrored)
    assert mirrored == pytest.approx(seen * [-1 if f.name in lateral(features) else 1 for f in features], abs=1e-4)


def test_only_success_pays_and_the_lead_and_separation_cost_most(f16):
    env, rng, ends = CooperativeEnv(f16.airframe, 32, 0), np.random.default_rng(0), 0
    for _ in range(100):
        env.step(rng.uniform(-1, 1, (env.size, 3)))
        outcome = np.repeat(env.world.outcome, 3)
        assert (env.reward[outcome != Outcome.SUCCESS] <= 0).all()
        assert (env.reward[outcome == Outcome.LEAD_LOST] <= LEAD_LOST).all()
        ends += (outcome == Outcome.LEAD_LOST).sum()
    assert ends and SEPARATION_LOST <= LEAD_LOST < WINGMAN_LOST < 0 < SUCCESS


def test_a_target_stops_at_the_end_of_an_episode():
    def column(*values, kind=np.float32):
        return np.array(values, kind)[:, None]

    inputs, ended = column(*range(7))[..., None], column(0, 0, 1, 0, 0, 1, 0, kind=bool)
    reward, terminated = column(1, 2, 99, 4, 8, 99), column(0, 1, 0, 0, 0, 0, kind=bool)  # the second is a time limit
    rollout = Rollout(inputs, inputs, ended, None, None, None, inputs[:-1], reward, None, terminated, None)
    now, _, _, gain, carried, later = (part.flatten().tolist() for part in transitions(rollout, 1, 0.5))
    assert (now, gain, carried, later) == ([0, 1, 3, 4], [2, 2, 8, 8], [0, 0, 0.25, 0.5], [2, 2, 5, 5])


def test_the_shipped_team_meets_its_targets_and_beats_the_scripted_one(cli):
    learned, scripted = (cli("evaluate", "cooperative", "--episodes", 100, *flag) for flag in ((), ("--scripted",)))
    assert learned["success"] >= 0.85 and learned["lead_lost"] <= 0.05 and learned["separation_lost"] == 0
    assert 0.5 < scripted["success"] < learned["success"]
    assert load_team(SHIPPED).manifest.policy.training.command.startswith("skyherd train cooperative")


def test_no_runtime_opens_a_team(cli):
    assert "is not a bundle" in cli("fly", "1v1", "--bundle", SHIPPED, refused=True)
    assert "not a cooperative team" in cli("evaluate", "cooperative", "--bundle", SHIPPED.parent, refused=True)


def test_the_masking_study_trains_without_the_inputs_that_it_ranked(cli, tmp_path):
    cli("study", "masking", "--quick", "--out", tmp_path, "--processes", 1)
    ranking = list(json.loads((tmp_path / "masking" / "data.json").read_text())["data"]["ranking"])
    names, masked = np.array([f.name for f in load_team(SHIPPED).manifest.policy.features]), []
    for run in (tmp_path / "runs").iterdir():
        weights = checkpoint.load(run)["learner"]
        masked.append(set(names[weights["actor.normalise.gain"] == 0]))
        assert not torch.equal(weights["actor.body.0.weight"], weights["target_actor.body.0.weight"])
    assert len(masked) == 3 and all(each in masked for each in (set(), set(ranking[:5]), set(ranking[-5:])))
