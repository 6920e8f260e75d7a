"""Call frame information, binaries and samples, written byte by byte."""

import struct
from dataclasses import dataclass, field

import numpy as np

from perftui.core.binary import BinaryKind, BinaryRef, Code, Section
from perftui.core.profile import Flaw
from perftui.core.unwind.architectures import architecture
from perftui.core.unwind.unwinder import Dumps, Unwinder

# Code factor, data factor, return register, and the rules at a function's first instruction.
CIES = {
    "i386": "01 7c 08 {} 0c0404 8801",
    "x86_64": "01 78 10 {} 0c0708 9001",
    "aarch64": "04 78 1e {} 0c1f00",
}
FUNCTION_SIZE = 0x100
FILE = BinaryRef(BinaryKind.FILE, "/bin/fake")


def entry(body):
    return struct.pack("<I", len(body)) + body


def eh_frame(programs, arch="x86_64", letters=b"zR"):
    """A section at address 0, with an entry for each function's start and program in hex."""
    section = entry(bytes(4) + b"\1" + letters + b"\0" + bytes.fromhex(CIES[arch].format("011b")))
    for start, program in programs.items():
        head = struct.pack("<IiIB", len(section) + 4, start - len(section) - 8, FUNCTION_SIZE, 0)
        section += entry(head + bytes.fromhex(program))
    return section


def debug_frame(programs):
    section = entry(b"\xff" * 4 + b"\4\0\x08\0" + bytes.fromhex(CIES["x86_64"].format("")))
    for start, program in programs.items():
        section += entry(struct.pack("<IQQ", 0, start, FUNCTION_SIZE) + bytes.fromhex(program))
    return section


@dataclass
class FakeBinary:
    sections: dict[str, Section] = field(default_factory=dict)
    ref: BinaryRef = FILE

    def addresses(self, offsets):
        return offsets

    def section(self, name):
        return self.sections.get(name)

    def code(self, start, size):
        for name in ".text", ".plt":
            text = self.sections.get(name)
            if text and 0 <= start - text.address <= len(text.data) - size:
                return Code(text.data[start - text.address :][:size], "")
        return None


def binary_with(**sections):
    """Each section is (address, data), or data at address 0. Its name gains a dot."""
    return FakeBinary(
        {f".{k}": Section(*v) if isinstance(v, tuple) else Section(0, v) for k, v in sections.items()}
    )


def batch(samples, arch="x86_64", *, order="<", abi=2):
    """A window and its Dumps. A sample is its registers by DWARF number, and the words of its stack."""
    window = bytearray(3)  # records need not be aligned
    rows = []
    for registers, stack in samples:
        bits = sorted((bit, n) for bit, n in architecture(arch).from_perf.items() if n in registers)
        rows.append(
            (sum(1 << bit for bit, _ in bits), len(window), len(window) + 8 * len(bits), 8 * len(stack))
        )
        window += np.array([*(registers[n] for _, n in bits), *stack], f"{order}u8").tobytes()
    masks, *positions = np.array(rows, np.int64).reshape(-1, 4).T.copy()
    spaces, abis = np.zeros(len(rows), np.int32), np.full(len(rows), abi, np.uint8)
    return np.frombuffer(window, np.uint8), Dumps(
        spaces, abis, masks.view(np.uint64), *positions, order == ">"
    )


def unwinder_for(*binaries, arch="x86_64"):
    """Binary n is mapped at n * 0x100000."""

    def locate(spaces, addresses):
        numbers = addresses >> 20
        return np.where(numbers < len(binaries), numbers.astype(np.int32), -1), addresses & 0xFFFFF

    return Unwinder(arch, locate, binaries.__getitem__)


def stacks_of(unwound):
    """Each sample's addresses and flaws."""
    stacks = np.split(unwound.addresses, unwound.starts[1:-1])
    return [(stack.tolist(), Flaw(int(flaws))) for stack, flaws in zip(stacks, unwound.flaws, strict=True)]
