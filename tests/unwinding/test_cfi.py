"""The interpreter against pyelftools, and everything compiled against damaged input."""

import random
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from elftools.dwarf.callframe import FDE, CallFrameInfo
from elftools.dwarf.structs import DWARFStructs
from elftools.elf.elffile import ELFFile

from perftui.core.unwind._cfi import Table
from perftui.core.unwind.layout import HOW_BITS, HOW_MASK, Column, How, Step
from tests.unwinding.builders import batch, binary_with, debug_frame, eh_frame, stacks_of, unwinder_for

REGISTERS = 33
HOWS = {
    "SAME_VALUE": How.SAME,
    "UNDEFINED": How.UNDEFINED,
    "OFFSET": How.AT_OFFSET,
    "VAL_OFFSET": How.IS_OFFSET,
    "REGISTER": How.IN_REGISTER,
    "EXPRESSION": How.AT_EXPRESSION,
    "VAL_EXPRESSION": How.IS_EXPRESSION,
}
PROGRAMS = {
    0x1000: "41 0e10 8602 43 0d06 0a 50 0c0708 c6 41 0b",
    0x2000: "0205 050303 110c7c 140d02 150e7f 030500 090f00 0700 0401000000 0603 080c",
    0x3000: "41 1006027600 160302 7708 0f03767806 44 0c0708 0e8001",
    0x4000: "0f0b 7708 8000 3f 1a 3b 2a 33 24 22",
    0x5000: "0710",
}


def ours(table, address):
    [rule] = table.rules(np.array([address], np.uint64)).tolist()

    def decoded(entry):
        how, operand = entry & HOW_MASK, entry >> HOW_BITS
        return how, list(table.expression(operand)) if how >= How.AT_EXPRESSION else operand

    cfa = rule[Column.CFA_REGISTER], rule[Column.CFA_OFFSET]
    saved = {n: decoded(entry) for n, entry in enumerate(rule[Column.REGISTERS :]) if entry}
    return decoded(rule[Column.CFA_EXPRESSION])[1] or cfa, saved


def theirs(row):
    rules = {n: rule for n, rule in row.items() if n in range(REGISTERS) and HOWS[rule.type]}
    cfa = row["cfa"]
    return cfa.expr or (cfa.reg, cfa.offset), {
        n: (HOWS[rule.type], rule.arg or 0) for n, rule in rules.items()
    }


def compare_with_pyelftools(data, address, is_eh_frame):
    """Checks the first and last byte of each row, and returns how many rows there were."""
    table = Table(data, address, REGISTERS, is_eh_frame=is_eh_frame)
    structs = DWARFStructs(little_endian=True, dwarf_format=32, address_size=8)
    compared = 0
    for entry in CallFrameInfo(BytesIO(data), len(data), address, structs, is_eh_frame).get_entries():
        if isinstance(entry, FDE):
            rows = entry.get_decoded().table
            ends = [*(row["pc"] for row in rows[1:]), entry["initial_location"] + entry["address_range"]]
            for row, end in zip(rows, ends, strict=True):
                if row["pc"] < end:
                    assert ours(table, row["pc"]) == ours(table, end - 1) == theirs(row), hex(row["pc"])
                    compared += 1
    return compared


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_a_compiled_program(arch):
    with ELFFile.load_from_path(Path(__file__).parent / "fixtures" / f"chain.{arch}") as elf:
        section = elf.get_section_by_name(".eh_frame")
        assert compare_with_pyelftools(section.data(), section["sh_addr"], True) > 40


@pytest.mark.parametrize("write", [eh_frame, debug_frame])
def test_the_rarer_instructions(write):
    assert compare_with_pyelftools(write(PROGRAMS), 0, write is eh_frame) == 14


def test_instructions_that_pyelftools_misreads():
    table = Table(eh_frame({0x1000: "12067e 2e10 41 137c"}), 0, REGISTERS, is_eh_frame=True)
    assert [ours(table, address)[0] for address in (0x1000, 0x1001)] == [(6, 16), (6, 32)]


def steps(section, *addresses):
    table = Table(section, 0, REGISTERS, is_eh_frame=True)
    return table.rules(np.array(addresses, np.uint64))[:, Column.STEP].tolist()


def test_an_entry_covers_only_its_function():
    assert steps(eh_frame(PROGRAMS), 0xFFF, 0x1000, 0x10FF, 0x1100) == [0, Step.CALL, Step.CALL, 0]
    assert steps(eh_frame(PROGRAMS, letters=b"zRS"), 0x1000) == [Step.SIGNAL]


@pytest.mark.parametrize("program", ["0b", "0a" * 65, "3f00", "0e80", "0f7f00", "0e" + "80" * 11 + "00"])
def test_a_damaged_entry_gives_no_rule_and_spares_the_others(program):
    assert steps(eh_frame({0x1000: program, 0x2000: ""}), 0x1000, 0x2000) == [Step.UNKNOWN, Step.CALL]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randrange(6)):
        data[rng.randrange(len(data))] = rng.choice(
            [0, 0x7F, 0x80, 0xFF, rng.randrange(32), rng.randrange(256)]
        )
    return bytes(data[: rng.choice([len(data), rng.randrange(len(data))])])


@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_damage_gives_stacks_of_mapped_frames(arch, rounds=300):
    rng = random.Random(1)
    top = 0x7FFF_0000_0000
    sp, pc = (7, 16) if arch == "x86_64" else (31, 32)

    def code():
        return rng.choice([*PROGRAMS, 0x6000]) + rng.randrange(32)

    def word():
        return rng.choice([code(), code(), top + 8 * rng.randrange(20), rng.getrandbits(64)])

    samples = [
        ({n: word() for n in range(pc)} | {sp: top, pc: code()}, [word() for _ in range(rng.randrange(24))])
        for _ in range(30)
    ]
    window, dumps = batch(samples, arch)
    deepest = 0
    for _ in range(rounds):
        binary = binary_with(
            eh_frame=damaged(eh_frame(PROGRAMS, arch), rng),
            debug_frame=damaged(debug_frame(PROGRAMS), rng),
            text=b"\xe8\x94" * 0x4000,
        )
        found = stacks_of(unwinder_for(binary, arch=arch).unwind(window, dumps))
        for (registers, _), (stack, _) in zip(samples, found, strict=True):
            assert stack[0] == registers[pc]
            assert max(stack) <= 0x100000
            deepest = max(deepest, len(stack))
    assert deepest > 2


@pytest.mark.parametrize("step", [1, -1])
def test_neighbours_get_the_rules_that_they_would_get_alone(step):
    section = eh_frame({0x1000: "41 0e10 8602 43 0d06 60 0c0708", 0x1100: "42 0e18", 0x1400: "44 3f"})
    table = Table(section, 0, 17, is_eh_frame=True)
    addresses = np.arange(0xFF0, 0x1600, dtype=np.uint64)[::step].copy()
    alone = np.concatenate([table.rules(addresses[i : i + 1]) for i in range(len(addresses))])
    assert len(np.unique(alone, axis=0)) > 4
    assert (table.rules(addresses) == alone).all()
