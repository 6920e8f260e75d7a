"""Reading files that a recording names. They may be anything, and may change while we run.

Nothing is mapped into memory: touching a mapped page of a truncated file kills the process.
"""

import fcntl
import os
import stat
import sys
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Protocol

import numpy as np

from perftui.core.symbols._listing import read_into

_LARGEST_WHOLE = 1 << 31
_FS_IOC_GETVERSION = 0x80087601
# An open file outlives a rebuild that replaces it. Past this many, files are opened anew for each read.
_spare_descriptors = threading.Semaphore(200)


class Unusable(Exception):
    """A place holds no file that we can use. The message says why, in a few words."""


class Missing(Unusable):
    """A place holds nothing at all."""

    def __init__(self) -> None:
        super().__init__("not found")


class Source(Protocol):
    """Bytes that can be read at any offset."""

    @property
    def size(self) -> int: ...

    def read(self, offset: int, size: int) -> bytes:
        """Fewer bytes than asked for at the end, and none once the content has changed."""


class Memory:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self.size = len(data)

    def read(self, offset: int, size: int) -> bytes:
        return self._data[offset : offset + size]


class File:
    """A regular file as it was when first opened. Raises Unusable."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._kept: int | None = None
        descriptor = _open_regular(path)
        self.status = os.fstat(descriptor)
        self.size = self.status.st_size
        self.identity = _identity(self.status)
        if _spare_descriptors.acquire(blocking=False):
            self._kept = descriptor
            weakref.finalize(self, _close_kept, descriptor).atexit = False
        else:
            os.close(descriptor)

    def read(self, offset: int, size: int) -> bytes:
        size = min(size, self.size - offset)
        with suppress(OSError, Unusable), self._descriptor() as descriptor:
            data = os.pread(descriptor, size, offset) if size > 0 else b""
            # One call reads at most 2 GiB.
            while len(data) < size and (more := os.pread(descriptor, size - len(data), offset + len(data))):
                data += more
            if self._is_intact(os.fstat(descriptor)):
                return data
        return b""

    def generation(self) -> int:
        """What tells apart the files that had one inode number. 0 if the file system does not say."""
        with suppress(OSError, Unusable), self._descriptor() as descriptor:
            return int.from_bytes(fcntl.ioctl(descriptor, _FS_IOC_GETVERSION, bytes(8))[:4], sys.byteorder)
        return 0

    def _is_intact(self, status: os.stat_result) -> bool:
        return _identity(status) == self.identity

    @contextmanager
    def _descriptor(self) -> Iterator[int]:
        descriptor = _open_regular(self.path) if self._kept is None else self._kept
        try:
            yield descriptor
        finally:
            if self._kept is None:
                os.close(descriptor)


class Log(File):
    """A file that its writer may still be adding to."""

    def _is_intact(self, status: os.stat_result) -> bool:
        return os.path.samestat(status, self.status) and status.st_size >= self.size


def read_whole(path: str, limit: int = _LARGEST_WHOLE) -> bytes:
    """At most `limit` bytes. Also for files in /proc and /sys, which have no size. Raises Unusable."""
    try:
        with open(_open_regular(path), "rb") as file:
            if size := os.fstat(file.fileno()).st_size:
                return file.read(min(size, limit))
            return b"".join(_pieces(file.fileno(), limit))
    except OSError as error:
        raise Unusable("unreadable") from error


def _pieces(descriptor: int, limit: int) -> Iterator[memoryview]:
    step = 1 << 16
    while limit:
        buffer = np.empty(min(step, limit), np.uint8)
        if (count := read_into(descriptor, buffer)) < 0:
            raise OSError
        yield buffer[:count].data
        limit, step = limit - count if count == len(buffer) else 0, 1 << 21


def _open_regular(path: str) -> int:
    try:
        # Opening a device can act on it, and opening a FIFO waits for a writer.
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise Unusable("not a regular file")
        return os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise Missing from error
    except OSError as error:
        raise Unusable((error.strerror or "unreadable").lower()) from error


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns


def _close_kept(descriptor: int) -> None:
    os.close(descriptor)
    _spare_descriptors.release()
