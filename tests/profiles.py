"""Profiles from text, for tests that need no file.

    make_profile('''
        10 main;parse;libc.so!memcpy
        5  worker/7: main;[kernel.kallsyms]!read+8
    ''')

Each line is a sample: its period, an optional `comm/tid:`, and its stack from the outermost caller in.
A frame is `[dso!]name[+offset]`. `@N` before the stack picks event N, and `xN` repeats the sample.
"""

import re
from dataclasses import dataclass

import numpy as np

from perftui.core.binary import BinaryKind, BinaryRef, Host, SourceFrame
from perftui.core.profile import (
    Event,
    Frames,
    FunctionKind,
    Functions,
    Mode,
    Profile,
    Recording,
    Samples,
    Stacks,
    StackSource,
    Threads,
    Traces,
)

LINE = re.compile(r"(\d+) +(?:x(\d+) +)?(?:@(\d+) +)?(?:(\S+)/(\d+): +)?(.+)")
FRAME = re.compile(r"(?:(.+)!)?(.+?)(?:\+(\d+))?")
FUNCTION_SIZE = 0x1000
KERNEL = "[kernel.kallsyms]"


@dataclass
class TextBinary:
    """Offset N of any function is on line N of `NAME.c`. Offset 0 has no line."""

    name: str
    ref: BinaryRef
    problem = None

    def source_frames(self, addresses):
        lines = (addresses % FUNCTION_SIZE).tolist()
        return [
            (SourceFrame("", "", f"/src/{self.name}.c", line),) if 0 < line < 4000 else () for line in lines
        ]

    def prefetch(self, *, lines):
        pass

    def section(self, name):
        return None

    def code(self, start, size):
        return None


# By offset in any function: the linkage names of what is inlined there, innermost first.
INLINED = {1: ["get"], 2: ["get", "find"], 3: ["get.overload"]}


@dataclass
class InliningBinary(TextBinary):
    asked: int = 0

    def source_frames(self, addresses):
        self.asked += len(addresses)
        chains = [[*INLINED.get(offset, []), "other name"] for offset in (addresses % FUNCTION_SIZE).tolist()]
        return [tuple(SourceFrame(name.split(".")[0], name, "a.c", 1) for name in chain) for chain in chains]


def number(table, key):
    return table.setdefault(key, len(table))


def make_profile(text, events=("cpu-clock",), grouped=False, path="perf.data"):
    binaries, functions, frames, nodes, threads, traces, samples = {}, {}, {}, {}, {}, {}, []
    for line in text.strip().splitlines():
        period, repeats, event, comm, tid, stack = LINE.fullmatch(line.strip()).groups()
        node = -1
        for frame in stack.split(";"):
            dso, name, offset = FRAME.fullmatch(frame).groups()
            function = number(functions, (number(binaries, dso or "app"), name))
            node = number(nodes, (node, number(frames, (function, int(offset or 0)))))
        thread = number(threads, (comm or "app", int(tid or 1)))
        samples += [(int(period), number(traces, (int(event or 0), thread, node)))] * int(repeats or 1)

    def column(table, index, dtype=np.int32):
        return np.array([row[index] for row in table], dtype)

    names = [name for _, name in functions]
    dsos = list(binaries)
    starts = (np.arange(len(functions), dtype=np.uint64) + 1) * FUNCTION_SIZE
    has_stacks = any(parent >= 0 for parent, _ in nodes)
    source = StackSource.FRAME_POINTERS if has_stacks else StackSource.NONE
    return Profile(
        Recording(path, Host(arch="x86_64"), ["hostname : test"], frozendict(SAMPLE=len(samples))),
        [
            Event(
                name, *((1, 0) if name == "cpu-clock" else (0, i)), 0 if grouped else i, stack_source=source
            )
            for i, name in enumerate(events)
        ],
        Samples((np.arange(len(samples)) + 1) * 1_000_000, column(samples, 0, np.int64), column(samples, 1)),
        Traces(
            column(traces, 0),
            column(traces, 1),
            column(traces, 1) % 2,
            column(traces, 2),
            np.zeros(len(traces), np.uint8),
        ),
        Threads(column(threads, 1), column(threads, 1), [comm for comm, _ in threads]),
        Stacks(column(nodes, 0), column(nodes, 1)),
        Frames(
            starts[column(frames, 0)] + column(frames, 1, np.uint64),
            np.zeros(len(frames), np.bool),
            column(frames, 0),
            np.arange(len(frames), dtype=np.int32),
            np.zeros(len(frames), np.int32),
        ),
        Functions(
            names,
            ["" if name.startswith("0x") else name for name in names],
            column(functions, 0),
            np.array([Mode.KERNEL if dsos[dso] == KERNEL else Mode.USER for dso, _ in functions], np.uint8),
            np.array([FunctionKind.UNRESOLVED * name.startswith("0x") for name in names], np.uint8),
            starts,
            np.full(len(functions), FUNCTION_SIZE, np.uint64),
        ),
        [
            TextBinary(dso, BinaryRef(BinaryKind.KERNEL if dso == KERNEL else BinaryKind.FILE, dso))
            for dso in dsos
        ],
        has_stacks,
    )
