from dataclasses import replace

import numpy as np
import pytest

from perftui.core.binary import BinaryKind, BinaryRef
from perftui.core.profile import Flaw
from perftui.core.unwind import unwinder
from perftui.core.unwind.architectures import AARCH64, X86_64
from tests.unwinding.builders import (
    FakeBinary,
    batch,
    binary_with,
    debug_frame,
    eh_frame,
    stacks_of,
    unwinder_for,
)

RBP, RSP, RIP = 6, 7, 16
X29, X30, SP, PC = 29, 30, 31, 32
TOP = 0xFFFF_8000_0000
WHOLE = Flaw(0)

LEAF, FRAMED, START, STUB, BARE, TRAMPOLINE = range(0x1000, 0x7000, 0x1000)
JIT_CODE, MISSING_CODE, UNMAPPED = 0x100010, 0x200010, 0x300010
PROGRAMS = {
    LEAF: "41 0e18",  # takes 16 bytes after its first instruction
    FRAMED: "41 0e10 8602 43 0d06 60 0c0708",  # push %rbp; mov %rsp, %rbp; and at +0x24, ret
    START: "0710",
    STUB: "0f0b 7708 8000 3f 1a 3b 2a 33 24 22",  # the expression that GNU ld writes for the PLT
}
JIT = FakeBinary(ref=BinaryRef(BinaryKind.JIT, "//anon"))


def text(pieces):
    code = bytearray(0x8000)
    for address, piece in pieces.items():
        code[address : address + len(piece)] = piece
    return bytes(code)


TEXT = text({START: b"\xe8", FRAMED + 0xE: b"\xff\xd0", TRAMPOLINE: X86_64.sigreturn})
PROGRAM = binary_with(eh_frame=eh_frame(PROGRAMS), text=TEXT)


def unwind(pc, stack, rbp=1, binary=PROGRAM, **options):
    sample = {RIP: pc, RSP: TOP, RBP: rbp}, stack
    return unwinder_for(binary, JIT, FakeBinary()).unwind(*batch([sample], **options))


@pytest.mark.parametrize(
    ("pc", "stack", "rbp", "callers", "flaws"),
    [
        pytest.param(LEAF, [START + 5], 1, [START + 5], WHOLE, id="at entry"),
        pytest.param(LEAF + 1, [7, 7, START + 5], 1, [START + 5], WHOLE, id="after the prologue"),
        pytest.param(LEAF, [START + 0x100], 1, [START + 0x100], WHOLE, id="a call ends its function"),
        pytest.param(
            FRAMED + 0x24, [FRAMED + 16, 0, START + 5], TOP + 8, [FRAMED + 16, START + 5], WHOLE, id="popped"
        ),
        pytest.param(STUB + 6, [START + 5], 1, [START + 5], WHOLE, id="stub"),
        pytest.param(STUB + 11, [3, START + 5], 1, [START + 5], WHOLE, id="stub that pushed"),
        pytest.param(LEAF, [LEAF + 9, 7, 7], 1, [LEAF + 9], Flaw.DUMP_ENDED, id="short dump"),
        pytest.param(LEAF, [], 1, [], Flaw.DUMP_ENDED, id="empty dump"),
        pytest.param(LEAF, [UNMAPPED], 1, [], Flaw.NO_UNWIND_RULE, id="returns to nothing"),
        pytest.param(UNMAPPED, [START + 5], 1, [], Flaw.NO_UNWIND_RULE, id="sampled in nothing"),
        pytest.param(MISSING_CODE, [0, START + 5], TOP, [], Flaw.NO_UNWIND_RULE, id="missing binary"),
        pytest.param(FRAMED + 9, [0, FRAMED + 9] * 9, TOP, [FRAMED + 9], Flaw.DUMP_ENDED, id="null pointer"),
        pytest.param(FRAMED + 9, [TOP, FRAMED + 9] * 9, TOP, [FRAMED + 9], Flaw.NO_UNWIND_RULE, id="loop"),
        pytest.param(
            JIT_CODE, [TOP + 16, JIT_CODE, 1, START + 5], TOP, [JIT_CODE, START + 5], WHOLE, id="JIT code"
        ),
        pytest.param(BARE, [7, 1, START + 5], TOP + 8, [START + 5], WHOLE, id="no information"),
        pytest.param(BARE, [1, FRAMED], TOP, [], Flaw.NO_UNWIND_RULE, id="a function pointer is no caller"),
        pytest.param(BARE, [1, START + 5], TOP - 8, [], Flaw.NO_UNWIND_RULE, id="pointer below the stack"),
        pytest.param(BARE, [1, 0], TOP, [], Flaw.NO_UNWIND_RULE, id="pointer to data"),
    ],
)
def test_x86_64(pc, stack, rbp, callers, flaws):
    assert stacks_of(unwind(pc, stack, rbp)) == [([pc, *callers], flaws)]


def test_a_pointer_to_data_is_no_caller():
    heap = FakeBinary(ref=BinaryRef(BinaryKind.OTHER, "[heap]"))
    sample = {RIP: LEAF, RSP: TOP, RBP: 1}, [JIT_CODE]
    unwound = unwinder_for(PROGRAM, heap).unwind(*batch([sample]))
    assert stacks_of(unwound) == [([LEAF], Flaw.NO_UNWIND_RULE)]


def test_debug_frame_fills_the_gaps_of_eh_frame():
    binary = binary_with(eh_frame=eh_frame({START: "0710"}), debug_frame=debug_frame(PROGRAMS))
    assert stacks_of(unwind(LEAF + 1, [7, 7, START + 5], binary=binary)) == [([LEAF + 1, START + 5], WHOLE)]


def test_a_frame_that_depends_on_a_register_that_its_callee_saved():
    rbx = 3
    binary = binary_with(eh_frame=eh_frame({LEAF: "0e10 8302", FRAMED: "0c0308", START: "0710"}))
    sample = {RIP: LEAF, RSP: TOP, rbx: TOP + 16}, [TOP + 24, FRAMED + 9, LEAF + 9, START + 5]
    assert stacks_of(unwinder_for(binary).unwind(*batch([sample]))) == [
        ([LEAF, FRAMED + 9, START + 5], WHOLE)
    ]


def test_other_byte_order():
    assert stacks_of(unwind(LEAF, [START + 5], order=">")) == [([LEAF, START + 5], WHOLE)]


def test_signal_return_without_information():
    context = [0] * 20 + [TOP + 8 * 23, LEAF]
    unwound = unwind(LEAF, [TRAMPOLINE, *context, START + 5])
    assert stacks_of(unwound) == [([LEAF, TRAMPOLINE, LEAF, START + 5], WHOLE)]
    assert unwound.is_return.tolist() == [False, False, False, True]


@pytest.mark.parametrize(("offset", "pushes"), [(0, 1), (6, 2), (16, 0), (22, 0), (27, 1)])
def test_stubs_without_information(offset, pushes):
    plt = bytes.fromhex("ff3500000000 ff2500000000 0f1f4000  ff2500000000 6800000000 e900000000")
    binary = binary_with(eh_frame=eh_frame(PROGRAMS), plt=(BARE, plt))
    unwound = unwind(BARE + offset, [7] * pushes + [START + 5], binary=binary)
    assert stacks_of(unwound) == [([BARE + offset, START + 5], WHOLE)]


@pytest.mark.parametrize(
    ("pc", "link", "stack", "callers", "flaws"),
    [
        pytest.param(LEAF, START + 4, [], [START + 4], WHOLE, id="link register"),
        pytest.param(LEAF, LEAF + 4, [], [LEAF + 4], Flaw.NO_UNWIND_RULE, id="it serves once"),
        pytest.param(FRAMED + 8, 1, [0, 0x2A << 48 | START + 4], [START + 4], WHOLE, id="signed"),
        pytest.param(
            JIT_CODE,
            1,
            [TOP + 32, FRAMED + 12, 7, 7, 0, START + 4],
            [FRAMED + 12, START + 4],
            WHOLE,
            id="a frame record below its frame's locals",
        ),
        pytest.param(TRAMPOLINE + 4, 1, [0] * 69 + [START + 4, TOP + 999, LEAF], [LEAF, START + 4], WHOLE),
    ],
)
def test_aarch64(pc, link, stack, callers, flaws):
    programs = {LEAF: "", FRAMED: "41 2d 41 0e20 9d04 9e03", START: "071e"}
    code = text({FRAMED + 8: b"\0\0\0\x94", TRAMPOLINE: AARCH64.sigreturn})
    binary = binary_with(eh_frame=eh_frame(programs, "aarch64"), text=code)
    sample = {PC: pc, SP: TOP, X29: TOP, X30: link}, stack
    unwound = unwinder_for(binary, JIT, arch="aarch64").unwind(*batch([sample], "aarch64"))
    assert stacks_of(unwound) == [([pc, *callers], flaws)]


@pytest.mark.parametrize("arch", ["armv7l", "i686", "ppc64le", "riscv64"])
def test_other_architectures_give_the_first_frame(arch):
    unwound = unwinder_for(PROGRAM, arch=arch).unwind(*batch([({0: LEAF}, [START + 5])], arch))
    assert stacks_of(unwound) == [([LEAF], Flaw.NO_UNWIND_RULE)]


def test_tasks_that_are_not_64_bit():
    assert stacks_of(unwind(LEAF, [START + 5], abi=1)) == [([LEAF], Flaw.NO_UNWIND_RULE)]
    assert stacks_of(unwind(LEAF, [START + 5], abi=0)) == [([], WHOLE)]


def test_spaces_map_one_address_differently():
    binaries = [PROGRAM, binary_with(eh_frame=eh_frame(PROGRAMS | {LEAF: "0e10"}))]
    window, dumps = batch([({RIP: LEAF, RSP: TOP}, [START + 5, START + 9])] * 2)
    walker = unwinder.Unwinder("x86_64", lambda spaces, addresses: (spaces, addresses), binaries.__getitem__)
    unwound = walker.unwind(window, replace(dumps, space=np.arange(2, dtype=np.int32)))
    assert stacks_of(unwound) == [([LEAF, START + 5], WHOLE), ([LEAF, START + 9], WHOLE)]


def test_more_addresses_than_the_cache_holds(monkeypatch):
    monkeypatch.setattr(unwinder, "CACHED_RULES", 3)
    samples = [({RIP: LEAF + n, RSP: TOP}, [7, 7, START + n]) for n in range(1, 50)]
    unwound = unwinder_for(PROGRAM).unwind(*batch(samples))
    assert stacks_of(unwound) == [([LEAF + n, START + n], WHOLE) for n in range(1, 50)]


def test_empty_batch():
    assert unwinder_for(PROGRAM).unwind(*batch([])).starts.tolist() == [0]


def test_a_dump_outside_its_window_is_refused():
    window, dumps = batch([({RIP: LEAF, RSP: TOP}, [START + 5])])
    with pytest.raises(ValueError, match="outside"):
        unwinder_for(PROGRAM).unwind(window[:-1], dumps)
