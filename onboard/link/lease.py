"""The signing timestamp, kept on disk across restarts.

A companion computer's clock may start in the past, and a peer's may run ahead. So the file always holds a timestamp
somewhat later than any in use, and the next start refuses everything up to it. Peers follow the highest timestamp
that they hear, so our first heartbeat brings them past it.
"""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

import msgspec

from onboard.core import settings
from onboard.core.errors import UserError
from onboard.core.settings import Settings
from onboard.link.signing import STAMPS_PER_S, Signer, load_key

FORMAT = 1

_LEASE = 20 * STAMPS_PER_S
_CHECK_S = 0.5
_FILE_SIZE = 64  # rewritten in place, which a full disk allows


class _Stored(Settings, frozen=True):
    timestamp: int
    format: int = FORMAT


@contextlib.contextmanager
def leased_signer(key_file: Path, system: int) -> Iterator[Signer]:
    key, path = load_key(key_file), key_file.with_name(f"{key_file.name}.{system}.json")
    signer = Signer(key, _load(path))
    try:
        file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_DSYNC, 0o600)
        stored = _store(file, signer.timestamp + _LEASE)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}; signing keeps its timestamp there") from None
    done = threading.Event()

    def renew(stored: int) -> None:
        while not done.wait(_CHECK_S):
            if stored - signer.timestamp < _LEASE // 2:
                with contextlib.suppress(OSError):  # the flight goes on, and the next round tries again
                    stored = _store(file, signer.timestamp + _LEASE)

    thread = threading.Thread(target=renew, args=(stored,), name="signing lease", daemon=True)
    thread.start()
    try:
        yield signer
    finally:
        done.set()
        thread.join()
        with contextlib.suppress(OSError):  # the lease that is there already is as safe
            _store(file, signer.timestamp)
        os.close(file)


def _load(path: Path) -> int:
    if not path.exists() or not path.stat().st_size:
        return 0
    data = settings.read(path)
    settings.require_format(data, FORMAT, path)
    return settings.convert(data, _Stored, path).timestamp


def _store(file: int, timestamp: int) -> int:
    os.pwrite(file, msgspec.json.encode(_Stored(timestamp)).ljust(_FILE_SIZE), 0)
    return timestamp
