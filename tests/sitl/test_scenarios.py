import pytest

from onboard.core.errors import UserError
from sitl.scenarios import load_scenario
from sitl.scenarios.faults import ModeChange

TEAMS = "ours.size = 2\ntheirs.size = 1\n"


@pytest.mark.parametrize("size", [1, 3, 6, 9, 12])
def test_built_in_scenarios(size):
    scenario = load_scenario(f"{size}V{size}", seed=4, duration_s=None)
    assert (scenario.vehicles, scenario.duration_s, scenario.seed) == (2 * size, 600, 4)
    assert (scenario.allocator_of(size), scenario.allocator_of(size + 1)) == ("default", "nearest")
    assert scenario.team_of(2 * size) == list(range(size + 1, 2 * size + 1))


def test_a_file_as_windows_saves_it(tmp_path):
    text = (
        '# Übung\nRules = "Strict"\nduration_s = 5\nfence = "Zäune/Süd.plan"\n[Ours]\nSize = 5\nallocator = "NEAREST"\n'
        '[theirs]\nsize = 2\n[[faults]]\nkind = "Mode"\nmode = "RTL"\nstart_s = 3\n'
    )
    (path := tmp_path / "Übung.TOML").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    scenario = load_scenario(str(path))
    assert (scenario.rules, scenario.vehicles, scenario.allocator_of(1)) == ("strict", 7, "nearest")
    assert (scenario.fence, scenario.faults) == (str(tmp_path / "Zäune/Süd.plan"), (ModeChange("rtl", start_s=3),))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TEAMS + "duraton_s = 5", "duraton_s"),
        (TEAMS + "wind.speed_mps = nan", "finite.*speed_mps"),
        (TEAMS + "duration_s = 0", "duration_s"),
        (TEAMS + "seed = 1\nSeed = 2", "twice"),
        (TEAMS + "format = 2\nnovelty = 1", "format 2"),
        (TEAMS + 'ours.allocator = "best"', "choose from default"),
        (TEAMS + 'rules = "loose"', "loose"),
        (TEAMS + "min_separation_m = 10", "min_separation_m"),
        (TEAMS + 'faults = [{kind = "gremlin"}]', "gremlin"),
        (TEAMS + 'faults = [{kind = "loss", share = 20}]', "share"),
        (TEAMS + 'faults = [{kind = "kill", vehicles = [4]}]', "no vehicle 4"),
        (TEAMS + 'faults = [{kind = "loss", start_s = 2, end_s = 1}]', "after start_s"),
        (TEAMS + "external = [1]", "need a port"),
        (TEAMS + "port = 65535", "no room"),
        ("ours.size = 1000000\ntheirs.size = 1", "<= 64"),
        ("", "ours"),
        ("[ours", "line 1|end of document"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (path := tmp_path / "bad.toml").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_scenario(str(path))
