"""Profiles of small programs whose code, lines and branches the test gives."""

from dataclasses import dataclass, field, replace

import numpy as np

from perftui.core.binary import BinaryKind, BinaryRef, Code, SourceFrame, SourceStamp, Symbol
from perftui.core.profile import Branches, BranchStacks, Frames
from tests.profiles import FUNCTION_SIZE, make_profile

NO_STAMP = SourceStamp(b"", 0)
APP = BinaryRef(BinaryKind.FILE, "/usr/bin/app")


@dataclass
class Program:
    """A binary. As in make_profile, function N starts at (N + 1) * FUNCTION_SIZE."""

    table: list  # of Symbol
    machine_code: dict  # by start
    lines: dict = field(default_factory=dict)  # by address: (file, line) pairs, innermost first
    arch: str = "x86_64"
    stamp: SourceStamp = NO_STAMP
    ref: BinaryRef = APP
    name = "app"
    problem = None

    def symbols_at(self, addresses):
        def number(address):
            return next((n for n, s in enumerate(self.table) if s.start <= address < s.start + s.size), -1)

        return np.array([number(address) for address in addresses.tolist()], np.int32)

    def symbols(self, numbers):
        return [self.table[number] for number in numbers]

    def code(self, start, size):
        return Code(self.machine_code[start], self.arch) if start in self.machine_code else None

    def source_frames(self, addresses):
        return [
            tuple(SourceFrame("", "", *place) for place in self.lines.get(a, ())) for a in addresses.tolist()
        ]

    def source_stamp(self, file, address):
        return self.stamp

    def section(self, name):
        return None


def with_code(text, code, **options):
    """make_profile, with hexadecimal code for some functions. Those that it adds come last."""
    profile = make_profile(text, **options)
    names = list(dict.fromkeys([*profile.functions.name, *code]))
    data = [bytes.fromhex(code.get(name, "")) for name in names]
    table = [Symbol(name, name, (n + 1) * FUNCTION_SIZE, len(data[n]) or 64) for n, name in enumerate(names)]
    program = Program(table, {symbol.start: data[n] for n, symbol in enumerate(table) if data[n]})
    sizes = np.array([symbol.size for symbol in table[: len(profile.functions)]], np.uint64)
    return replace(profile, functions=replace(profile.functions, size=sizes), binaries=[program])


def with_branches(profile, stacks, every_branch=True):
    """Gives each sample a list of (source, target, cycles), oldest first. Ends are addresses."""
    entries = np.array([entry for stack in stacks for entry in reversed(stack)], np.int64).reshape(-1, 3)
    old, ends = profile.frames, entries[:, :2].T.ravel()
    added = len(old) + np.arange(len(ends), dtype=np.int32)
    frames = Frames(
        np.append(old.address, ends.astype(np.uint64)),
        np.append(old.is_return, np.zeros(len(ends), bool)),
        np.append(old.function, (ends // FUNCTION_SIZE - 1).astype(np.int32)),
        np.append(old.host, added),
        np.append(old.inline_depth, np.zeros(len(ends), np.int32)),
    )
    nothing = np.zeros(len(entries), np.uint8)
    branches = Branches(*added.reshape(2, -1), nothing, entries[:, 2].astype(np.int32), nothing)
    starts = np.cumsum([0, *map(len, stacks)])
    return replace(
        profile,
        events=[replace(event, has_branches=True, has_every_branch=every_branch) for event in profile.events],
        frames=frames,
        branch_stacks=BranchStacks(starts, np.arange(len(entries), dtype=np.int32), branches),
    )


TOTAL_C = """\
#include "add.h"

/* Adds up
   the items. */
long total(long *items, long count) {
    long sum = 0;
    do {
        sum = add(sum, *items);
        report();
    } while (--count);
    return table[2];
}
"""
ADD_H = "static inline long add(long a, long b) { return a + b; }\n"
TOTAL_CODE = {
    # At 0 xor, 2 add, 5 call, 10 dec, 13 jne, 15 mov and 21 ret.
    "total": "31c0 480307 e8f60f0000 48ffce 75f3 8b05f31f0000 c3",
    "report": "90 c3",
    "table": "00" * 16,
}
TOTAL_SAMPLES = """
    10 x6 total+2
    100 total+5;report+1
    30 total+10
    10 total+13
"""


def total_profile(folder=None, samples=TOTAL_SAMPLES, **options):
    """A loop with an inlined addition and a call. Given a folder, it has source there."""
    profile = with_code(samples, TOTAL_CODE, **options)
    if folder is not None:
        main, header = folder / "total.c", folder / "add.h"
        main.write_text(TOTAL_C)
        header.write_text(ADD_H)
        lines = {0: 6, 2: 8, 5: 9, 10: 10, 13: 10, 15: 11, 21: 12}
        profile.binaries[0].lines = {0x1000 + offset: [(str(main), line)] for offset, line in lines.items()}
        profile.binaries[0].lines[0x1002].insert(0, (str(header), 1))
    return profile
