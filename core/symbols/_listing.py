# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Reads and splits the lines of kallsyms and perf-PID.map, which both read `HEX FIELD NAME`."""

import cython
import numpy as np
from cython.cimports.posix.unistd import read

if cython.compiled:
    Bytes = cython.typedef(cython.const[cython.uchar][::1])
    Buffer = cython.typedef(cython.uchar[::1])
    Rows = cython.typedef(cython.ulonglong[:, ::1])
else:
    from numpy.typing import NDArray

    Bytes = bytes
    Buffer = NDArray[np.uint8]
    Rows = NDArray[np.uint64]


def read_into(descriptor: cython.int, buffer: Buffer) -> int:
    """Reads until the buffer is full or the file ends. Returns the number of bytes, or -1 for an error.

    /proc gives a page at a time, and Python would queue for the interpreter lock after each.
    """
    filled: cython.Py_ssize_t = 0
    count: cython.Py_ssize_t = 1
    with cython.nogil:
        while count > 0 and filled < len(buffer):
            count = read(descriptor, cython.address(buffer[filled]), len(buffer) - filled)
            filled += count
    return filled if count >= 0 else -1


def split_lines(text: Bytes, second_is_hex: cython.bint) -> tuple[NDArray[np.uint64], ...]:
    """Columns with a row for each well-formed line that has its line feed.

    They are: the first number; the second number, or else letter; where the name starts; where its
    first tab is (the line's end if it has none); where the line ends.
    """
    at: cython.Py_ssize_t
    count: cython.Py_ssize_t = 0
    with cython.nogil:
        for at in range(len(text)):
            count += text[at] == 10
    # The shortest line that is kept has six bytes.
    columns = np.empty((5, min(count, len(text) // 6) + 1), np.uint64)
    rows: Rows = columns
    count = 0
    start: cython.Py_ssize_t = 0
    tab: cython.Py_ssize_t = -1
    with cython.nogil:
        for at in range(len(text)):
            if text[at] > 10:
                continue
            if text[at] == 9 and tab < 0:
                tab = at
            elif text[at] == 10:
                end: cython.Py_ssize_t = at - (at > start and text[at - 1] == 13)
                name: cython.Py_ssize_t = _hex(text, start, end, rows, 0, count)
                if second_is_hex:
                    name = _hex(text, name, end, rows, 1, count)
                elif name + 2 < end and text[name + 1] == 32:
                    rows[1, count] = text[name]
                    name += 2
                else:
                    name = end
                if name < end:
                    rows[2, count] = name
                    rows[3, count] = tab if tab >= name else end
                    rows[4, count] = end
                    count += 1
                start = at + 1
                tab = -1
    return tuple(columns[:, :count])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _hex(
    text: Bytes,
    at: cython.Py_ssize_t,
    end: cython.Py_ssize_t,
    rows: Rows,
    column: cython.Py_ssize_t,
    row: cython.Py_ssize_t,
) -> cython.Py_ssize_t:
    """Stores a number. Returns where the next field starts, or `end` if there is no number."""
    if at + 2 < end and text[at] == 48 and text[at + 1] | 32 == 120:
        at += 2
    first: cython.Py_ssize_t = at
    value: cython.ulonglong = 0
    while at < end and (48 <= text[at] <= 57 or 97 <= text[at] | 32 <= 102):
        value = value << 4 | (text[at] & 15) + 9 * (text[at] >> 6)
        at += 1
    if not 0 < at - first <= 16 or at == end or text[at] != 32:
        return end
    rows[column, row] = value
    while at < end and text[at] == 32:
        at += 1
    return at
