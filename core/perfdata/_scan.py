# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Finds the records in a run of bytes."""

import cython
import numpy as np

if cython.compiled:
    Bytes = cython.typedef(cython.const[cython.uchar][::1])
    Ints = cython.typedef(cython.const[cython.int][::1])
    OutInts = cython.typedef(cython.int[::1])
    Pointer = cython.typedef(cython.p_const_uchar)
else:
    from typing import Any

    from numpy.typing import NDArray

    Bytes = NDArray[np.uint8]
    Ints = NDArray[np.int32]
    OutInts = NDArray[np.int32]
    Pointer = Any

SAMPLE = cython.declare(cython.uint, 9)
TRACING_DATA = cython.declare(cython.uint, 66)
AUXTRACE = cython.declare(cython.uint, 71)


@cython.final
@cython.cclass
class Split:
    """Where the whole records at the start of some bytes lie."""

    samples: Any = cython.declare(object, visibility="readonly")
    others: Any = cython.declare(object, visibility="readonly")
    # Where the next record starts. A trace that follows its record can put this past the bytes.
    end = cython.declare(cython.longlong, visibility="readonly")
    is_stuck = cython.declare(cython.bint, visibility="readonly")  # that record's size is impossible
    cpumodes = cython.declare(cython.int, visibility="readonly")  # a bit for each one that a sample has

    def __init__(self, data: Bytes, big: cython.bint) -> None:
        length: cython.longlong = len(data)
        if length >> 31:
            raise ValueError("positions would not fit")
        # Samples fill it from the front and other records from the back.
        found = np.empty(length // 8, np.int32)
        positions: OutInts = found
        front: cython.Py_ssize_t = 0
        back: cython.Py_ssize_t = len(positions)
        at: cython.longlong = 0
        cpumodes: cython.int = 0
        with cython.nogil:
            while at + 8 <= length:
                record: Pointer = cython.address(data[at])
                kind: cython.ulonglong = _number(record, 4, big)
                size: cython.longlong = _number(record + 6, 2, big)
                if size < 8 or at + size > length:
                    self.is_stuck = size < 8
                    break
                if kind == SAMPLE:
                    positions[front] = cython.cast(cython.int, at)
                    front += 1
                    cpumodes |= 1 << (_number(record + 4, 2, big) & 7)
                else:
                    payload: cython.longlong = _payload(record, kind, size, big)
                    if payload < 0:
                        self.is_stuck = True
                        break
                    back -= 1
                    positions[back] = cython.cast(cython.int, at)
                    at += payload
                at += size
        self.samples = found[:front]
        self.others = found[back:][::-1].copy()
        self.end = at
        self.cpumodes = cpumodes


def number_texts(
    data: Bytes, starts: Ints, ends: Ints, prefix: cython.int, numbers: dict[bytes, int]
) -> NDArray[np.int32]:
    """Numbers each run of `prefix` bytes and the string after them, and adds new ones to `numbers`."""
    if len(starts) != len(ends) or prefix < 0:
        raise ValueError("starts and ends do not pair up")
    result = np.empty(len(starts), np.int32)
    found: OutInts = result
    i: cython.Py_ssize_t
    for i in range(len(starts)):
        room: cython.Py_ssize_t = cython.cast(cython.Py_ssize_t, ends[i]) - starts[i] - prefix
        if starts[i] < 0 or room < 0 or ends[i] > len(data):
            raise ValueError("a text lies outside its bytes")
        text: Pointer = cython.address(data[starts[i]])
        size: cython.Py_ssize_t = prefix
        while size < prefix + room and text[size]:
            size += 1
        found[i] = numbers.setdefault(text[:size], len(numbers))
    return result


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _payload(
    record: Pointer, kind: cython.ulonglong, size: cython.longlong, big: cython.bint
) -> cython.longlong:
    """How many bytes follow a record without counting in its size. Negative if that cannot be."""
    if kind == TRACING_DATA:
        return (_number(record + 8, 4, big) + 7) // 8 * 8 if size >= 12 else -1
    if kind == AUXTRACE:
        return _number(record + 8, 8, big) if size >= 16 and not _number(record + 8, 8, big) >> 48 else -1
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _number(at: Pointer, size: cython.int, big: cython.bint) -> cython.ulonglong:
    value: cython.ulonglong = 0
    i: cython.int
    if big:
        for i in range(size):
            value = value << 8 | at[i]
    else:
        for i in range(size):
            value |= cython.cast(cython.ulonglong, at[i]) << 8 * i
    return value
