import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from perftui.core.binary import Code
from perftui.core.disasm import ARCHITECTURES, Flow, Syntax, disassemble

START = 0x401000


def decode(arch, text, syntax=Syntax.ATT):
    return disassemble(Code(bytes.fromhex(text), arch), START, syntax)


@pytest.mark.parametrize("syntax", Syntax)
@pytest.mark.parametrize(
    ("arch", "text", "flow", "target", "reference"),
    [
        ("x86_64", "e8 10000000", Flow.CALL, 0x401015, None),
        ("x86_64", "ff15 aa000000", Flow.CALL, None, 0x4010B0),
        ("x86_64", "f2 e9 00000000", Flow.JUMP, 0x401006, None),  # bnd jmp
        ("x86_64", "3e ffe0", Flow.JUMP, None, None),  # notrack jmp *%rax
        ("x86_64", "e2 fe", Flow.JUMP, START, None),  # loop
        ("x86_64", "f3 c3", Flow.RETURN, None, None),
        ("x86_64", "488d05 f0ffffff", Flow.NEXT, None, 0x400FF7),
        ("x86_64", "488d05 00000000", Flow.NEXT, None, 0x401007),
        ("x86_64", "c705 04000000 01000000", Flow.NEXT, None, 0x40100E),  # counts from after the immediate
        ("x86_64", "ff24c5 00204000", Flow.JUMP, None, 0x402000),  # a jump table
        ("x86_64", "488b04c5 00000082", Flow.NEXT, None, 0xFFFFFFFF82000000),  # a kernel array
        ("x86_64", "8b87 00204000", Flow.NEXT, None, None),  # an offset from a register
        ("x86_64", "b8 00204000", Flow.NEXT, None, None),  # a number
        ("x86_64", "65 488b0425 00204000", Flow.NEXT, None, None),  # an offset in a segment
        ("i386", "a1 00204000", Flow.NEXT, None, 0x402000),
        ("i386", "75 02", Flow.JUMP, 0x401004, None),
        ("aarch64", "04000094", Flow.CALL, 0x401010, None),
        ("aarch64", "40000054", Flow.JUMP, 0x401008, None),
        ("aarch64", "40000036", Flow.JUMP, 0x401008, None),  # tbz has two numbers
        ("aarch64", "00021fd6", Flow.JUMP, None, None),
        ("aarch64", "ff0b5fd6", Flow.RETURN, None, None),
        ("aarch64", "40000058", Flow.NEXT, None, 0x401008),
        ("aarch64", "000020d4", Flow.NEXT, None, None),  # brk
        ("arm", "0000000b", Flow.CALL, 0x401008, None),  # bleq
        ("arm", "0000009a", Flow.JUMP, 0x401008, None),  # bls is b, not bl
        ("arm", "1080bde8", Flow.RETURN, None, None),
        ("arm", "04001fe5", Flow.NEXT, None, 0x401004),
        ("thumb", "00f002f8", Flow.CALL, 0x401008, None),
        ("thumb", "08b1", Flow.JUMP, 0x401006, None),
        ("thumb", "7047", Flow.RETURN, None, None),
    ],
)
def test_flow_target_and_reference(arch, text, flow, target, reference, syntax):
    (instruction,) = decode(arch, text, syntax)
    assert (instruction.flow, instruction.target, instruction.reference) == (flow, target, reference)


def test_large_immediates_are_in_hex():
    assert decode("x86_64", "48ba cdcccccccccccccc")[0].operands == "$0xcccccccccccccccd, %rdx"


def test_both_syntaxes():
    assert decode("x86_64", "488b07")[0][2:4] == ("movq", "(%rdi), %rax")
    assert decode("x86_64", "488b07", Syntax.INTEL)[0][2:4] == ("mov", "rax, qword ptr [rdi]")


@pytest.mark.parametrize(
    "text",
    [
        "62f57c0858c1",  # vaddph
        "62f57608580d2daa1100",  # vaddsh, relative to rip
        "62f37c48c24c24010d",  # vcmpph, with SIB, displacement and immediate
        "c4e27952c1",  # AVX-VNNI
        "c4e27b4b0488",  # tileloadd
        "0f01e8",  # serialize
        "670fb94002",  # ud1 with operands, as clang's sanitizers write it
        "9bdfe0",  # fstsw
    ],
)
def test_code_after_an_unusual_instruction_stays_in_step(text):
    instructions = decode("x86_64", f"90 {text} 4889d8 c3")
    assert [instruction.size for instruction in instructions] == [1, len(text) // 2, 3, 1]
    assert [instruction.mnemonic for instruction in instructions[2:]] == ["movq", "retq"]


def test_bytes_of_unknown_length_are_data_up_to_a_jump_target():
    instructions = decode("x86_64", "7405 d6 b8c3c3c3 c3")
    assert [(each.size, each.flow) for each in instructions] == [
        (2, Flow.JUMP),
        (5, Flow.DATA),
        (1, Flow.RETURN),
    ]


def test_aarch64_addresses_take_two_instructions():
    adrp, add, load, overwrite = "00000090", "01400091", "020440f9", "e00303aa"
    instructions = decode("aarch64", adrp + add + load + overwrite + load)
    assert [each.reference for each in instructions] == [None, 0x401010, 0x401008, None, None]


def test_thumb_constants_are_not_code():
    instructions = decode("thumb", "0048 7047 00f002f8 7047")
    assert [each.mnemonic for each in instructions] == ["ldr", "bx", ".word", "bx"]


def test_thumb_jump_tables_are_not_code():
    instructions = decode("thumb", "0328 05d8 dfe800f0 0303 0404 0020 7047 7047")
    assert [each.mnemonic for each in instructions] == [
        "cmp",
        "bhi",
        "tbb",
        ".short",
        ".short",
        "movs",
        "bx",
        "bx",
    ]


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.sampled_from(ARCHITECTURES), st.binary(max_size=80), st.sampled_from(Syntax))
def test_instructions_tile_any_bytes(arch, data, syntax):
    at = START
    for instruction in disassemble(Code(data, arch), START, syntax):
        assert instruction.address == at and instruction.size > 0
        at += instruction.size
    assert at == START + len(data)
