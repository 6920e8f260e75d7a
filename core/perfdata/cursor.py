"""Reads the numbers and strings of one header section, in the recording's byte order."""

import struct
import sys
from typing import Any, Literal

type ByteOrder = Literal["<", ">"]

NATIVE: ByteOrder = "<" if sys.byteorder == "little" else ">"


class Overrun(Exception):
    """A section claims to hold more than it does."""


class Cursor:
    def __init__(self, data: bytes, order: ByteOrder) -> None:
        self.order = order
        self._data = data
        self._at = 0

    @property
    def remaining(self) -> int:
        return len(self._data) - self._at

    def take(self, size: int) -> bytes:
        if not 0 <= size <= self.remaining:
            raise Overrun
        self._at += size
        return self._data[self._at - size : self._at]

    def unpack(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(self.order + layout, self.take(struct.calcsize(self.order + layout)))

    def u32(self) -> int:
        return int(self.unpack("I")[0])

    def u64(self) -> int:
        return int(self.unpack("Q")[0])

    def words(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f"{self.order}{count}Q", self.take(8 * count))

    def string(self) -> bytes:
        """One that follows its padded length."""
        return until_nul(self.take(self.u32()))

    def c_string(self) -> bytes:
        return self.take(self._data.find(0, self._at) + 1 - self._at or -1)[:-1]

    def rest(self) -> bytes:
        return self.take(self.remaining)


def until_nul(data: bytes) -> bytes:
    return data.partition(b"\0")[0]
