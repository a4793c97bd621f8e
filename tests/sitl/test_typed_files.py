"""Scenarios, settings and airframes as people really type and save them."""

import re
import unicodedata
from pathlib import Path

import pytest

from onboard.bundles import SETTINGS
from onboard.core.errors import UserError
from onboard.core.toml_files import MAX_TOML_BYTES
from onboard.link.signing import load_key
from onboard.runtime.options import load_options
from sitl.airframes import load_aircraft
from sitl.scenarios import load_scenario
from sitl.scenarios.visitors import MAX_VISITORS, MAX_WAYPOINTS, track_named

SITL = Path(load_aircraft.__code__.co_filename).parents[1]
F16 = (SITL / "airframes/f16.toml").read_text()
SAMPLES = {
    "scenario": (load_scenario, (SITL / "scenarios/airport.toml").read_text().replace("camera quad", "Drohne Süd")),
    "airframe": (load_aircraft, F16),
    "settings": (
        lambda path: load_options(Path(path)),
        SETTINGS.read_text().replace("# team", 'allocator = "nearest"\nteam') + 'follower = "learned"\n',
    ),
}
WORDS = "size|kind|source|category|action|follower|allocator"
HABITS = {
    "notepad": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "capital keys": lambda text: re.sub(r"\b\w+(?= = )|^\[.*?\]", lambda key: key[0].upper(), text, flags=re.MULTILINE),
    "capital words": lambda text: re.sub(rf'\b({WORDS}) = (".*?")', lambda m: f"{m[1]} = {m[2].upper()}", text),
    "decimals": lambda text: re.sub(r"(?<=[ \[])(-?\d+)(?=[ ,\]\n])", r"\1.0", text),
    "whole numbers": lambda text: re.sub(r"(\d)\.0\b", r"\1", text),
    "decomposed accents": lambda text: unicodedata.normalize("NFD", text),
}


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (path := tmp_path / "typed.toml").write_bytes(text.encode(encoding))
        return str(path)

    return save


def visitor(name, waypoints=2):
    route = ", ".join(["[-12345.6, -12345.6, 1234.5, 10]"] * waypoints)
    return (
        f'[[visitors]]\nname = "{name}"\nkind = "multirotor"\nsource = "remote_id"\nspeed_mps = 5\nroute = [{route}]\n'
    )


@pytest.mark.parametrize("habit", HABITS)
@pytest.mark.parametrize("kind", SAMPLES)
def test_a_habit_changes_nothing(saved, kind, habit):
    load, text = SAMPLES[kind]
    assert load(saved(HABITS[habit](text))) == load(saved(text))


@pytest.mark.parametrize("kind", SAMPLES)
def test_what_cannot_be_read_is_named(saved, kind):
    load, text = SAMPLES[kind]
    with pytest.raises(UserError, match="save it as UTF-8"):
        load(saved(text, "utf-16"))
    with pytest.raises(UserError, match="'format' is given twice"):
        load(saved("FORMAT = 1\n" + text))
    with pytest.raises(UserError, match="without quotation marks"):
        load(saved(text.replace("format = 1", 'format = "1"')))
    with pytest.raises(UserError, match="limit of 2 MiB"):
        load(saved(text + "#" * MAX_TOML_BYTES))


def test_an_operator_may_spell_a_visitor_otherwise(saved):
    acts = ", ".join(f'{{at_s = 1, action = "approve", visitor = "{name}"}}' for name in ("SU\u0308D", "a", "A"))
    scenario = load_scenario(saved(f"ours.size = 1\noperator = [{acts}]\n" + "".join(map(visitor, ("Süd", "a", "A")))))
    tracks = [each.track for each in scenario.visitors]
    assert [track_named(scenario.visitors, act.visitor) for act in scenario.operator] == tracks


def test_long_names_in_another_script_are_tracks_of_their_own(saved):
    visitors = load_scenario(saved("ours.size = 1\n" + visitor("Квадрокоптер 1") + visitor("Квадрокоптер 2"))).visitors
    assert [len(each.identity) for each in visitors] == [20, 20] and visitors[0].track != visitors[1].track


@pytest.mark.parametrize("name", ["", "a\\nb", "\\u001b[2J", "\\u009b2J", "\\u202egnp", "ü" * 21])
def test_a_name_that_cannot_be_sent_or_shown_is_refused(cli, saved, name):
    message = cli("fly", saved("ours.size = 1\n" + visitor(name)), refused=True)
    assert "1 to 20 printable" in message and message.strip().isprintable()


def test_a_file_is_found_as_windows_and_macos_find_it(saved, tmp_path):
    (folder := tmp_path / "Za\u0308une").mkdir()
    for name in ("Su\u0308d.PLAN", "twin.key", "Twin.key"):
        (folder / name).touch()
    options = load_options(Path(saved('fence = "zäune/Süd.plan"\nkey = "zäune/TWIN.key"')))
    assert (options.fence, options.key) == (str(folder / "Su\u0308d.PLAN"), str(folder / "TWIN.key"))


@pytest.mark.parametrize("name", ["a\\u0000b", "x" * 300])
def test_a_name_that_no_file_can_have_is_refused(saved, name):
    options = load_options(Path(saved(f'key = "{name}"\nbundle = "{name}"')))
    with pytest.raises(UserError, match=r"null byte|too long"):
        load_key(Path(options.key))
    with pytest.raises(UserError, match="no scenario"):
        load_scenario(options.key)


def test_jsbsims_own_names_keep_their_letter_case(saved):
    aircraft = load_aircraft(saved(F16.replace("gear/gear-cmd-norm", "aero/CLmax")))
    assert "aero/CLmax" in aircraft.jsbsim.properties


@pytest.mark.parametrize(
    "key", sorted(set(re.findall(r"^(\w+_r(?:ad|ps)) = ", F16, re.MULTILINE)) - {"aileron_per_rps"})
)
def test_degrees_in_place_of_radians_are_refused(saved, key):
    with pytest.raises(UserError, match=key):
        load_aircraft(saved(re.sub(rf"^{key} = .*", f"{key} = 25", F16, flags=re.MULTILINE)))


@pytest.mark.parametrize(("name", "model"), [("F16", "mine"), ("F-16C", "mine"), ("mine", "f16")])
def test_no_spelling_lowers_the_f16s_separation(saved, name, model):
    text = F16.replace('"large"', '"small"').replace("min_separation_m = 150", "min_separation_m = 30")
    text = text.replace('name = "f16"', f'name = "{name}"').replace('model = "f16"', f'model = "{model}"')
    with pytest.raises(UserError, match="below 150 m"):
        load_aircraft(saved(text))


def test_a_scenario_at_its_limits_fits_in_a_file_and_one_more_is_refused(saved):
    assert 3 * MAX_VISITORS * len(visitor("longest of all names", MAX_WAYPOINTS)) < MAX_TOML_BYTES
    crowd = "ours.size = 64\n" + "".join(map(visitor, range(MAX_VISITORS)))
    assert len(load_scenario(saved(crowd)).visitors) == 64
    for text, cause in ((crowd + visitor("more"), "<= 64.*visitors"), (visitor("far", 257), "<= 256.*route")):
        with pytest.raises(UserError, match=cause):
            load_scenario(saved(text))
