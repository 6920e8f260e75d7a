"""Stacks that a real program left, at nearly each of its instructions. See fixtures/chain.c."""

import gzip
from bisect import bisect
from pathlib import Path

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from perftui.core.binary import Section
from perftui.core.unwind.architectures import architecture
from perftui.core.unwind.unwinder import Unwinder
from tests.unwinding.builders import FakeBinary, batch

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


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_every_sample_unwinds_to_the_entry_point(arch):
    with ELFFile.load_from_path(FIXTURES / f"chain.{arch}") as elf:
        binary = FakeBinary({s.name: Section(s["sh_addr"], s.data()) for s in elf.iter_sections()})
        table = elf.get_section_by_name(".symtab").iter_symbols()
        starts, names = zip(
            *sorted((s["st_value"], s.name) for s in table if s.name in CALLS + SIGNAL), strict=True
        )
    unwinder = Unwinder(arch, lambda spaces, addresses: (spaces, addresses), [binary].__getitem__)
    unwound = unwinder.unwind(*batch(list(samples_of(arch)), arch))

    frames = np.array(
        [names[bisect(starts, at) - 1] for at in (unwound.addresses - unwound.is_return).tolist()]
    )
    stacks = {tuple(stack.tolist()) for stack in np.split(frames, unwound.starts[1:-1])}
    possible = {tuple(chain[depth:]) for chain in (CALLS, SIGNAL) for depth in range(6)}
    # Left aside: the calls that start the timer and end the program, and the instant of a signal's return.
    rare = {("system_call", "run", "_start"), tuple(SIGNAL[2:])}
    assert stacks - rare == possible - rare
    assert not unwound.flaws.any()
