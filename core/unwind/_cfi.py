# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""Reads .eh_frame and .debug_frame (DWARF 5, section 6.4), and turns addresses into rules."""

import cython
import numpy as np

from perftui.core.unwind import layout

if cython.compiled:
    Void = cython.typedef(cython.void)
    Bytes = cython.typedef(cython.const[cython.uchar][::1])
    Words = cython.typedef(cython.const[cython.ulonglong][::1])
    OutWords = cython.typedef(cython.ulonglong[::1])
    OutLongs = cython.typedef(cython.longlong[::1])
    Rows = cython.typedef(cython.longlong[:, ::1])
else:
    from typing import Any

    from numpy.typing import NDArray

    Void = Any  # Cython reads `None` as a Python object
    Bytes = bytes | memoryview
    Words = NDArray[np.uint64]
    OutWords = NDArray[np.uint64]
    OutLongs = NDArray[np.int64]
    Rows = NDArray[np.int64]

STEP = cython.declare(cython.int, layout.Column.STEP)
SIGNED = cython.declare(cython.int, layout.Column.SIGNED)
RETURN = cython.declare(cython.int, layout.Column.RETURN)
CFA_REGISTER = cython.declare(cython.int, layout.Column.CFA_REGISTER)
CFA_OFFSET = cython.declare(cython.int, layout.Column.CFA_OFFSET)
CFA_EXPRESSION = cython.declare(cython.int, layout.Column.CFA_EXPRESSION)
REGISTERS = cython.declare(cython.int, layout.Column.REGISTERS)
CALL = cython.declare(cython.int, layout.Step.CALL)
SIGNAL = cython.declare(cython.int, layout.Step.SIGNAL)
HOW_BITS = cython.declare(cython.int, layout.HOW_BITS)
SAME = cython.declare(cython.int, layout.How.SAME)
UNDEFINED = cython.declare(cython.int, layout.How.UNDEFINED)
AT_OFFSET = cython.declare(cython.int, layout.How.AT_OFFSET)
IS_OFFSET = cython.declare(cython.int, layout.How.IS_OFFSET)
IN_REGISTER = cython.declare(cython.int, layout.How.IN_REGISTER)
AT_EXPRESSION = cython.declare(cython.int, layout.How.AT_EXPRESSION)
IS_EXPRESSION = cython.declare(cython.int, layout.How.IS_EXPRESSION)

# The rows of Table._rows. Remembered rows follow.
CURRENT = cython.declare(cython.int, 0)
INITIAL = cython.declare(cython.int, 1)
MAX_REMEMBERED = cython.declare(cython.int, 64)


@cython.final
@cython.cclass
class Table:
    """One little-endian section of a 64-bit binary. For one thread at a time.

    Indexing reads only each entry's range, which is quick enough to need no .eh_frame_hdr.
    A read past the end of an entry gives zero and sets `_failed`; a failed entry gives no rule.
    """

    _data: Bytes
    _address: cython.ulonglong
    _is_eh_frame: cython.bint
    _registers: cython.Py_ssize_t
    _starts: Words  # of the frame description entries (FDEs), ascending
    _positions: Words

    _at: cython.Py_ssize_t
    _end: cython.Py_ssize_t
    _failed: cython.bint

    # The common information entry (CIE) that was read last.
    _cie: cython.Py_ssize_t
    _cie_program: cython.Py_ssize_t
    _cie_end: cython.Py_ssize_t
    _code_factor: cython.ulonglong
    _data_factor: cython.ulonglong
    _return_register: cython.ulonglong
    _encoding: cython.int
    _is_augmented: cython.bint
    _is_signal: cython.bint

    # The FDE that was read last, and the state of its program.
    _location: cython.ulonglong
    _size: cython.ulonglong
    _rows: Rows
    _remembered: cython.int

    def __init__(self, data: Bytes, address: int, registers: int, *, is_eh_frame: bool) -> None:
        self._data = data
        self._address = address
        self._is_eh_frame = is_eh_frame
        self._registers = registers
        self._cie = -1
        self._rows = np.zeros((INITIAL + 1 + MAX_REMEMBERED, REGISTERS + registers), np.int64)
        shortest_entry = 10
        starts, positions = np.empty((2, len(data) // shortest_entry + 1), np.uint64)
        start: OutWords = starts
        position: OutWords = positions
        with cython.nogil:
            count: cython.Py_ssize_t = self._index(start, position)
        order = np.argsort(starts[:count], kind="stable")
        self._starts = starts[order]
        self._positions = positions[order]

    def rules(self, addresses: Words) -> NDArray[np.int64]:
        """The rule at each address; all zeros where there is none. Ascending addresses are the quickest."""
        result = np.zeros((len(addresses), REGISTERS + self._registers), np.int64)
        rules: Rows = result
        entries: OutLongs = np.asarray(self._starts).searchsorted(addresses, "right") - 1
        i: cython.Py_ssize_t
        column: cython.Py_ssize_t
        last: cython.Py_ssize_t = 0  # the current row holds for `span` bytes from this address on
        span: cython.ulonglong = 0
        with cython.nogil:
            for i in range(len(addresses)):
                if entries[i] < 0:
                    continue
                if entries[i] != entries[last] or addresses[i] - addresses[last] >= span:
                    last, span = i, self._interpret(self._positions[entries[i]], addresses[i])
                if span:
                    for column in range(REGISTERS + self._registers):
                        rules[i, column] = self._rows[CURRENT, column]
        return result

    def expression(self, position: cython.Py_ssize_t) -> bytes:
        """The DWARF expression that an entry of a rule points to."""
        if not 0 <= position < len(self._data):
            raise ValueError("the expression lies outside the section")
        self._at, self._end = position, len(self._data)
        size = self._uleb()
        return bytes(self._data[self._at : self._at + min(size, self._end - self._at)])

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _index(self, starts: OutWords, positions: OutWords) -> cython.Py_ssize_t:
        count: cython.Py_ssize_t = 0
        position: cython.Py_ssize_t = 0
        while count < len(starts):
            self._open_entry(position)
            if self._failed:
                break
            end: cython.Py_ssize_t = self._end
            # Linkers leave the entries of discarded functions at address zero.
            if self._read_fde(position) and self._location and self._size:
                starts[count] = self._location
                positions[count] = position
                count += 1
            position = end
        return count

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _open_entry(self, position: cython.Py_ssize_t) -> cython.int:
        """Confines reading to the entry, and returns the size of its first field."""
        self._at, self._end, self._failed = position, len(self._data), False
        length: cython.ulonglong = self._fixed(4)
        is_long: cython.bint = length + 1 == cython.cast(cython.ulonglong, 1) << 32
        if is_long:
            length = self._fixed(8)
        start: cython.Py_ssize_t = self._at
        self._skip(length)
        self._at, self._end = start, self._at
        return 8 if is_long and not self._is_eh_frame else 4

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _read_fde(self, position: cython.Py_ssize_t) -> cython.bint:
        """Reads up to the entry's program. False for a CIE."""
        size: cython.int = self._open_entry(position)
        cie: cython.Py_ssize_t = self._fixed(size)
        at: cython.Py_ssize_t = self._at
        end: cython.Py_ssize_t = self._end
        if self._is_eh_frame:
            cie = at - size - cie if cie else -1
        if self._failed or not 0 <= cie < len(self._data) or not (cie == self._cie or self._read_cie(cie)):
            return False
        self._at, self._end = at, end
        self._location = self._pointer()
        self._size = self._number(self._encoding)
        if self._is_augmented:
            self._skip(self._uleb())
        return not self._failed

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _read_cie(self, position: cython.Py_ssize_t) -> cython.bint:
        self._cie = -1
        if self._signed(self._open_entry(position)) != (0 if self._is_eh_frame else -1):
            return False
        version: cython.ulonglong = self._fixed(1)
        letters: cython.Py_ssize_t = self._at
        while self._fixed(1):
            if self._at - letters > 16:
                return False
        if version not in (1, 3, 4) or (version == 4 and self._fixed(2) != 8):  # address and segment sizes
            return False
        self._code_factor = self._uleb()
        self._data_factor = self._sleb()
        self._return_register = self._fixed(1) if version == 1 else self._uleb()
        if self._failed or not self._read_augmentation(letters):
            return False
        self._cie, self._cie_program, self._cie_end = position, self._at, self._end
        return True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _read_augmentation(self, letters: cython.Py_ssize_t) -> cython.bint:
        self._encoding = 0
        self._is_signal = False
        self._is_augmented = self._data[letters] == ord("z")
        size: cython.ulonglong = self._uleb() if self._is_augmented else 0
        start: cython.Py_ssize_t = self._at
        letters += self._is_augmented
        while self._data[letters]:
            letter: cython.uchar = self._data[letters]
            if letter == ord("R"):
                self._encoding = self._fixed(1)
            elif letter == ord("P"):
                self._number(self._fixed(1))
            elif letter == ord("L"):
                self._skip(1)
            elif letter == ord("S"):
                self._is_signal = True
            elif letter != ord("B") and letter != ord("G"):  # AArch64's signing key and memory tags
                return False
            letters += 1
        self._at = start
        self._skip(size)
        return not self._failed

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _interpret(self, position: cython.Py_ssize_t, address: cython.ulonglong) -> cython.ulonglong:
        """Leaves the address's rule in the current row. Returns for how many bytes it holds: 0 if there is none."""
        if not self._read_fde(position) or address - self._location >= self._size:
            return 0
        rest: cython.ulonglong = self._size - (address - self._location)
        at: cython.Py_ssize_t = self._at
        end: cython.Py_ssize_t = self._end
        column: cython.Py_ssize_t
        for column in range(REGISTERS + self._registers):
            self._rows[CURRENT, column] = self._rows[INITIAL, column] = 0
        self._rows[CURRENT, STEP] = SIGNAL if self._is_signal else CALL
        self._rows[CURRENT, RETURN] = self._return_register
        self._rows[CURRENT, CFA_REGISTER] = -1
        self._remembered = 0
        self._run(self._cie_program, self._cie_end, address)
        self._copy_row(CURRENT, INITIAL)
        self._run(at, end, address)
        if self._failed:
            return 0
        return min(rest, self._location - address) if self._location > address else rest

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _run(self, at: cython.Py_ssize_t, end: cython.Py_ssize_t, address: cython.ulonglong) -> Void:
        self._at, self._end = at, end
        while self._at < end and self._location <= address and not self._failed:
            op: cython.int = self._fixed(1)
            if op >> 6 == 1:  # advance_loc
                self._location += (op & 63) * self._code_factor
            elif op >> 6 == 2:  # offset
                self._set(op & 63, AT_OFFSET, self._uleb() * self._data_factor)
            elif op >> 6 == 3:  # restore
                self._restore(op & 63)
            elif op == 0x01:  # set_loc
                self._location = self._pointer()
            elif op in (0x02, 0x03, 0x04):  # advance_loc1, 2 and 4
                self._location += self._fixed(1 << (op - 2)) * self._code_factor
            elif op in (0x0A, 0x0B):  # remember_state, restore_state
                self._move_state(1 if op == 0x0A else -1)
            elif op in (0x0C, 0x0D, 0x0E, 0x0F, 0x12, 0x13):
                self._define_cfa(op)
            elif op in (0x2C, 0x2D):  # AARCH64_negate_ra_state_with_pc, AARCH64_negate_ra_state
                self._rows[CURRENT, SIGNED] ^= 1
            elif op == 0x2E:  # GNU_args_size
                self._uleb()
            elif op:
                self._define_register(op, self._uleb())

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _define_cfa(self, op: cython.int) -> Void:
        if op in (0x0C, 0x0D, 0x12):  # def_cfa, def_cfa_register, def_cfa_sf
            self._rows[CURRENT, CFA_REGISTER] = self._uleb()
            self._rows[CURRENT, CFA_EXPRESSION] = SAME
        if op in (0x0C, 0x0E):  # def_cfa, def_cfa_offset
            self._rows[CURRENT, CFA_OFFSET] = self._uleb()
        elif op in (0x12, 0x13):  # def_cfa_sf, def_cfa_offset_sf
            self._rows[CURRENT, CFA_OFFSET] = self._sleb() * self._data_factor
        elif op == 0x0F:  # def_cfa_expression
            self._rows[CURRENT, CFA_EXPRESSION] = self._block() << HOW_BITS | IS_EXPRESSION

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _define_register(self, op: cython.int, register: cython.ulonglong) -> Void:
        if op in (0x05, 0x14):  # offset_extended, val_offset
            self._set(register, AT_OFFSET if op == 0x05 else IS_OFFSET, self._uleb() * self._data_factor)
        elif op in (0x11, 0x15):  # offset_extended_sf, val_offset_sf
            self._set(register, AT_OFFSET if op == 0x11 else IS_OFFSET, self._sleb() * self._data_factor)
        elif op in (0x10, 0x16):  # expression, val_expression
            self._set(register, AT_EXPRESSION if op == 0x10 else IS_EXPRESSION, self._block())
        elif op in (0x07, 0x08):  # undefined, same_value
            self._set(register, UNDEFINED if op == 0x07 else SAME, 0)
        elif op == 0x06:  # restore_extended
            self._restore(register)
        elif op == 0x09:  # register
            self._set(register, IN_REGISTER, self._uleb())
        else:
            self._failed = True

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _set(self, register: cython.ulonglong, how: cython.int, operand: cython.ulonglong) -> Void:
        if register < cython.cast(cython.ulonglong, self._registers):  # vector registers lead to no caller
            self._rows[CURRENT, REGISTERS + register] = operand << HOW_BITS | how

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _restore(self, register: cython.ulonglong) -> Void:
        if register < cython.cast(cython.ulonglong, self._registers):
            self._rows[CURRENT, REGISTERS + register] = self._rows[INITIAL, REGISTERS + register]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _move_state(self, change: cython.int) -> Void:
        if not 0 <= self._remembered + change <= MAX_REMEMBERED:
            self._failed = True
        elif change > 0:
            self._copy_row(CURRENT, INITIAL + self._remembered + 1)
        else:
            self._copy_row(INITIAL + self._remembered, CURRENT)
        self._remembered += change

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _copy_row(self, source: cython.int, target: cython.int) -> Void:
        column: cython.Py_ssize_t
        for column in range(REGISTERS + self._registers):
            self._rows[target, column] = self._rows[source, column]

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _block(self) -> cython.Py_ssize_t:
        """Skips a length and as many bytes, and returns where they began."""
        start: cython.Py_ssize_t = self._at
        self._skip(self._uleb())
        return start

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _pointer(self) -> cython.ulonglong:
        if self._encoding >> 4 > 1:  # neither absolute nor relative to itself
            self._failed = True
        base: cython.ulonglong = self._address + self._at if self._encoding >> 4 else 0
        return base + self._number(self._encoding)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _number(self, encoding: cython.int) -> cython.ulonglong:
        """A value in one of the DW_EH_PE formats."""
        width: cython.int = encoding & 7
        if width > 4:
            self._failed = True
            return 0
        if width == 1:
            return self._sleb() if encoding & 8 else self._uleb()
        size: cython.int = 1 << (width - 1) if width else 8
        if encoding & 8:
            return self._signed(size)
        return self._fixed(size)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _skip(self, size: cython.ulonglong) -> cython.bint:
        if size > cython.cast(cython.ulonglong, self._end - self._at):
            self._failed = True
            return False
        self._at += size
        return True

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _fixed(self, size: cython.int) -> cython.ulonglong:
        value: cython.ulonglong = 0
        i: cython.int
        if self._skip(size):
            for i in range(size):
                value = value << 8 | self._data[self._at - 1 - i]
        return value

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _signed(self, size: cython.int) -> cython.longlong:
        return sign_extended(self._fixed(size), 8 * size)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _uleb(self) -> cython.ulonglong:
        value: cython.ulonglong = 0
        shift: cython.int
        for shift in range(0, 64, 7):
            byte: cython.ulonglong = self._fixed(1)
            value |= (byte & 127) << shift
            if byte < 128:
                return value
        self._failed = True
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _sleb(self) -> cython.ulonglong:
        start: cython.Py_ssize_t = self._at
        value: cython.ulonglong = self._uleb()
        return sign_extended(value, 7 * (self._at - start))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def sign_extended(value: cython.ulonglong, bits: cython.int) -> cython.longlong:
    unused: cython.int = 64 - bits if 0 < bits < 64 else 0
    shifted: cython.longlong = value << unused
    return shifted >> unused
