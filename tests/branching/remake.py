"""Remakes what needs ptrace on x86-64: `python -m tests.branching.remake loops` or `... demo`."""

import random
import subprocess
import sys
from compression import zstd

from tests.branching.simulate import DEMO, FOLDER, Program, raytrace_run
from tests.branching.tracer import trace


def save_trace(path, function, limit):
    addresses = trace(path, Program(path).symbols[function].start, limit)
    (FOLDER / f"{path.name}.trace.zst").write_bytes(zstd.compress(addresses.astype("<u4").tobytes(), 19))


def remake_loops():
    flags = ["-O0", "-g", "-static", "-nostdlib", "-fno-pie", "-Wl,--build-id"]
    mapping = f"-ffile-prefix-map={FOLDER}=tests/branching"
    subprocess.run(["gcc", *flags, mapping, "loops.c", "-o", "loops"], cwd=FOLDER, check=True)
    save_trace(FOLDER / "loops", "_start", 100_000)


def remake_demo():
    save_trace(DEMO / "raytrace", "render_row", 1_000_000)
    run = raytrace_run()
    moments = sorted(random.Random(1).sample(range(1000, 400_000), 300))
    run.recording(moments).write(DEMO / "simulated-branches.data")


if __name__ == "__main__":
    {"loops": remake_loops, "demo": remake_demo}[sys.argv[1]]()
