"""The shipped bundle, through the command line, on a few episodes."""

import pytest


def test_the_controller_meets_its_targets(cli):
    result = cli("evaluate", "control", "--episodes", 4, "--seed", 3)
    assert result["heading_err_deg"] < 1 and result["altitude_err_m"] < 3 and result["speed_err_mps"] < 1.5
    assert 0.05 < result["ossm"] < 0.3


def test_the_policy_wins_duels(cli):
    result = cli("evaluate", "duel", "--episodes", 12, "--seed", 3)
    assert result["win"] >= 0.75 and result["crash"] == 0
    assert result["win"] + result["loss"] + result["draw"] == pytest.approx(1)


def test_unequal_teams_give_the_same_result_on_any_number_of_processes(cli):
    command = ("evaluate", "team", "--size", 12, "--against", 20, "--episodes", 2, "--duration", 20, "--loss", 0.2)
    alone, shared = (cli(*command, "--processes", processes) | {"cpu_s": 0} for processes in (1, 2))
    assert alone == shared and alone["aircraft_s"] == 2 * 32 * 20 and alone["loss"] == 1


def test_an_unknown_allocator_exits_with_2(cli):
    assert "no allocator 'best'" in cli("evaluate", "team", "--allocator", "best", refused=True)


@pytest.mark.parametrize("option", ["--noise", "--duration"])
def test_nan_in_an_option_exits_with_2(start_cli, option):
    process = start_cli("evaluate", "team", option, "nan")
    assert f"Invalid value for '{option}'" in process.communicate()[1] and process.returncode == 2


def test_prediction_error_grows_with_the_horizon_and_stays_under_100_m(cli):
    result = cli("evaluate", "prediction", "--episodes", 2)
    near, far = (result[f"{seconds} s, over 4.5 g"]["mean_m"] for seconds in (1, 2))
    assert 1 < near < far / 2 < 50
