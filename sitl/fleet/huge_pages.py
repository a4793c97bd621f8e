"""Huge pages under the heap.

An executive is half a megabyte of small objects, and a step wanders over all of it. A few dozen of them have more pages
than the processor can remember the addresses of.
"""

import ctypes
import re
import sys
from pathlib import Path

_MADV_COLLAPSE = 25


def collapse_heap() -> None:
    """Only a hint, which Linux before 6.1 ignores."""
    if sys.platform == "linux":
        for ends in re.findall(rb"^(\w+)-(\w+) .*\[heap\]$", Path("/proc/self/maps").read_bytes(), re.MULTILINE):
            start, end = (int(address, 16) for address in ends)
            ctypes.CDLL(None).madvise(ctypes.c_void_p(start), ctypes.c_size_t(end - start), _MADV_COLLAPSE)
