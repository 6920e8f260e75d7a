"""perf-PID.map: lines of `START SIZE NAME` that a JIT compiler writes for the code that it makes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from perftui.core.arrays import I64
from perftui.core.binary import BinaryRef
from perftui.core.symbols._listing import split_lines
from perftui.core.symbols.contents import Contents, Found, Trail
from perftui.core.symbols.files import Unusable, read_whole
from perftui.core.symbols.finder import Finder
from perftui.core.symbols.jit_table import JitTable

MAP_PATH = "/tmp/perf-{}.map"
_HOW_TO_WRITE_ONE = "node --perf-basic-prof, python -X perf, or java -XX:+DumpPerfMapAtExit"


def find_perf_map(finder: Finder, ref: BinaryRef) -> Found:
    trail = Trail()
    for place in _places(finder, ref.pid):
        if (table := trail.attempt(place, partial(_read, finder, ref))) is not None:
            return Found(Contents(table))
    path = MAP_PATH.format(ref.pid)
    if not trail.refusal:
        return Found(problem=trail.problem(f"{path}: not found", f"run the program as {_HOW_TO_WRITE_ONE}"))
    return Found(problem=trail.problem(trail.refusal, "-f, if you know that it is the right map"))


def _places(finder: Finder, pid: int) -> Iterator[str]:
    if finder.options.symfs:
        yield finder.rooted(MAP_PATH.format(pid))
    # In a container, a process has its own /tmp and knows itself by another number.
    with suppress(Unusable):
        if inner := re.search(rb"^NSpid:.*\t(\d+)$", read_whole(f"/proc/{pid}/status"), re.MULTILINE):
            yield f"/proc/{pid}/root{MAP_PATH.format(int(inner[1]))}"
    yield MAP_PATH.format(pid)


def _read(finder: Finder, ref: BinaryRef, path: str) -> JitTable:
    file = finder.open_log(ref, path)
    text = file.read(0, file.size)
    start, size, name, _, end = split_lines(text + b"\n", True)

    def names(rows: I64) -> list[bytes]:
        return [text[first:last] for first, last in zip(name[rows].tolist(), end[rows].tolist(), strict=True)]

    return JitTable(start, size, names)
