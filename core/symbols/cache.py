"""The cache folder. Nothing in it is trusted, and no failure to use it changes a result."""

import os
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO

import msgpack
import platformdirs

from perftui.core.symbols.files import Unusable, read_whole

LIMIT_BYTES = 2 << 30
_UNFINISHED = "unfinished-"
_ABANDONED_AFTER_SECONDS = 3600


def folder() -> str:
    return os.path.join(platformdirs.user_cache_dir("perftui"), "symbols")


def use(name: str) -> str:
    """The path of an entry, which now counts as recently used."""
    path = os.path.join(folder(), name)
    with suppress(OSError):
        os.utime(path, ns=(time.time_ns(), os.stat(path).st_mtime_ns))
    return path


def load(name: str, origin: str) -> bytes | None:
    """What `store` kept, if it is whole and was made from the same origin."""
    with suppress(Unusable, ValueError, msgpack.UnpackException):
        match msgpack.unpackb(read_whole(use(name))):  # type: ignore[attr-defined, no-untyped-call]
            case [str(stored), int(crc), bytes(data)] if stored == origin and crc == zlib.crc32(data):
                return data
    return None


def store(name: str, origin: str, data: bytes) -> None:
    if len(data) <= LIMIT_BYTES // 2:
        with suppress(OSError), writing(name) as file:
            file.write(msgpack.packb([origin, zlib.crc32(data), data]))  # type: ignore[no-untyped-call]


@contextmanager
def writing(name: str) -> Iterator[IO[bytes]]:
    """A new file that becomes the entry once the block has ended well. Raises OSError."""
    os.makedirs(folder(), mode=0o700, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=folder(), prefix=_UNFINISHED) as file:
        yield file
        file.flush()
        os.replace(file.name, os.path.join(folder(), name))
    _trim(keep=name)


def _trim(keep: str) -> None:
    """Removes the least recently used entries past the limit, and what killed processes left."""
    entries = []
    for entry in os.scandir(folder()):
        with suppress(OSError):
            entries.append((entry.name == keep, entry.stat().st_atime, entry))
    total = 0
    for is_kept, _, entry in sorted(entries, key=lambda row: row[:2], reverse=True):
        if entry.name.startswith(_UNFINISHED):
            is_surplus = entry.stat().st_mtime < time.time() - _ABANDONED_AFTER_SECONDS
        else:
            total += entry.stat().st_size
            is_surplus = total > LIMIT_BYTES and not is_kept
        if is_surplus:
            with suppress(OSError):
                os.remove(entry.path)
