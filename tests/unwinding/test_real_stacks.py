"""Stacks that a real program left, at nearly each of its instructions. See fixtures/chain.c."""

import gzip
import re
from pathlib import Path

import numpy as np
import pytest

from perftui.core.unwind.architectures import architecture
from tests.driving import output
from tests.writer import PerfData

FIXTURES = Path(__file__).parent / "fixtures"
CALLS = ["leaf", "saves_registers", "returns_early", "realigns", "allocates", "run", "_start"]
SIGNAL = ["in_handler", "handler", "restorer", "system_call", "raises", "run", "_start"]


def samples_of(arch):
    words = np.frombuffer(
        gzip.decompress((FIXTURES / f"chain.{arch}.samples.gz").read_bytes()), "<u8"
    ).tolist()
    count = architecture(arch).registers
    at = 0
    while at < len(words):
        end = at + count + 1 + words[at + count]
        yield dict(enumerate(words[at : at + count])), words[at + count + 1 : end]
        at = end


def record(arch, path):
    """Writes the samples as a recording, whose program is at the root of a --symfs folder."""
    data = PerfData(arch=arch)
    data.event("cycles", dwarf=True)
    data.mmap(1, 0x400000, 0x2000, f"/chain.{arch}")
    numbers = architecture(arch)
    for registers, stack in samples_of(arch):
        by_bit = {bit: registers.get(n, 0) for bit, n in numbers.from_perf.items()}
        data.sample(registers[numbers.pc], chain=[], registers=by_bit, stack=np.array(stack, "<u8").tobytes())
    return data.write(path)


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_every_sample_unwinds_to_the_entry_point(arch, tmp_path):
    path = record(arch, tmp_path / "perf.data")
    report = output(f"report -i '{path}' --symfs '{FIXTURES}' --no-children -s comm -g folded,0,callee,count")
    stacks = {tuple(stack.split(";")) for stack in re.findall(r"^\d+ (\S+)$", report, re.MULTILINE)}
    possible = {tuple(chain[depth:]) for chain in (CALLS, SIGNAL) for depth in range(6)}
    # Left aside: the calls that start the timer and end the program, and the instant of a signal's return.
    rare = {("system_call", "run", "_start"), tuple(SIGNAL[2:])}
    assert stacks - rare == possible - rare
    assert "# Health: no sample is unresolved, lost or cut short" in report
