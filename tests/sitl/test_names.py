"""Names from a scenario, the radio or the command line stay text. `test_report.py` has the page and its call signs."""

import csv
import json
import sys
from pathlib import Path

import pytest
from pyacmi import Acmi

from onboard.link.messages import STATUS_TEXT
from sitl.report.heard import heard
from sitl.report.text import for_spreadsheet
from skyherd.cli import main

NAMES = ["</script>", "a,b", "=1+1", "Süd {0} [b]"]
STEERING = "x\n\x1b[2J\x9b2J"


@pytest.fixture
def terminal(monkeypatch, capsys):
    """All that a command prints for a person, none of which may steer the terminal or start a line of its own."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["skyherd", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        said = "".join(capsys.readouterr())
        assert stopped.value.code == status and said.replace("\n", "").isprintable() and "x\n\\x1b" not in said, said
        return said

    return run


def test_visitors_names_and_the_folders_stay_text_everywhere(terminal, tmp_path):
    acts = ", ".join(f'{{at_s = 1.5, action = "approve", visitor = "{name}"}}' for name in NAMES)
    text = f"duration_s = 4\nours.size = 1\noperator = [{acts}]\n"
    for east_m, name in zip(range(0, 4000, 300), NAMES, strict=False):
        text += f'[[visitors]]\nname = "{name}"\nkind = "multirotor"\nsource = "remote_id"\nspeed_mps = 5\n'
        text += f"route = [[-500, {east_m}, 80], [-900, {east_m}, 80]]\n"
    (path := tmp_path / f"{STEERING}.toml").write_text(text, "utf-8")
    said = terminal("fly", path, "--out", out := tmp_path / STEERING, "--report")
    assert all(f"\n{name} " in said for name in NAMES) and "\\x1b[2J" in said
    assert "takes track" in terminal("explain", out) and "mismatches  0" in terminal("replay", out)
    scripts = (out / "report.html").read_text("utf-8").split('id="data">')[1]
    assert {each["name"] for each in json.loads(scripts.partition("</script>")[0])["aircraft"]} == {"Vehicle 1", *NAMES}
    (acmi := Acmi()).load_acmi(str(out / "report.txt.acmi"))
    assert {each.get_value("Pilot").replace("\\,", ",") for each in acmi.objects.values()} == {"Vehicle 1", *NAMES}
    with (out / "report.csv").open(encoding="utf-8-sig", newline="") as file:
        assert {row["aircraft"] for row in csv.DictReader(file)} - {"Vehicle 1", *NAMES} == {"'=1+1"}
    sent = [STATUS_TEXT.unpack(payload)[1].rstrip(b"\0") for payload in heard(out / "vehicle-01.tlog", STATUS_TEXT)]
    assert any(b"approved" in each for each in sent)
    assert not any(name.encode() in each for name in NAMES for each in sent)  # a track goes by its number


@pytest.mark.parametrize(
    "arguments",
    [
        ("fly", "NAME"),
        ("fly", "1v1", "--bundle", "NAME"),
        ("fly", "1v1", "NAME"),
        ("fly", "--NAME"),
        ("NAME",),
        ("explain", "NAME"),
        ("run", "--settings", "NAME"),
        ("run", "--fence", "NAME"),
        ("run", "--connect", "serial:NAME"),
        ("operator", "approve", "NAME", "--connect", "serial:missing"),
        ("operator", "list", "--connect", f"serial:{STEERING[2:]}"),
    ],
)
def test_a_refusal_spells_out_what_it_quotes(terminal, monkeypatch, tmp_path, arguments):
    monkeypatch.chdir(tmp_path)
    assert "[2J" in terminal(*(each.replace("NAME", STEERING) for each in arguments), status=2)


@pytest.mark.parametrize("text", ["{} = 1", "rules = {}", "fence = {}", "ours.allocator = {}"])
def test_so_does_one_of_a_files_text(terminal, monkeypatch, tmp_path, text):
    monkeypatch.chdir(tmp_path)
    Path("bad.toml").write_text("ours.size = 1\ntheirs.size = 1\n" + text.format(json.dumps(STEERING)))
    assert "[2j" in terminal("fly", "bad.toml", status=2).lower()


@pytest.mark.parametrize(
    ("name", "cell"),
    [("=1", "'=1"), (" @a", "' @a"), ("\t=1", "␉=1"), ("a;=1", "a;'=1"), (';"-1', ";'\"-1"), ("a-1;b", "a-1;b")],
)
def test_no_cell_is_a_formula_even_where_semicolons_part_cells(name, cell):
    assert for_spreadsheet(name) == cell
