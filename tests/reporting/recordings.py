"""A recording on disk whose functions have the names that a test gives them."""

from tests.writer import PerfData

CODE = 0x7F0000000000


def named_recording(folder, samples, *, events=("cycles",), comm="shop"):
    """Takes (period, names from the outermost caller in[, event number]). Returns the flags that open it.

    The functions are JIT code, because a text file can name that.
    """
    names = list(dict.fromkeys([*sample[1] for sample in samples]))
    (folder / "tmp").mkdir()
    lines = [
        f"{CODE + 0x100 * n:x} 100 ".encode() + name.encode(errors="surrogateescape")
        for n, name in enumerate(names)
    ]
    (folder / "tmp/perf-7.map").write_bytes(b"\n".join(lines) + b"\n")
    data = PerfData()
    recorded = [data.event(name, chains=True) for name in events]
    data.comm(7, comm)
    data.mmap(7, CODE, 0x100 * len(names), "//anon")
    for period, stack, *event in samples:
        ip, *callers = (CODE + 0x100 * names.index(name) + 8 for name in reversed(stack))
        data.sample(ip, pid=7, period=period, callers=callers, event=recorded[event[0] if event else 0])
    return f"-i {data.write(folder / 'perf.data')} --symfs {folder}"
