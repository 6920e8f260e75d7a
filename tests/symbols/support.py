"""Building small binaries, and asking about them."""

import os
import shutil
import struct
import subprocess
import time

import numpy as np
import pytest

from perftui.core.binary import BinaryKind, BinaryRef, Host
from perftui.core.symbols.binaries import Binaries
from perftui.core.symbols.search import SearchOptions

BUILD_ID = bytes(range(1, 21))
OTHER_ID = bytes(range(2, 22))
SOURCE = """#include <stdio.h>
static inline __attribute__((always_inline)) int inner(volatile int *p) {
    return *p * 3;
}
static __attribute__((noinline)) int hidden(int x) { volatile int v = x; return inner(&v); }
int main(int count, char **words) { puts(words[0]); return hidden(count); }
"""


def run(*command, **options):
    if not shutil.which(command[0]):
        pytest.skip(f"needs {command[0]}")
    return subprocess.run(command, check=True, capture_output=True, **options).stdout


def compile_c(path, *flags, build_id=BUILD_ID):
    source = path.with_name("program.c")
    source.write_text(SOURCE)
    id_flag = f"-Wl,--build-id={'0x' + build_id.hex() if build_id else 'none'}"
    run("cc", "-O1", "-g", id_flag, *flags, "-o", path, source)
    return path


def this_host(**facts):
    return Host(os.uname().nodename, os.uname().release, **{"ended_by": time.time(), **facts})


def opened(ref, host=None, **search):
    return Binaries(host or Host(), SearchOptions(**search)).open(ref)


def file_ref(path, build_id=BUILD_ID, **facts):
    return BinaryRef(BinaryKind.FILE, str(path), build_id, **facts)


def words(*values):
    return np.array(values, np.uint64)


def names_at(binary, *offsets):
    numbers = binary.symbols_at(binary.addresses(words(*offsets))).tolist()
    return [binary.symbols([number])[0].name if number >= 0 else None for number in numbers]


def symbols_of(binary, start=0, size=0x5000):
    """By name, all the symbols that some offset leads to."""
    numbers = binary.symbols_at(binary.addresses(np.arange(start, start + size, dtype=np.uint64)))
    return {symbol.name: symbol for symbol in binary.symbols(sorted(set(numbers.tolist()) - {-1}))}


def frames_in(binary, symbol):
    """Every distinct chain of (function, line) in a symbol."""
    chains = binary.source_frames(np.arange(symbol.start, symbol.start + symbol.size, dtype=np.uint64))
    return {tuple((frame.function, frame.line) for frame in chain) for chain in chains}


def note(build_id, order="="):
    return struct.pack(order + "III4s", 4, len(build_id), 3, b"GNU") + build_id


LOCAL, GLOBAL, WEAK = 0x02, 0x12, 0x22
LABEL = 0x10
TEXT_OFFSET, TEXT_SIZE = 0x100, 0x100


def elf_bytes(symbols, base=0x1000, machine=62, word=8, order="<", extra=()):
    """An ELF file whose .text lies at `base`. Symbols are (name, offset in .text, size, st_info)."""
    w = "Q" if word == 8 else "I"
    strings, table = b"\0", bytes(8 + 2 * word)
    for name, at, size, info in symbols:
        if word == 8:
            table += struct.pack(order + "IBBHQQ", len(strings), info, 0, 1, base + at, size)
        else:
            table += struct.pack(order + "IIIBBH", len(strings), base + at, size, info, 0, 1)
        strings += name.encode() + b"\0"
    sections = [(".text", 1, bytes(range(TEXT_SIZE))), (".symtab", 2, table), (".strtab", 3, strings)]
    sections += [(".note", 7, note(BUILD_ID, order)), *extra]
    titles = b"\0" + b"".join(section[0].encode() + b"\0" for section in sections) + b".shstrtab\0"
    sections.append((".shstrtab", 3, titles))
    row = struct.Struct(order + f"II4{w}II2{w}")
    body, rows = b"", bytes(row.size)
    for title, kind, data in sections:
        flags, address = (6, base) if title == ".text" else (0, 0)
        name = titles.index(title.encode() + b"\0")
        rows += row.pack(name, kind, flags, address, TEXT_OFFSET + len(body), len(data), 3, 0, 1, 0)
        body += data
    place = TEXT_OFFSET, base, base, TEXT_SIZE, TEXT_SIZE
    if word == 8:
        segment = struct.pack(order + "II6Q", 1, 5, *place, 1)
    else:
        segment = struct.pack(order + "8I", 1, *place, 5, 1)
    header = b"\x7fELF" + bytes([word // 4, 1 if order == "<" else 2, 1]) + bytes(9)
    sizes = 64, len(segment), 1, row.size, len(sections) + 1, len(sections)
    header += struct.pack(order + f"HHI3{w}I6H", 2, machine, 1, 0, 64, TEXT_OFFSET + len(body), 0, *sizes)
    return (header.ljust(64, b"\0") + segment).ljust(TEXT_OFFSET, b"\0") + body + rows


def jit_dump(*records, flags=0):
    return struct.pack("<6I2Q", 0x4A695444, 1, 40, 62, 0, 7, 1, flags) + b"".join(records)


def _record(kind, stamp, body):
    return struct.pack("<IIQ", kind, 16 + len(body), stamp) + body


def code_load(stamp, address, name, code, index=0):
    return _record(
        0, stamp, struct.pack("<II4Q", 7, 7, address, address, len(code), index) + name + b"\0" + code
    )


def code_move(stamp, old, new, size, index):
    return _record(1, stamp, struct.pack("<II5Q", 7, 7, new, old, new, size, index))


def debug_info(address, *lines):
    entries = [struct.pack("<QII", address + at, line, 0) + file + b"\0" for at, file, line in lines]
    return _record(2, 0, struct.pack("<QQ", address, len(lines)) + b"".join(entries))
