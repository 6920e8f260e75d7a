"""Branch recordings from a trace. The branches are real; cycles and mispredictions come from a model.

    run = loops_run()
    data = run.recording(range(100, len(run), 37))
    profile = load(data.write(path), LoadOptions(search=SearchOptions(binary_dirs=(str(FOLDER),))))

The model: a block takes a cycle for every two instructions, rounded up, and PENALTY more if the branch
that ends it is mispredicted. A conditional branch is predicted to do what it did last, at first nothing.
"""

from bisect import bisect_right
from compression import zstd
from functools import cache
from itertools import pairwise
from pathlib import Path

import capstone
import numpy as np
from elftools.elf.elffile import ELFFile

from tests.writer import Branch, PerfData

FOLDER = Path(__file__).parent
DEMO = FOLDER.parent.parent / "demo"
PENALTY = 12
PID = 4242
CONDITIONAL, UNCONDITIONAL, CALL, RETURN = 1, 2, 4, 6  # PERF_BR_*
TYPES = {"jmp": UNCONDITIONAL, "call": CALL, "ret": RETURN}


class Program:
    """A static x86-64 executable that is not position independent."""

    def __init__(self, path):
        self.path = Path(path)
        with self.path.open("rb") as file:
            elf = ELFFile(file)
            [code] = [segment for segment in elf.iter_segments("PT_LOAD") if segment["p_flags"] & 1]
            self.start, self.offset, self.code = code["p_vaddr"], code["p_offset"], code.data()
            [note] = elf.get_section_by_name(".note.gnu.build-id").iter_notes()
            self.build_id = bytes.fromhex(note["n_desc"])
            symbols = elf.get_section_by_name(".symtab").iter_symbols()
            self.symbols = {s.name: range(s["st_value"], s["st_value"] + s["st_size"]) for s in symbols}
        decoder = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
        self.instructions = {
            address: (size, mnemonic)
            for address, size, mnemonic, _ in decoder.disasm_lite(self.code, self.start)
        }

    def empty_recording(self, folder="/srv", **event):
        data = PerfData(host="simulated", attr_size=128)  # perf 6.1 refuses longer attributes
        data.event("cycles:u", branches=True, **event)
        path = f"{folder}/{self.path.name}"
        data.comm(PID, self.path.name, exec=True)
        data.mmap(PID, self.start, len(self.code), path, offset=self.offset)
        data.build_id(path, self.build_id)
        return data


class Run:
    """A program's trace. A *moment* is a position in it: the instruction that is about to be executed."""

    def __init__(self, program, addresses):
        self.program = program
        self.addresses = addresses.tolist()
        self.branches = []  # those taken, oldest first
        self.arrivals = [0]  # the moment at which each block starts
        self._callers = [()]  # the return addresses during each block
        was_taken = {}
        for moment, (address, following) in enumerate(pairwise(self.addresses), 1):
            size, mnemonic = program.instructions[address]
            is_taken = following != address + size
            if is_taken:
                kind = TYPES.get(mnemonic, CONDITIONAL)
                missed = kind == CONDITIONAL and not was_taken.get(address)
                cycles = (moment - self.arrivals[-1] + 1) // 2 + PENALTY * missed
                self.branches.append(Branch(address, following, cycles, missed, kind))
                self.arrivals.append(moment)
                callers = self._callers[-1]
                self._callers.append(
                    (address + size, *callers) if kind == CALL else callers[kind == RETURN :]
                )
            was_taken[address] = is_taken

    def __len__(self):
        return len(self.addresses)

    def moments_at(self, address):
        return [moment for moment, executed in enumerate(self.addresses) if executed == address]

    def branch_stack(self, moment, depth):
        taken = bisect_right(self.arrivals, moment) - 1
        return self.branches[max(taken - depth, 0) : taken][::-1]

    def recording(self, moments, *, depth=16, period=1000, chains=False):
        """A sample at each moment, with the last `depth` branches and, if asked, the call stack."""
        data = self.program.empty_recording(chains=chains)
        for moment in moments:
            callers = self._callers[bisect_right(self.arrivals, moment) - 1]
            branches = self.branch_stack(moment, depth)
            data.sample(self.addresses[moment], pid=PID, period=period, callers=callers, branches=branches)
        return data


@cache
def loops_run():
    """The whole run of loops.c."""
    return _saved_run(FOLDER / "loops")


def raytrace_run():
    """The first pixels of the demo's ray tracer."""
    return _saved_run(DEMO / "raytrace")


def _saved_run(path):
    addresses = np.frombuffer(zstd.decompress((FOLDER / f"{path.name}.trace.zst").read_bytes()), "<u4")
    return Run(Program(path), addresses)
