"""The decorator for every Numba kernel.

Numba keeps a cached kernel until the kernel's own file changes, so an edit to a function or constant that it uses from
another file would leave stale machine code flying. Our cache stamp covers every first-party module that the file
imports, directly or not.
"""

import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching

F = TypeVar("F", bound=Callable[..., Any])

_ROOT = Path(__file__).resolve().parents[2]
_IMPORT = re.compile(rb"^from ((?:onboard|sitl|trainer)[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


@functools.cache
def _imports(path: Path) -> tuple[bytes, set[Path]]:
    """A source file's hash, and the first-party files that it imports."""
    source = path.read_bytes()
    found = set()
    for module, names in _IMPORT.findall(source):
        base = _ROOT.joinpath(*module.decode().split("."))
        members = (base / f"{name}.py" for name in re.findall(r"\b[a-z]\w*", names.decode()))
        found |= {file for file in (base.with_suffix(".py"), base / "__init__.py", *members) if file.is_file()}
    return hashlib.sha256(source).digest(), found


@functools.cache
def source_stamp(path: Path) -> str:
    """A hash that changes when `path`, or any first-party module below it, does."""
    seen, todo = set(), {path}
    while todo:
        seen |= todo
        todo = set().union(*(_imports(file)[1] for file in todo)) - seen
    return hashlib.sha256(b"".join(sorted(_imports(file)[0] for file in seen))).hexdigest()


def _stamped(locator: type) -> type:
    return type(locator.__name__, (locator,), {"get_source_stamp": lambda self: source_stamp(Path(self._py_file))})


ChosenFolder = _stamped(caching.UserProvidedCacheLocator)
BesideSource = _stamped(caching.InTreeCacheLocator)
UserFolder = _stamped(caching.UserWideCacheLocator)


def kernel(function: F) -> F:
    """Compile on first call and cache on disk. Division by zero gives inf or NaN, and NaN keeps its meaning."""
    before = numba.config.CACHE_LOCATOR_CLASSES
    numba.config.CACHE_LOCATOR_CLASSES = ",".join(
        f"{__name__}.{name}" for name in ("ChosenFolder", "BesideSource", "UserFolder")
    )
    try:
        return cast(F, numba.njit(cache=True, error_model="numpy")(function))
    finally:
        numba.config.CACHE_LOCATOR_CLASSES = before
