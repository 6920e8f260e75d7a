"""Remakes what needs ptrace on x86-64: `python -m tests.branching.remake loops` or `... demo`."""

import random
import subprocess
import sys
from compression import zstd

from tests.branching.simulate import FOLDER, Program, Run
from tests.branching.tracer import trace

DEMO = FOLDER.parent.parent / "demo"


def raytrace_run(instructions):
    """The demo's ray tracer, from its first pixel on."""
    program = Program(DEMO / "raytrace")
    return Run(program, trace(program.path, program.symbols["render_row"].start, instructions))


def remake_loops():
    flags = ["-O0", "-g", "-static", "-nostdlib", "-fno-pie", "-Wl,--build-id"]
    mapping = f"-ffile-prefix-map={FOLDER}=tests/branching"
    subprocess.run(["gcc", *flags, mapping, "loops.c", "-o", "loops"], cwd=FOLDER, check=True)
    program = Program(FOLDER / "loops")
    addresses = trace(program.path, program.symbols["_start"].start, 100_000)
    (FOLDER / "loops.trace.zst").write_bytes(zstd.compress(addresses.astype("<u4").tobytes(), 19))


def remake_demo():
    run = raytrace_run(400_000)
    moments = sorted(random.Random(1).sample(range(1000, len(run)), 300))
    run.recording(moments).write(DEMO / "simulated-branches.data")


if __name__ == "__main__":
    {"loops": remake_loops, "demo": remake_demo}[sys.argv[1]]()
