"""Builds perf.data files with known contents, which perf reads too.

    data = PerfData()
    data.event("cycles", chains=True)
    data.comm(7, "shop")
    data.mmap(7, 0x1000, 0x2000, "/bin/shop")
    data.sample(0x1010, pid=7, period=10, callers=[0x1234])
    profile = load(data.write(tmp_path / "perf.data"))

Each record is a microsecond later than the one before, unless it is given a `time`.
"""

from tests.writer.events import DEFERRED, HYPERVISOR, KERNEL, USER, Branch, Event, Mode
from tests.writer.perf_data import KERNEL_START, PerfData

__all__ = ["DEFERRED", "HYPERVISOR", "KERNEL", "KERNEL_START", "USER", "Branch", "Event", "Mode", "PerfData"]
