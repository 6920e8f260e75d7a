"""Whatever a file holds, every question gets an answer of the right shape."""

import os
import random

import numpy as np
import pytest

from perftui.core.binary import BinaryKind, BinaryRef, Host
from tests.symbols.support import GLOBAL, LABEL, compile_c, elf_bytes, jit_dump, opened
from tests.symbols.test_jit_names import RECORDS
from tests.symbols.test_kernel_names import LISTING

ROUNDS = int(os.environ.get("PERFTUI_FUZZ_ROUNDS", "60"))
OFFSETS = np.arange(0, 0x4000, 37, dtype=np.uint64)
SYMBOLS = ("_text", 0, 0, LABEL), ("_Z1fv", 9, 8, GLOBAL)
SEEDS = {
    "program": (BinaryKind.FILE, lambda folder: compile_c(folder / "seed").read_bytes()),
    "module": (BinaryKind.MODULE, lambda folder: compile_c(folder / "seed", "-r", "-nostdlib").read_bytes()),
    "arm": (BinaryKind.FILE, lambda _: elf_bytes(SYMBOLS, machine=40, word=4, order=">")),
    "kallsyms": (BinaryKind.KERNEL, lambda _: LISTING.encode()),
    "map": (BinaryKind.JIT, lambda _: b"1000 100 old\n1010 10 new\nffffffffffffff00 ff last\n"),
    "dump": (BinaryKind.JITDUMP, lambda _: jit_dump(*RECORDS)),
}


def damaged(data, chance):
    data = bytearray(data)
    for _ in range(chance.randint(1, 12)):
        # Headers lie at the two ends.
        at = chance.choice(
            [chance.randrange(len(data)), chance.randrange(900), -chance.randrange(2500)]
        ) % len(data)
        piece = chance.choice([b"\0", b"\xff", b"\xff" * 8, chance.randbytes(1)])[: len(data) - at]
        data[at : at + len(piece)] = piece
    return data[: chance.randrange(len(data))] if chance.random() < 0.1 else data


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", SEEDS)
def test_damage(tmp_path, seed):
    kind, make = SEEDS[seed]
    original, chance = make(tmp_path), random.Random(seed)
    path = tmp_path / "tmp/perf-0.map"
    path.parent.mkdir()
    ref = BinaryRef(kind, "/tmp/perf-0.map", start=64, anchor="_text")
    for _ in range(ROUNDS):
        path.write_bytes(damaged(original, chance))
        binary = opened(ref, Host(), symfs=str(tmp_path), kallsyms=str(path))
        addresses = binary.addresses(OFFSETS)
        numbers = binary.symbols_at(addresses)
        assert len(numbers) == len(binary.source_frames(addresses)) == len(OFFSETS)
        for symbol in binary.symbols(sorted(set(numbers.tolist()) - {-1})):
            assert symbol.name.isprintable()
            code = binary.code(symbol.start, symbol.size)
            assert code is None or len(code.data) <= symbol.size
        assert len(binary.source_stamp("program.c", 0).md5) in (0, 16)
        binary.section(".eh_frame")
