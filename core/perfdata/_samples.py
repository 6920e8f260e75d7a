# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Decodes SAMPLE records into columns. `Batch` checks every length when it is made, and relies on that after.

An address in a chain has a *kind*: twice its Mode, plus 1 if it is a return address.
"""

import os

import cython
import numpy as np

if cython.compiled:
    from cython.cimports.libc.string import memcpy

    # One event's row of perfdata.samples.SHAPE, which explains the fields.
    Shape = cython.struct(
        period=cython.longlong,
        ip_at=cython.int,
        tid_at=cython.int,
        time_at=cython.int,
        cpu_at=cython.int,
        period_at=cython.int,
        fixed_size=cython.int,
        read_size=cython.int,
        read_stride=cython.int,
        has_chain=cython.int,
        has_raw=cython.int,
        branches_size=cython.int,
        branch_stride=cython.int,
        registers_size=cython.int,
        has_dump=cython.int,
        has_lbr_stack=cython.int,
        depth_limit=cython.int,
    )
    # One sample's row of PARTS.
    Parts = cython.struct(
        chain_at=cython.int,
        chain_length=cython.int,
        branches_at=cython.int,
        branch_count=cython.int,
        abi=cython.int,
        registers_at=cython.int,
        dump_at=cython.int,
        dump_size=cython.int,
    )
    Digest = cython.struct(high=cython.ulonglong, low=cython.ulonglong)
    DigestPointer = cython.typedef(cython.pointer[Digest])
    Shapes = cython.typedef(cython.const[Shape][::1])
    ShapePointer = cython.typedef(cython.pointer[cython.const[Shape]])
    OutParts = cython.typedef(Parts[::1])
    PartsPointer = cython.typedef(cython.pointer[Parts])
    Bytes = cython.typedef(cython.const[cython.uchar][::1])
    Ints = cython.typedef(cython.const[cython.int][::1])
    Context = cython.typedef(cython.const[cython.int][:, ::1])
    OutBytes = cython.typedef(cython.uchar[::1])
    OutInts = cython.typedef(cython.int[::1])
    OutLongs = cython.typedef(cython.longlong[::1])
    OutWords = cython.typedef(cython.ulonglong[::1])
    Pointer = cython.typedef(cython.p_const_uchar)
else:
    from typing import Any

    from numpy.typing import NDArray

    Bytes = NDArray[np.uint8]
    OutBytes = NDArray[np.uint8]
    Ints = NDArray[np.int32]
    Context = NDArray[np.int32]
    OutInts = NDArray[np.int32]
    OutLongs = NDArray[np.int64]
    OutWords = NDArray[np.uint64]
    Digest = Any
    DigestPointer = Any
    Shapes = Any
    ShapePointer = Any
    OutParts = Any
    PartsPointer = Any
    Pointer = Any
    memcpy: Any

# Where the parts of varying length lie in the window. A part that a sample lacks has the length 0.
PARTS = np.dtype(
    [
        (name, np.int32)
        for name in "chain_at chain_length branches_at branch_count abi registers_at dump_at dump_size".split()  # noqa: SIM905
    ]
)

USER = cython.declare(cython.int, 0)
KERNEL = cython.declare(cython.int, 1)
HYPERVISOR = cython.declare(cython.int, 2)
# Values from -4095 up are markers, which say what the addresses after them are.
FIRST_MARKER = cython.declare(cython.ulonglong, 0xFFFFFFFFFFFFF001)
# Unknown to whoever made the recording, so that two different samples share a digest only by chance.
SALT = cython.declare(cython.ulonglong, int.from_bytes(os.urandom(8)))
MOST_CPUS = cython.declare(cython.uint, 16383)


class BadSample(Exception):
    """The fields of the sample at the position `args[0]` do not fit in its record."""


@cython.final
@cython.cclass
class Batch:
    """Samples of one window. A field that was not recorded is -1 for pid, tid and cpu, and 0 otherwise."""

    time: Any = cython.declare(object, visibility="readonly")
    period: Any = cython.declare(object, visibility="readonly")
    ip: Any = cython.declare(object, visibility="readonly")
    kind: Any = cython.declare(object, visibility="readonly")  # of the ip
    pid: Any = cython.declare(object, visibility="readonly")
    tid: Any = cython.declare(object, visibility="readonly")
    cpu: Any = cython.declare(object, visibility="readonly")
    _data: Bytes
    _positions: Ints
    _events: Ints
    _shapes: Shapes
    _parts: OutParts
    _swapped: cython.bint

    def __init__(
        self, data: Bytes, positions: Ints, events: Ints, shapes: Shapes, swapped: cython.bint
    ) -> None:
        count: cython.Py_ssize_t = len(positions)
        if len(events) != count:
            raise ValueError("positions and events differ in length")
        self._data, self._events, self._shapes, self._swapped = data, events, shapes, swapped
        self._positions, self._parts = positions, np.empty(count, PARTS)
        self.time, self.period = np.empty((2, count), np.int64)
        self.pid, self.tid, self.cpu = np.empty((3, count), np.int32)
        self.ip = np.empty(count, np.uint64)
        self.kind = np.empty(count, np.uint8)
        decoded: cython.Py_ssize_t = self._decode(positions)
        if decoded < count:
            raise BadSample(positions[decoded])

    @property
    def parts(self) -> NDArray[np.void]:
        return np.asarray(self._parts)

    def take(self, rows: NDArray[np.intp]) -> "Batch":  # noqa: UP037
        positions, events = np.asarray(self._positions)[rows], np.asarray(self._events)[rows]
        return Batch(self._data, positions, events, self._shapes, self._swapped)

    def digests(
        self, context: Context, rank: cython.longlong, with_chains: cython.bint
    ) -> tuple[NDArray[np.int32], NDArray[np.uint64]]:
        """96 bits for each sample, equal for those that differ only in their time, period and branches.

        `context` has further columns that must be equal. No sample with a stack dump is like another.
        """
        count: cython.Py_ssize_t = len(self._parts)
        if np.shape(context)[1] != count or len(context) % 2:
            raise ValueError("the context needs pairs of columns, with a row for each sample")
        result = np.empty(count, np.int32), np.empty(count, np.uint64)
        highs: OutInts = result[0]
        lows: OutWords = result[1]
        ip: OutWords = self.ip
        kind: OutBytes = self.kind
        pid: OutInts = self.pid
        tid: OutInts = self.tid
        cpu: OutInts = self.cpu
        state: Digest
        digest: DigestPointer = cython.address(state)  # noqa: F821
        data: Pointer = cython.address(self._data[0])
        i: cython.Py_ssize_t
        j: cython.Py_ssize_t
        with cython.nogil:
            for i in range(count):
                parts: PartsPointer = cython.address(self._parts[i])
                digest.high = digest.low = SALT
                _mix(digest, ip[i])
                _mix(digest, _pair(pid[i], tid[i]))
                _mix(digest, _pair(cpu[i], self._events[i] << 3 | kind[i]))
                for j in range(1, len(context), 2):
                    _mix(digest, _pair(context[j - 1, i], context[j, i]))
                if with_chains:
                    lbr_depth: cython.int = parts.branch_count * self._shapes[self._events[i]].has_lbr_stack
                    _mix(
                        digest,
                        rank + self._positions[i] if parts.abi else ~_pair(parts.chain_length, lbr_depth),
                    )
                    for j in range(parts.chain_length):
                        _mix(digest, _u64(data + parts.chain_at + 8 * j, False))
                    for j in range(lbr_depth):
                        _mix(digest, _u64(data + parts.branches_at + 24 * j, False))
                        _mix(digest, _u64(data + parts.branches_at + 24 * j + 8, False))
                highs[i], lows[i] = digest.high >> 32, digest.low
        return result

    @cython.cfunc
    def _decode(self, positions: Ints) -> cython.Py_ssize_t:
        """Stops at the first bad sample, and returns how many came before it."""
        time: OutLongs = self.time
        period: OutLongs = self.period
        ip: OutWords = self.ip
        kind: OutBytes = self.kind
        pid: OutInts = self.pid
        tid: OutInts = self.tid
        cpu: OutInts = self.cpu
        swapped: cython.bint = self._swapped
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(len(positions)):
                at: cython.Py_ssize_t = positions[i]
                if not (0 <= at <= len(self._data) - 8 and 0 <= self._events[i] < len(self._shapes)):
                    return i
                record: Pointer = cython.address(self._data[at])
                shape: ShapePointer = cython.address(self._shapes[self._events[i]])
                end: cython.Py_ssize_t = at + _u16(record + 6, swapped)
                if end > len(self._data) or not self._find_parts(i, shape, at + shape.fixed_size, end):
                    return i
                cpumode: cython.int = _u16(record + 4, swapped) & 7
                kind[i] = 2 * (USER if cpumode == 2 else KERNEL if cpumode == 1 else HYPERVISOR)
                ip[i] = _u64(record + shape.ip_at, swapped) if shape.ip_at else 0
                pid[i] = _u32(record + shape.tid_at, swapped) if shape.tid_at else ~0
                tid[i] = _u32(record + shape.tid_at + 4, swapped) if shape.tid_at else ~0
                number: cython.uint = _u32(record + shape.cpu_at, swapped) if shape.cpu_at else MOST_CPUS
                cpu[i] = number if number < MOST_CPUS else ~0
                time[i] = _positive(_u64(record + shape.time_at, swapped)) if shape.time_at else 0
                period[i] = (
                    _positive(_u64(record + shape.period_at, swapped)) if shape.period_at else shape.period
                )
        return len(positions)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _find_parts(
        self, i: cython.Py_ssize_t, shape: ShapePointer, at: cython.Py_ssize_t, end: cython.Py_ssize_t
    ) -> cython.bint:
        """Whether they fit. A count that cannot be read is huge, which takes `at` past the end for good."""
        parts: PartsPointer = cython.address(self._parts[i])
        parts.chain_length = parts.branch_count = parts.abi = parts.dump_size = 0
        parts.chain_at = parts.branches_at = parts.registers_at = parts.dump_at = 0
        at += shape.read_size + (self._count(at, end) * shape.read_stride if shape.read_stride else 0)
        if shape.has_chain:
            parts.chain_length = self._count(at, end)
            parts.chain_at = at + 8
            at += 8 + 8 * parts.chain_length
        if shape.has_raw:
            if at + 4 > end:
                return False
            at += 4 + cython.cast(cython.Py_ssize_t, _u32(cython.address(self._data[at]), self._swapped))
        if shape.branches_size:
            parts.branch_count = self._count(at, end)
            parts.branches_at = at + shape.branches_size
            at += shape.branches_size + parts.branch_count * shape.branch_stride
        if shape.registers_size:
            parts.abi = self._count(at, end)
            parts.registers_at = at + 8
            at += shape.registers_size if parts.abi else 8
        if shape.has_dump:
            room: cython.int = self._count(at, end)
            parts.dump_at = at + 8
            at += 8 + room
            if room:
                parts.dump_size = min(room, self._count(at, end))
                at += 8
        fits: cython.bint = at <= end
        return fits

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _count(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t) -> cython.int:
        """The word at `at`, but at most 65536, which is more than any record has bytes."""
        if at + 8 > end:
            return 65536
        return min(_u64(cython.address(self._data[at]), self._swapped), 65536)

    def chains(
        self,
    ) -> tuple[
        NDArray[np.int64], NDArray[np.uint64], NDArray[np.uint8], NDArray[np.uint8], NDArray[np.uint64]
    ]:
        """Each chain's start, the addresses and kinds, whether the kernel cut it, and its cookie or 0."""
        count: cython.Py_ssize_t = len(self._parts)
        room: cython.Py_ssize_t = 0
        i: cython.Py_ssize_t
        for i in range(count):
            room += self._parts[i].chain_length + 2
            if self._shapes[self._events[i]].has_lbr_stack:
                room += self._parts[i].branch_count
        result = (
            np.zeros(count + 1, np.int64),
            np.empty(room, np.uint64),
            np.empty(room, np.uint8),
            np.zeros(count, np.uint8),
            np.zeros(count, np.uint64),
        )
        starts: OutLongs = result[0]
        addresses: OutWords = result[1]
        kinds: OutBytes = result[2]
        is_cut: OutBytes = result[3]
        cookies: OutWords = result[4]
        ip: OutWords = self.ip
        ip_kind: OutBytes = self.kind
        swapped: cython.bint = self._swapped
        data: Pointer = cython.address(self._data[0])
        used: cython.Py_ssize_t = 0
        j: cython.int
        with cython.nogil:
            for i in range(count):
                shape: ShapePointer = cython.address(self._shapes[self._events[i]])
                parts: PartsPointer = cython.address(self._parts[i])
                first: cython.Py_ssize_t = used
                addresses[used], kinds[used] = ip[i], ip_kind[i]
                used += 1
                # The user frames come from the branch stack or the stack dump, if there is one.
                lbr_depth: cython.int = parts.branch_count if shape.has_lbr_stack else 0
                skips_user: cython.bint = lbr_depth > 0 or (parts.abi > 0 and parts.dump_size > 0)
                chain: Pointer = data + parts.chain_at
                length: cython.int = parts.chain_length
                kind: cython.int = 2 * USER
                depth: cython.int = 0
                for j in range(length):
                    address: cython.ulonglong = _u64(chain + 8 * j, swapped)
                    if address < FIRST_MARKER:
                        addresses[used], kinds[used] = address, kind
                        # The sampled address stands for the first entry of its own context.
                        # Kernel frames over a user-mode sample are from after it: the interrupt came late.
                        if ip_kind[i] == 2 * USER:
                            used += (kind == 2 * USER + 1) & (not skips_user)
                        elif (depth or kind != ip_kind[i]) and not (skips_user and kind >> 1 == USER):
                            used += 1
                        depth += 1
                        kind |= 1
                    elif _marked_mode(address) >= 0:
                        kind = 2 * _marked_mode(address)
                    elif cython.cast(cython.longlong, address) == -640 and j + 1 < length:
                        cookies[i] = _u64(chain + 8 * (j + 1), swapped)
                        break
                    else:
                        used = first + 1
                        break
                is_cut[i] = depth == shape.depth_limit and not skips_user
                if lbr_depth and ip_kind[i] != 2 * USER:
                    addresses[used], kinds[used] = _u64(data + parts.branches_at + 8, swapped), 2 * USER
                    used += addresses[used] != 0
                for j in range(lbr_depth):
                    addresses[used], kinds[used] = _u64(data + parts.branches_at + 24 * j, swapped), 2 * USER
                    used += addresses[used] != 0
                starts[i + 1] = used
        return result[0], result[1][:used], result[2][:used], result[3], result[4]

    def branches(self) -> tuple[NDArray[np.int64], NDArray[np.uint64], NDArray[np.int32]]:
        """Each branch stack's start, the source and target of each entry side by side, and its low 24 flags."""
        count: cython.Py_ssize_t = len(self._parts)
        room: cython.Py_ssize_t = 0
        i: cython.Py_ssize_t
        for i in range(count):
            room += self._parts[i].branch_count
        result = np.zeros(count + 1, np.int64), np.empty(2 * room, np.uint64), np.empty(room, np.int32)
        starts: OutLongs = result[0]
        ends: OutWords = result[1]
        flags: OutInts = result[2]
        swapped: cython.bint = self._swapped
        is_big_endian: cython.bint = swapped == np.little_endian
        used: cython.Py_ssize_t = 0
        j: cython.int
        with cython.nogil:
            for i in range(count):
                parts: PartsPointer = cython.address(self._parts[i])
                for j in range(0 if self._shapes[self._events[i]].has_lbr_stack else parts.branch_count):
                    entry: Pointer = cython.address(self._data[parts.branches_at + 24 * j])
                    ends[2 * used], ends[2 * used + 1] = _u64(entry, swapped), _u64(entry + 8, swapped)
                    word: cython.ulonglong = _u64(entry + 16, swapped)
                    flags[used] = (_from_top(word) if is_big_endian else word) & 0xFFFFFF
                    used += (ends[2 * used] | ends[2 * used + 1]) != 0
                starts[i + 1] = used
        return result[0], result[1][: 2 * used], result[2][:used]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _mix(digest: DigestPointer, word: cython.ulonglong) -> cython.int:
    """A product carries a difference only upwards, so the two halves take the word turned differently."""
    odd: cython.ulonglong = 0x9E3779B97F4A7C15
    other_odd: cython.ulonglong = 0xD6E8FEB86659FD93
    low: cython.ulonglong = (digest.low ^ word) * odd
    high: cython.ulonglong = (digest.high + (word << 29 | word >> 35)) * other_odd
    digest.low, digest.high = low ^ low >> 32, high ^ high >> 29
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _pair(high: cython.uint, low: cython.uint) -> cython.ulonglong:
    return cython.cast(cython.ulonglong, high) << 32 | low


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _marked_mode(marker: cython.ulonglong) -> cython.int:
    value: cython.longlong = marker
    return USER if value == -512 else KERNEL if value == -128 else HYPERVISOR if value == -32 else -1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _from_top(word: cython.ulonglong) -> cython.ulonglong:
    """Branch flags as a little-endian compiler lays them out: four bits, 16 of cycles, four of type."""
    bits: cython.ulonglong = word >> 63 | word >> 61 & 2 | word >> 59 & 4 | word >> 57 & 8
    return bits | (word >> 44 & 0xFFFF) << 4 | (word >> 40 & 15) << 20


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _positive(value: cython.ulonglong) -> cython.longlong:
    return 0 if value >> 63 else value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _u16(at: Pointer, swapped: cython.bint) -> cython.ushort:
    value: cython.ushort = 0
    memcpy(cython.address(value), at, 2)
    return value << 8 | value >> 8 if swapped else value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _u32(at: Pointer, swapped: cython.bint) -> cython.uint:
    value: cython.uint = 0
    memcpy(cython.address(value), at, 4)
    return _swap(value) if swapped else value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _u64(at: Pointer, swapped: cython.bint) -> cython.ulonglong:
    value: cython.ulonglong = 0
    memcpy(cython.address(value), at, 8)
    return _pair(_swap(value), _swap(value >> 32)) if swapped else value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def _swap(value: cython.uint) -> cython.uint:
    return value << 24 | (value & 0xFF00) << 8 | value >> 8 & 0xFF00 | value >> 24
