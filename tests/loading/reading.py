"""Recordings to load, and plain values to compare a Profile with."""

import os
from itertools import pairwise
from typing import NamedTuple

from perftui.core.load import load
from perftui.core.load.options import LoadOptions
from tests.writer import KERNEL_START, Branch, PerfData

SHOP = 0x400000  # where /bin/shop is mapped in process 7
LIBRARY = 0x7F0000000000


class Seen(NamedTuple):
    event: str
    comm: str
    period: int
    stack: list[str]  # innermost first


def shop(*, big_endian=False, attr_size=136, **event):
    data = PerfData(big_endian=big_endian, attr_size=attr_size)
    data.event(**event)
    return start_shop(data)


def start_shop(data):
    data.kernel()
    data.comm(7, "shop")
    data.mmap(7, SHOP, 0x1000, "/bin/shop")
    data.mmap(7, LIBRARY, 0x1000, "/lib/libc.so", offset=0x5000)
    return data


def varied(*, big_endian=False, attr_size=136):
    """Some of everything."""
    data = PerfData(big_endian=big_endian, attr_size=attr_size)
    cycles = data.event("cycles", chains=True, branches=True, fields="raw addr")
    leader, member = data.event("cpu-clock"), data.event("page-faults")
    dwarf = data.event("task-clock", dwarf=True, fields="data_src")
    data.group(leader, member, read=True)
    data.build_id("/bin/shop", b"\x11" * 20)
    start_shop(data)
    data.fork(8, 7)
    data.ksymbol(KERNEL_START + 0x2000000, 0x100, "bpf_prog_1_x")
    for turn in range(1, 9):
        branches = [Branch(SHOP + turn, LIBRARY + 2, cycles=turn, mispredicted=True, type=4)]
        data.sample(
            SHOP + turn, pid=8, event=cycles, period=turn, callers=[LIBRARY + 9], branches=branches, raw=b"x"
        )
        data.sample(KERNEL_START + 1, pid=7, event=leader, counts={leader: 10 * turn, member: 100 * turn})
        data.sample(SHOP, pid=7, event=dwarf, registers={7: 0x7000, 8: SHOP}, stack=bytes(20))
        data.finish_round()
    data.deferred_chain(7, 1, [SHOP])
    data.lost(3)
    data.exit(8)
    return data


def loaded(data, folder, **options):
    path = folder / "perf.data"
    path.write_bytes(data if isinstance(data, bytes) else data.to_bytes())
    return load(path, LoadOptions(**options))


def frame_text(profile, frame):
    """Such as `shop+0x10`; a return address ends in `r`."""
    binary = profile.binaries[profile.functions.binary[profile.frames.function[frame]]]
    suffix = "r" if profile.frames.is_return[frame] else ""
    return f"{os.path.basename(binary.ref.path)}+{profile.frames.address[frame]:#x}{suffix}"


def seen(profile):
    rows = []
    for trace, period in zip(profile.samples.trace, profile.samples.period.tolist(), strict=True):
        node, stack = profile.traces.stack[trace], []
        while node >= 0:
            stack.append(frame_text(profile, profile.stacks.frame[node]))
            node = profile.stacks.parent[node]
        event = profile.events[profile.traces.event[trace]].name
        rows.append(Seen(event, profile.threads.comm[profile.traces.thread[trace]], period, stack))
    return rows


def stacks(profile):
    return [row.stack for row in seen(profile)]


def places(profile):
    return [stack[0] for stack in stacks(profile)]


def flaws(profile):
    return profile.traces.flaws[profile.samples.trace].tolist()


def branches(profile):
    starts, entries, table = (
        getattr(profile.branch_stacks, name) for name in ("starts", "entries", "branches")
    )
    rows = [
        (
            frame_text(profile, table.source[e]),
            frame_text(profile, table.target[e]),
            table.flags[e],
            table.cycles[e],
            table.type[e],
        )
        for e in entries
    ]
    return [rows[start:end] for start, end in pairwise(starts)]


def kernel(offset, suffix=""):
    return f"[kernel.kallsyms]+{KERNEL_START + offset:#x}{suffix}"
