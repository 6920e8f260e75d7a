"""The numbers behind `annotate`: a function's instructions and what each of them cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from perftui.core.analysis.annotation_costs import (
    Weights,
    branch_ends,
    calling_frames,
    kept_samples,
    sampled_frames,
)
from perftui.core.analysis.blocks import Blocks, basic_blocks
from perftui.core.analysis.ipc import Timing, time_instructions
from perftui.core.analysis.names import shown_functions
from perftui.core.analysis.query import Basis, Query
from perftui.core.analysis.selection import Total
from perftui.core.arrays import U64, Flags, sum_by
from perftui.core.binary import Binary, BinaryKind, Code, Symbol
from perftui.core.disasm import ARCHITECTURES, Flow, Instruction, Syntax, disassemble
from perftui.core.errors import PerftuiError
from perftui.core.profile import FunctionKind, Profile

LARGEST_FUNCTION = 16 << 20  # bytes

_WHAT_TO_SUPPLY = {
    BinaryKind.KERNEL: "name this kernel's vmlinux with --vmlinux",
    BinaryKind.MODULE: "name a folder that holds the module with --binary-dir",
    BinaryKind.JIT: "a perf map holds only names, so record again with the runtime's jitdump turned on",
    BinaryKind.BPF: "try `bpftool prog dump jited` while the program is loaded",
}


class NoCode(PerftuiError):
    """A function cannot be annotated. The message says what to supply."""


class Routine(NamedTuple):
    """A function of a binary, whether or not it was sampled."""

    binary: int  # a row of Profile.binaries
    symbol: Symbol


@dataclass(frozen=True, slots=True)
class Cost:
    """One event, by instruction."""

    event: int
    own: Weights
    callees: Weights  # all zero without call chains
    total: Total  # of the whole recording

    @property
    def own_total(self) -> Total:
        return Total(int(self.own.period.sum()), int(self.own.samples.sum()))


@dataclass(frozen=True, slots=True, eq=False)
class Annotation:
    profile: Profile
    routine: Routine
    code: Code
    instructions: Sequence[Instruction]
    addresses: U64  # of the instructions
    symbols: Mapping[int, Symbol]  # for those targets and references that a symbol holds
    costs: Sequence[Cost]
    counts_branches: bool  # the costs are ends of branches, not samples
    timing: Timing | None  # None if the recording has no cycles

    @property
    def binary(self) -> Binary:
        return self.profile.binaries[self.routine.binary]

    def instruction_at(self, address: int) -> int | None:
        """The number of the instruction that holds the address. None outside the function."""
        symbol = self.routine.symbol
        if not symbol.start <= address < symbol.start + symbol.size:
            return None
        return int(self.addresses.searchsorted(np.uint64(address), "right")) - 1

    def costliest_of(self, inlined: int) -> int | None:
        """The costliest instruction, callees included, of a row of Profile.functions that is inlined here."""
        frames, functions = self.profile.frames, self.profile.functions
        if functions.kind[inlined] != FunctionKind.INLINED:
            return None
        places = frames.lookup_address[frames.function == inlined].tolist()
        numbers = sorted(number for number in map(self.instruction_at, places) if number is not None)
        cost = self.costs[0]
        return max(numbers, key=lambda n: cost.own.period[n] + cost.callees.period[n], default=None)


def routine_of(profile: Profile, function: int) -> Routine:
    """Raises NoCode unless the row of Profile.functions has a symbol."""
    table = profile.functions
    binary = profile.binaries[table.binary[function]]
    if table.kind[function] != FunctionKind.NAMED:
        why = f" ({binary.problem.reason}): {binary.problem.remedy}" if binary.problem else ""
        raise NoCode(f"cannot annotate {table.name[function]}: no symbol of {binary.name} holds it{why}")
    start, size = int(table.start[function]), int(table.size[function])
    symbol = Symbol(table.name[function], table.linkage_name[function], start, size)
    return Routine(int(table.binary[function]), symbol)


class Annotator:
    """Annotates the functions of one queried profile, doing the work that they share once."""

    def __init__(self, profile: Profile, query: Query) -> None:
        self._profile = profile
        self._query = query
        self._selection = kept_samples(profile, query)
        self._counts_branches = query.basis is Basis.BRANCHES and profile.branch_stacks is not None
        weigh = branch_ends if self._counts_branches else sampled_frames
        self._by_frame = [weigh(self._selection, event) for event in query.events]
        self._totals = self._selection.totals
        if self._counts_branches:
            self._totals = [
                Total(int(period.sum()), int(samples.sum())) for period, samples in self._by_frame
            ]

    def own_shares(self) -> dict[int, float]:
        """The named functions that pass the filters and have a cost of their own, costliest first.

        Each row of Profile.functions has its share of the total, from 0 to 1, for the event where that is largest.
        """
        profile = self._profile
        periods = [
            sum_by(profile.frames.function, each.period, len(profile.functions)) for each in self._by_frame
        ]
        shares = np.max(
            [own / (total.period or 1) for own, total in zip(periods, self._totals, strict=True)], axis=0
        )
        is_named = profile.functions.kind == FunctionKind.NAMED
        rows = np.flatnonzero((shares > 0) & is_named & shown_functions(profile, self._query))
        rows = rows[np.lexsort([-own[rows] for own in reversed(periods)])]
        return dict(zip(rows.tolist(), shares[rows].tolist(), strict=True))

    def annotate(self, routine: Routine, syntax: Syntax = Syntax.ATT) -> Annotation:
        """Raises NoCode if the function cannot be disassembled."""
        binary, table = self._profile.binaries[routine.binary], self._profile.functions
        code = code_of(self._profile, routine)
        instructions = disassemble(code, routine.symbol.start, syntax)
        if binary.ref.kind is BinaryKind.MODULE:
            instructions = list(map(_without_placeholder, instructions))
        addresses = np.array([instruction.address for instruction in instructions], np.uint64)
        is_it = (table.binary == routine.binary) & (table.start == routine.symbol.start)
        is_it &= table.kind == FunctionKind.NAMED
        blocks = self._blocks
        return Annotation(
            self._profile,
            routine,
            code,
            instructions,
            addresses,
            _symbols(binary, instructions),
            self._costs(is_it[self._profile.frames.function], addresses),
            self._counts_branches,
            time_instructions(blocks.take(is_it[blocks.function]), instructions) if blocks else None,
        )

    @cached_property
    def _blocks(self) -> Blocks | None:
        return basic_blocks(self._profile, self._selection) if self._profile.branch_stacks else None

    def _costs(self, inside: Flags, addresses: U64) -> list[Cost]:
        profile = self._profile
        frames = np.flatnonzero(inside)
        places = profile.frames.address[frames] - profile.frames.is_return[frames]
        rows = addresses.searchsorted(places, "right") - 1
        own = [weights.take(frames).grouped(rows, len(addresses)) for weights in self._by_frame]
        callees = [Weights(*np.zeros((2, len(addresses)), np.int64))] * len(own)
        if profile.has_stacks and not self._counts_branches:
            by_frame = calling_frames(self._selection, self._query.events, inside)
            callees = [weights.take(frames).grouped(rows, len(addresses)) for weights in by_frame]
        return [Cost(*fields) for fields in zip(self._query.events, own, callees, self._totals, strict=True)]


def code_of(profile: Profile, routine: Routine) -> Code:
    """Raises NoCode unless there is code that can be disassembled."""
    binary, symbol = profile.binaries[routine.binary], routine.symbol
    refusal = f"cannot annotate {symbol.name}"
    if symbol.size > LARGEST_FUNCTION:
        raise NoCode(f"{refusal}: it is larger than {LARGEST_FUNCTION >> 20} MiB")
    code = binary.code(symbol.start, symbol.size)
    if code is None or not code.data:
        remedy = _WHAT_TO_SUPPLY.get(binary.ref.kind, "name a folder that holds the binary with --binary-dir")
        raise NoCode(f"{refusal}: the code of {binary.name} was not found; {remedy}")
    if code.arch not in ARCHITECTURES:
        raise NoCode(
            f"{refusal}: {binary.name} is for {code.arch}, and perftui disassembles x86-64, i386, AArch64, "
            "Arm and Thumb; use `perf annotate --objdump` with that architecture's objdump"
        )
    return code


def first_with_code(profile: Profile, functions: Sequence[int]) -> int:
    """Raises the NoCode of the first function if none of them has code."""
    refusals = []
    for function in functions:
        try:
            code_of(profile, routine_of(profile, function))
        except NoCode as refusal:
            refusals.append(refusal)
        else:
            return function
    raise refusals[0]


def _without_placeholder(instruction: Instruction) -> Instruction:
    """A module's file has a displacement of zero wherever the kernel fills in an address on loading it."""
    placeholders = (instruction.address, instruction.address + instruction.size)
    if instruction.target in placeholders:
        return instruction._replace(target=None)
    return instruction._replace(reference=None)


def _symbols(binary: Binary, instructions: Sequence[Instruction]) -> dict[int, Symbol]:
    first, last = instructions[0].address, instructions[-1].address
    wanted = {
        address
        for each in instructions
        if (address := each.reference if each.target is None else each.target) is not None
        and 0 <= address < 1 << 64
        and not (each.flow is Flow.JUMP and first <= address <= last)
    }
    numbers = binary.symbols_at(np.fromiter(wanted, np.uint64, len(wanted))).tolist()
    distinct = [number for number in set(numbers) if number >= 0]
    symbols = dict(zip(distinct, binary.symbols(distinct), strict=True))
    return {address: symbols[number] for address, number in zip(wanted, numbers, strict=True) if number >= 0}
