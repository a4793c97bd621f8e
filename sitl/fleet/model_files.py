"""The aircraft file that JSBSim is given: checked, and without the parts that cannot act in flight."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import jsbsim

from onboard.core.errors import UserError
from sitl.airframes import Model
from sitl.fleet.lean_f16 import make_lean

_GEAR_UP = {"gear/gear-cmd-norm": 0, "gear/gear-pos-norm": 0}


def root_folder(model: Model) -> str:
    """JSBSim's own aircraft are in its package, which its `get_default_root_dir` finds only in `site-packages`."""
    return model.root or str(Path(jsbsim.__file__).parent)


@contextmanager
def aircraft_folder(model: Model) -> Iterator[str]:
    """The folder from which to load `model`, for as long as the context lasts."""
    folder = Path(root_folder(model), "aircraft")
    file = folder / model.model / f"{model.model}.xml"
    try:
        tree = ElementTree.parse(file)
    except (OSError, ElementTree.ParseError) as error:
        raise UserError(f"JSBSim cannot load {model.model!r}: {error}") from None
    # JSBSim would open these for every aircraft, and its ports on every interface.
    if declared := {element.tag for element in tree.getroot()} & {"input", "output"}:
        raise UserError(f"{file} opens a port or a file with <{min(declared)}>: remove that element from a copy of it")
    if (model.root, model.model, model.properties) != (None, "f16", _GEAR_UP):
        yield str(folder.resolve())
        return
    make_lean(tree.getroot())
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "f16").mkdir()
        tree.write(Path(scratch, "f16", file.name))
        yield scratch
