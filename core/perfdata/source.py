"""Opens a recording's files, and reads them by position."""

import os
import stat
import sys
from collections.abc import Buffer, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO
lazy import select
lazy import tempfile

from perftui.core.errors import RecordingError
from perftui.core.printable import printable

STANDARD_INPUT = "-"
MAGICS = (b"PERFILE2", b"2ELIFREP")

# A pipe can be read only once, so its bytes are kept for as long as the process lives.
_spools: dict[tuple[int, int], BinaryIO] = {}
_drained: set[tuple[int, int]] = set()


@dataclass(frozen=True, slots=True)
class Source:
    """An open file. Its size is the one that it had when it was opened, so that every pass sees the same."""

    name: str  # printable
    descriptor: int
    size: int
    modified: float

    def read(self, offset: int, size: int) -> bytes:
        """Fewer bytes than asked for if the file ends first."""
        buffer = bytearray(max(0, min(size, self.size - offset)))
        self.read_into(buffer, min(offset, self.size))
        return bytes(buffer)

    def read_into(self, buffer: Buffer, offset: int) -> None:
        with _reporting(self.name):
            count = os.preadv(self.descriptor, [buffer], offset)
        if count < len(memoryview(buffer)):
            raise self.error("the file shrank while it was being read")

    def error(self, cause: str) -> RecordingError:
        return RecordingError(f"{self.name}: {cause}")

    def damage(self, offset: int, what: str) -> RecordingError:
        return self.error(f"damaged at offset {offset:#x}: {what}")


@contextmanager
def open_source(path: str, *, force: bool, on_spool: Callable[[int], None]) -> Iterator[Source]:
    """`on_spool` is told how many bytes have come from a pipe, several times a second."""
    name = "standard input" if path == STANDARD_INPUT else printable(path)
    with _reporting(name):
        # Without O_NONBLOCK, opening a named pipe would wait where nothing can cancel it.
        descriptor = (
            os.dup(sys.stdin.fileno())
            if path == STANDARD_INPUT
            else os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        )
    try:
        with _reporting(name):
            status = os.fstat(descriptor)
            if path != STANDARD_INPUT and not force and status.st_uid not in (0, os.geteuid()):
                raise RecordingError(f"{name}: belongs to neither you nor root (use -f to read it anyway)")
            readable = descriptor
            if stat.S_ISFIFO(status.st_mode) or stat.S_ISSOCK(status.st_mode):
                readable = _spool(descriptor, (status.st_dev, status.st_ino), on_spool)
                status = os.fstat(readable)
            elif not stat.S_ISREG(status.st_mode):
                raise RecordingError(f"{name}: is neither a file nor a pipe")
        yield Source(name, readable, status.st_size, status.st_mtime)
    finally:
        os.close(descriptor)


def header_path(path: str) -> str:
    """The file that holds the header: in a `perf record --threads` directory, the one named data."""
    if path == STANDARD_INPUT or not os.path.isdir(path):
        return path
    inner = os.path.join(path, "data")
    if not os.path.lexists(inner):
        raise RecordingError(f"{printable(path)}: is a directory, and holds no recording named data")
    return inner


def thread_paths(header: str) -> list[str]:
    """The files data.0, data.1 and so on beside a header file."""
    folder = os.path.dirname(header)
    with _reporting(printable(folder)):
        parts = [name.partition(".") for name in os.listdir(folder or ".")]
    numbers = sorted((n for stem, _, n in parts if stem == "data" and n.isdecimal()), key=int)
    paths = [os.path.join(folder, f"data.{number}") for number in numbers]
    return [path for path in paths if os.path.isfile(path)]


def _spool(pipe: int, identity: tuple[int, int], on_spool: Callable[[int], None]) -> int:
    if identity not in _spools:
        _spools[identity] = tempfile.TemporaryFile(prefix="perftui-")  # noqa: SIM115
    spool = _spools[identity]
    while identity not in _drained and _may_be_recording(spool):
        on_spool(spool.tell())
        if select.select([pipe], [], [], 0.05)[0]:
            if not spool.write(os.read(pipe, 1 << 20)):
                _drained.add(identity)
            spool.flush()
    return spool.fileno()


def _may_be_recording(spool: BinaryIO) -> bool:
    """Stops an endless stream of something else from filling the disk."""
    start = os.pread(spool.fileno(), len(MAGICS[0]), 0)
    return any(magic.startswith(start) for magic in MAGICS)


@contextmanager
def _reporting(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RecordingError(f"{name}: {error.strerror}") from error
