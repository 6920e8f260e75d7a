# cython: boundscheck=False, wraparound=False, initializedcheck=False, cdivision=True
"""The unwinding loop: applies rules to each sample's registers and copy of the stack."""

import cython
import numpy as np
from cython.cimports.libc.string import memcpy

from perftui.core.profile import Flaw
from perftui.core.unwind import layout
from perftui.core.unwind.architectures import Architecture
from perftui.core.unwind.dumps import Dumps, Unwound

if cython.compiled:
    Void = cython.typedef(cython.void)
    Bytes = cython.typedef(cython.const[cython.uchar][::1])
    Ints = cython.typedef(cython.const[cython.int][::1])
    Longs = cython.typedef(cython.const[cython.longlong][::1])
    Words = cython.typedef(cython.const[cython.ulonglong][::1])
    OutBytes = cython.typedef(cython.uchar[::1])
    OutInts = cython.typedef(cython.int[::1])
    OutLongs = cython.typedef(cython.longlong[::1])
    OutWords = cython.typedef(cython.ulonglong[::1])
    LongRows = cython.typedef(cython.longlong[:, ::1])
    WordRows = cython.typedef(cython.ulonglong[:, ::1])
else:
    from typing import Any

    from numpy.typing import NDArray

    Void = Any  # Cython reads `None` as a Python object
    Bytes = NDArray[np.uint8]
    Ints = NDArray[np.int32]
    Longs = NDArray[np.int64]
    Words = NDArray[np.uint64]
    OutBytes = NDArray[np.uint8]
    OutInts = NDArray[np.int32]
    OutLongs = NDArray[np.int64]
    OutWords = NDArray[np.uint64]
    LongRows = NDArray[np.int64]
    WordRows = NDArray[np.uint64]

STEP = cython.declare(cython.int, layout.Column.STEP)
SIGNED = cython.declare(cython.int, layout.Column.SIGNED)
RETURN = cython.declare(cython.int, layout.Column.RETURN)
CFA_REGISTER = cython.declare(cython.int, layout.Column.CFA_REGISTER)
CFA_OFFSET = cython.declare(cython.int, layout.Column.CFA_OFFSET)
CFA_EXPRESSION = cython.declare(cython.int, layout.Column.CFA_EXPRESSION)
REGISTERS = cython.declare(cython.int, layout.Column.REGISTERS)
CALL = cython.declare(cython.int, layout.Step.CALL)
SIGNAL = cython.declare(cython.int, layout.Step.SIGNAL)
FRAME_POINTER = cython.declare(cython.int, layout.Step.FRAME_POINTER)
NOT_A_FRAME = cython.declare(cython.int, layout.Step.NOT_A_FRAME)
HOW_BITS = cython.declare(cython.int, layout.HOW_BITS)
HOW_MASK = cython.declare(cython.int, layout.HOW_MASK)
UNDEFINED = cython.declare(cython.int, layout.How.UNDEFINED)
AT_OFFSET = cython.declare(cython.int, layout.How.AT_OFFSET)
IS_OFFSET = cython.declare(cython.int, layout.How.IS_OFFSET)
IN_REGISTER = cython.declare(cython.int, layout.How.IN_REGISTER)
AT_EXPRESSION = cython.declare(cython.int, layout.How.AT_EXPRESSION)
IS_EXPRESSION = cython.declare(cython.int, layout.How.IS_EXPRESSION)
END = cython.declare(cython.uint, layout.Op.END)
CONSTANT = cython.declare(cython.uint, layout.Op.CONSTANT)
REGISTER = cython.declare(cython.uint, layout.Op.REGISTER)
PICK = cython.declare(cython.uint, layout.Op.PICK)
DROP = cython.declare(cython.uint, layout.Op.DROP)
DEREF = cython.declare(cython.uint, layout.Op.DEREF)
PLUS = cython.declare(cython.uint, layout.Op.PLUS)
MINUS = cython.declare(cython.uint, layout.Op.MINUS)
MUL = cython.declare(cython.uint, layout.Op.MUL)
AND = cython.declare(cython.uint, layout.Op.AND)
OR = cython.declare(cython.uint, layout.Op.OR)
SHL = cython.declare(cython.uint, layout.Op.SHL)
SHR = cython.declare(cython.uint, layout.Op.SHR)
GE = cython.declare(cython.uint, layout.Op.GE)

# How a step ends: with the stack's flaws, or with one of the last two.
COMPLETE = cython.declare(cython.int, 0)
DUMP_ENDED = cython.declare(cython.int, Flaw.DUMP_ENDED)
NO_RULE = cython.declare(cython.int, Flaw.NO_UNWIND_RULE)
STEPPED = cython.declare(cython.int, 254)
WAITING = cython.declare(cython.int, 255)

# A sample's row of words: its registers by DWARF number, and then its progress.
SLOTS = cython.declare(cython.uint, 48)
KNOWN = cython.declare(cython.int, SLOTS)  # a bit for each register whose value is known
BASE = cython.declare(cython.int, SLOTS + 1)  # the address at which the dump starts
IS_RETURN = cython.declare(cython.int, SLOTS + 2)
THOROUGH = cython.declare(cython.int, SLOTS + 3)  # every register is restored, not only the frame pointer
GUESSED = cython.declare(cython.int, SLOTS + 4)  # the frame was reached through a frame pointer

ONE = cython.declare(cython.ulonglong, 1)
ABI_64 = cython.declare(cython.int, 2)
FRAMES_WITHOUT_STACK = 4  # any other frame takes at least a word of the dump


@cython.final
@cython.cclass
class Walker:
    """Walks a batch of samples as far as its rules reach, and asks for the rest. For one thread at a time."""

    _from_perf: Ints
    _pc: cython.int
    _sp: cython.int
    _fp: cython.int
    _link: cython.int

    # The cache. Rules from `_learnt` up to `_asked` have a key, but no content yet.
    _slots: OutInts  # a rule's number plus one
    _tags: OutLongs  # the space, then a bit for GUESSED
    _addresses: OutWords
    _rules: LongRows
    _learnt: cython.int
    _asked: cython.int
    _instructions: WordRows

    # The batch.
    _window: Bytes
    _swapped: cython.bint
    _spaces: Ints
    _abis: Bytes
    _masks: Words
    _registers_at: Longs
    _stack_at: Longs
    _stack_size: Longs
    _states: WordRows
    _outcomes: OutBytes
    _room: Longs  # sample i's frames go from _room[i] to _ends[i], which stays within _room[i + 1]
    _ends: OutLongs
    _frames: OutWords
    _is_return: OutBytes

    # The step under way.
    _sample: cython.Py_ssize_t
    _fault: cython.int  # why a value could not be had; 0 if all could
    _restored: OutWords
    _operands: OutWords

    def __init__(self, arch: Architecture, capacity: int) -> None:
        self._from_perf = np.array([arch.from_perf.get(bit, -1) for bit in range(64)], np.int32)
        self._pc, self._sp, self._fp, self._link = arch.pc, arch.sp, arch.fp, arch.link
        self._slots = np.zeros(2 << capacity.bit_length(), np.int32)
        self._tags = np.empty(capacity, np.int64)
        self._addresses = np.empty(capacity, np.uint64)
        self._rules = np.empty((capacity, REGISTERS + arch.registers), np.int64)
        self._learnt = self._asked = 0
        self._instructions = np.empty((0, 2), np.uint64)
        self._frames = np.empty(0, np.uint64)
        self._is_return = np.empty(0, np.uint8)
        self._restored = np.zeros(SLOTS, np.uint64)
        self._operands = np.zeros(16, np.uint64)

    def begin(self, window: Bytes, dumps: Dumps) -> None:
        """Starts on a batch."""
        dumps.check(len(window))
        self._window, self._swapped, self._spaces = window, dumps.swapped, dumps.space
        self._abis, self._masks, self._registers_at = dumps.abi, dumps.register_mask, dumps.registers_at
        self._stack_at, self._stack_size = dumps.stack_at, dumps.stack_size
        room = np.cumulative_sum(dumps.stack_size // 8 + FRAMES_WITHOUT_STACK, include_initial=True)
        self._room, self._ends = room, room[: len(dumps.space)].copy()
        if room.max() > len(self._frames):
            self._frames = np.empty(2 * room.max(), np.uint64)
            self._is_return = np.empty(len(self._frames), np.uint8)
        self._states = np.zeros((len(dumps.space), GUESSED + 1), np.uint64)
        self._outcomes = np.zeros(len(dumps.space), np.uint8)
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(len(self._abis)):
                self._sample = i
                self._outcomes[i] = self._load() if self._abis[i] else COMPLETE

    def run(self) -> tuple[NDArray[np.int32], NDArray[np.uint64], NDArray[np.bool]] | None:
        """Walks on. Unless the batch is done, returns the spaces, addresses and GUESSED to `learn` about."""
        waiting: cython.bint = False
        i: cython.Py_ssize_t
        with cython.nogil:
            for i in range(len(self._outcomes)):
                if self._outcomes[i] == WAITING:
                    self._sample = i
                    self._outcomes[i] = self._walk()
                    waiting |= self._outcomes[i] == WAITING
        if not waiting:
            return None
        if self._learnt == self._asked:  # the cache is full, and all that it holds has been used
            np.asarray(self._slots).fill(0)
            self._learnt = self._asked = 0
            return self.run()
        tags = np.asarray(self._tags[self._learnt : self._asked])
        addresses = np.array(self._addresses[self._learnt : self._asked])
        return (tags >> 1).astype(np.int32), addresses, (tags & 1).astype(np.bool)

    def learn(self, rules: NDArray[np.int64], instructions: list[tuple[layout.Op, int]]) -> None:
        """Takes the rules that `run` asked for, and all expressions so far."""
        np.asarray(self._rules)[self._learnt : self._asked] = rules
        self._learnt = self._asked
        if len(instructions) != len(self._instructions):
            self._instructions = np.array(instructions, np.uint64)

    def finish(self) -> Unwound:
        """The frames of the batch. Lets go of its window."""
        self._window = np.empty(0, np.uint8)
        depths = np.subtract(self._ends, self._room[: len(self._ends)])
        starts = np.cumulative_sum(depths, include_initial=True)
        kept = np.repeat(np.subtract(self._room, starts)[: len(depths)], depths) + np.arange(depths.sum())
        is_return = np.take(self._is_return, kept).view(np.bool)
        return Unwound(starts, np.take(self._frames, kept), is_return, np.asarray(self._outcomes))

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _load(self) -> cython.int:
        """Puts the sample at its first frame."""
        i: cython.Py_ssize_t = self._sample
        self._ends[i] = self._room[i]
        self._states[i, KNOWN] = self._states[i, IS_RETURN] = self._states[i, GUESSED] = 0
        at: cython.Py_ssize_t = self._registers_at[i]
        bit: cython.int
        for bit in range(64):
            if self._masks[i] >> bit & 1:
                if self._from_perf[bit] >= 0:
                    self._assign(self._from_perf[bit], self._word(at))
                at += 8
        if not self._knows(self._pc):
            return NO_RULE
        if self._abis[i] != ABI_64 or not self._knows(self._sp):
            self._add_frame(False)
            return NO_RULE
        self._states[i, BASE] = self._register(self._sp)
        return WAITING

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _walk(self) -> cython.int:
        i: cython.Py_ssize_t = self._sample
        outcome: cython.int = STEPPED
        while outcome == STEPPED:
            is_return: cython.bint = self._states[i, IS_RETURN]
            tag: cython.longlong = self._spaces[i]
            rule: cython.int = self._find(
                2 * tag + self._states[i, GUESSED], self._states[i, self._pc] - is_return
            )
            if rule >= self._learnt:
                return WAITING
            step: cython.longlong = self._rules[rule, STEP]
            if (step == NOT_A_FRAME and self._ends[i] > self._room[i]) or self._ends[i] == self._room[i + 1]:
                return NO_RULE
            # No call precedes the code that a signal handler returns to.
            self._add_frame(is_return and step != SIGNAL)
            self._fault = 0
            if step in (CALL, SIGNAL):
                outcome = self._follow_rule(rule)
            else:
                outcome = self._follow_frame_pointer() if step == FRAME_POINTER else NO_RULE
            if outcome == NO_RULE and not self._states[i, THOROUGH]:
                # Few frames depend on other registers, so those are restored only on a second try.
                self._states[i, THOROUGH] = True
                self._load()
                outcome = STEPPED
        return outcome

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _find(self, tag: cython.longlong, address: cython.ulonglong) -> cython.int:
        """The number of the rule, which is asked for if it is new and the cache has room."""
        golden: cython.ulonglong = 0x9E3779B97F4A7C15
        at: cython.Py_ssize_t = ((address ^ tag * golden) * golden >> 36) & (len(self._slots) - 1)
        while self._slots[at]:
            rule: cython.int = self._slots[at] - 1
            if self._addresses[rule] == address and self._tags[rule] == tag:
                return rule
            at = (at + 1) & (len(self._slots) - 1)
        if self._asked == len(self._tags):
            return self._asked
        self._tags[self._asked], self._addresses[self._asked] = tag, address
        self._asked += 1
        self._slots[at] = self._asked
        return self._asked - 1

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _follow_rule(self, rule: cython.int) -> cython.int:
        returns: cython.longlong = self._rules[rule, RETURN]
        if not 0 <= returns <= self._pc:
            return NO_RULE
        entry: cython.longlong = self._rules[rule, REGISTERS + returns]
        is_signal: cython.bint = self._rules[rule, STEP] == SIGNAL
        if entry == UNDEFINED:
            return COMPLETE
        if not entry and (returns != self._link or self._states[self._sample, IS_RETURN]):
            return NO_RULE  # the call that this frame made has overwritten the link register
        cfa: cython.ulonglong = self._frame_address(rule)
        target: cython.ulonglong = self._value(entry, cfa) if entry else self._register(returns)
        if self._fault:
            return self._fault
        # The stack unwinds upwards, and only a function that has made no call can have used none of it.
        if (
            not is_signal
            and cfa < self._states[self._sample, self._sp] + self._states[self._sample, IS_RETURN]
        ):
            return NO_RULE
        self._restore_registers(rule, cfa)
        self._states[self._sample, IS_RETURN] = not is_signal
        self._states[self._sample, GUESSED] = False
        return self._return_to(target, self._rules[rule, SIGNED])

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _frame_address(self, rule: cython.int) -> cython.ulonglong:
        if self._rules[rule, CFA_EXPRESSION]:
            return self._evaluate(self._rules[rule, CFA_EXPRESSION] >> HOW_BITS, 0)
        register: cython.longlong = self._rules[rule, CFA_REGISTER]
        offset: cython.longlong = self._rules[rule, CFA_OFFSET]
        saved_fp: cython.longlong = self._rules[rule, REGISTERS + self._fp]
        if register == self._sp and not self._knows(register) and saved_fp & HOW_MASK == AT_OFFSET:
            register, offset = self._fp, -(saved_fp >> HOW_BITS)  # it points to where it was saved
        return self._register(register) + offset

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _restore_registers(self, rule: cython.int, cfa: cython.ulonglong) -> Void:
        is_signal: cython.bint = self._rules[rule, STEP] == SIGNAL
        first: cython.int = 0 if is_signal or self._states[self._sample, THOROUGH] else self._fp
        end: cython.int = first + 1 if first else self._pc
        restored: cython.ulonglong = 0
        lost: cython.ulonglong = (ONE << self._pc) - 1 & ~(ONE << self._fp | ONE << self._sp) if first else 0
        register: cython.int
        for register in range(first, end):
            entry: cython.longlong = self._rules[rule, REGISTERS + register]
            if entry and (is_signal or not self._was_popped(entry, cfa)):
                self._fault = 0
                self._restored[register] = self._value(entry, cfa)
                restored |= ONE << register
                lost |= ONE << register if self._fault else 0
        self._assign(self._sp, cfa)
        for register in range(first, end):
            if restored >> register & 1:
                self._assign(register, self._restored[register])
        self._states[self._sample, KNOWN] &= ~lost

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _was_popped(self, entry: cython.longlong, cfa: cython.ulonglong) -> cython.bint:
        """GCC's epilogues leave rules that point outside the frame, for registers that have their values back."""
        address: cython.ulonglong = cfa + (entry >> HOW_BITS)
        if entry & HOW_MASK == AT_EXPRESSION:
            address = self._evaluate(entry >> HOW_BITS, cfa)
        elif entry & HOW_MASK != AT_OFFSET:
            return False
        return address < self._states[self._sample, BASE] or (
            entry & HOW_MASK == AT_EXPRESSION and address >= cfa
        )

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _follow_frame_pointer(self) -> cython.int:
        i: cython.Py_ssize_t = self._sample
        frame: cython.ulonglong = self._register(self._fp)
        if not frame and not self._fault and self._states[i, IS_RETURN]:
            return COMPLETE  # both ABIs mark the outermost frame so
        largest_frame: cython.ulonglong = 1 << 20
        if self._fault or frame & 7 or frame - self._states[i, self._sp] > largest_frame:
            return NO_RULE
        outer: cython.ulonglong = self._read(frame)
        target: cython.ulonglong = self._read(frame + 8)
        if self._fault:
            return self._fault
        # An AArch64 frame record may lie anywhere in its frame, so there this is only a lower bound.
        self._states[i, self._sp] = frame + 16
        self._states[i, KNOWN] = 0 if self._link >= 0 else ONE << self._sp
        self._assign(self._fp, outer)
        self._states[i, IS_RETURN] = self._states[i, GUESSED] = True
        return self._return_to(target, False) if target or not outer else NO_RULE

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _return_to(self, target: cython.ulonglong, is_signed: cython.bint) -> cython.int:
        if self._link >= 0 and (is_signed or target >> 48):
            # The signature fills the bits above the address space. No record gives that size; stacks lie high.
            high: cython.ulonglong = self._states[self._sample, BASE] | self._states[self._sample, self._pc]
            bits: cython.int = 52 if high >> 48 else 48 if high >> 42 else 42 if high >> 39 else 39
            target &= (ONE << bits) - 1
        self._assign(self._pc, target)
        return STEPPED if target else COMPLETE

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _value(self, entry: cython.longlong, cfa: cython.ulonglong) -> cython.ulonglong:
        how: cython.int = entry & HOW_MASK
        operand: cython.longlong = entry >> HOW_BITS
        if how == AT_OFFSET:
            return self._read(cfa + operand)
        if how == IS_OFFSET:
            return cfa + operand
        if how == IN_REGISTER:
            return self._register(operand)
        if how == AT_EXPRESSION:
            return self._read(self._evaluate(operand, cfa))
        if how == IS_EXPRESSION:
            return self._evaluate(operand, cfa)
        return self._fail(NO_RULE)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _evaluate(self, at: cython.Py_ssize_t, cfa: cython.ulonglong) -> cython.ulonglong:
        top: cython.Py_ssize_t = 0
        self._operands[0] = cfa
        while 0 <= at < len(self._instructions) and 0 <= top < len(self._operands) - 1:
            op: cython.ulonglong = self._instructions[at, 0]
            operand: cython.ulonglong = self._instructions[at, 1]
            at += 1
            value: cython.ulonglong = self._operands[top]
            if op == END:
                return value
            if op in (CONSTANT, REGISTER):
                top += 1
                self._operands[top] = operand if op == CONSTANT else self._register(operand)
            elif op == PICK and operand <= cython.cast(cython.ulonglong, top):
                self._operands[top + 1] = self._operands[top - operand]
                top += 1
            elif op == DROP:
                top -= 1
            elif op == DEREF:
                self._operands[top] = self._read(value)
            elif op >= PLUS and top:
                top -= 1
                self._operands[top] = combine(op, self._operands[top], value)
            else:
                break
        return self._fail(NO_RULE)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _read(self, address: cython.ulonglong) -> cython.ulonglong:
        offset: cython.longlong = address - self._states[self._sample, BASE]
        if offset < 0 or offset > self._stack_size[self._sample] - 8:
            return self._fail(DUMP_ENDED)
        return self._word(self._stack_at[self._sample] + offset)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _word(self, at: cython.Py_ssize_t) -> cython.ulonglong:
        word: cython.ulonglong = 0
        memcpy(cython.address(word), cython.address(self._window[at]), 8)
        if not self._swapped:
            return word
        swapped: cython.ulonglong = 0
        shift: cython.int
        for shift in range(0, 64, 8):
            swapped = swapped << 8 | word >> shift & 255
        return swapped

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _knows(self, register: cython.ulonglong) -> cython.bint:
        return register < SLOTS and self._states[self._sample, KNOWN] >> register & 1 != 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _register(self, register: cython.ulonglong) -> cython.ulonglong:
        return self._states[self._sample, register] if self._knows(register) else self._fail(NO_RULE)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _assign(self, register: cython.int, value: cython.ulonglong) -> Void:
        self._states[self._sample, register] = value
        self._states[self._sample, KNOWN] |= ONE << register

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _add_frame(self, is_return: cython.bint) -> Void:
        self._frames[self._ends[self._sample]] = self._states[self._sample, self._pc]
        self._is_return[self._ends[self._sample]] = is_return
        self._ends[self._sample] += 1

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)  # type: ignore[no-untyped-call]
    def _fail(self, fault: cython.int) -> cython.ulonglong:
        """Keeps the first fault of a step, and gives the value to carry on with."""
        self._fault = self._fault or fault
        return 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)  # type: ignore[no-untyped-call]
def combine(op: cython.ulonglong, left: cython.ulonglong, right: cython.ulonglong) -> cython.ulonglong:
    if op in (PLUS, MINUS):
        return left + right if op == PLUS else left - right
    if op == MUL:
        return left * right
    if op in (AND, OR):
        return left & right if op == AND else left | right
    if op in (SHL, SHR):
        return 0 if right > 63 else left << right if op == SHL else left >> right
    is_less: cython.bint = cython.cast(cython.longlong, left) < cython.cast(cython.longlong, right)
    return not is_less if op == GE else is_less
