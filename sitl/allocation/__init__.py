"""Allocators that need SciPy, and so stay on the ground."""

from onboard.allocation.allocators import ALLOCATORS, Catalogue
from sitl.allocation.exact import Exact
from sitl.allocation.matrix_game import MatrixGame

EVERY_ALLOCATOR: Catalogue = {
    **ALLOCATORS,
    "exact": lambda airframe: Exact(),
    "matrix-game": lambda airframe: MatrixGame(),
}
