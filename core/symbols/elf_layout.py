"""The records and constants of ELF (see elf.h), as NumPy types."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from perftui.core.arrays import Array

type Records = Array[np.void]

ET_REL = 1
EM_386, EM_ARM, EM_X86_64, EM_AARCH64, EM_RISCV = 3, 40, 62, 183, 243
PT_LOAD, PT_NOTE = 1, 4
PF_W = 2
SHT_SYMTAB, SHT_RELA, SHT_NOTE, SHT_NOBITS, SHT_DYNSYM = 2, 4, 7, 8, 11
SHF_ALLOC, SHF_EXECINSTR, SHF_COMPRESSED = 2, 4, 0x800
SHN_LORESERVE, SHN_XINDEX = 0xFF00, 0xFFFF
STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_GNU_IFUNC = 0, 1, 2, 10
STV_INTERNAL, STV_HIDDEN = 1, 2
NT_GNU_BUILD_ID = 3


@dataclass(frozen=True, slots=True)
class Layout:
    order: Literal["little", "big"]
    word: int  # bytes in an address
    header: np.dtype[np.void]
    segment: np.dtype[np.void]
    section: np.dtype[np.void]
    symbol: np.dtype[np.void]
    rel: np.dtype[np.void]
    rela: np.dtype[np.void]
    compression: np.dtype[np.void]


@cache
def layout_of(word: int, order: Literal["little", "big"]) -> Layout:
    def record(fields: str) -> np.dtype[np.void]:
        """From `name:type` pairs. A name alone is as wide as an address."""
        pairs = (field.partition(":") for field in fields.split())
        return np.dtype([(name, kind or f"u{word}") for name, _, kind in pairs]).newbyteorder(order)

    wide = word == 8
    return Layout(
        order,
        word,
        header=record(
            "ident:V16 type:u2 machine:u2 version:u4 entry phoff shoff flags:u4 ehsize:u2 "
            "phentsize:u2 phnum:u2 shentsize:u2 shnum:u2 shstrndx:u2"
        ),
        segment=record(
            "type:u4 flags:u4 offset vaddr paddr filesz memsz align"
            if wide
            else "type offset vaddr paddr filesz memsz flags align"
        ),
        section=record("name:u4 type:u4 flags addr offset size link:u4 info:u4 align entsize"),
        symbol=record(
            "name:u4 info:u1 other:u1 shndx:u2 value size"
            if wide
            else "name value size info:u1 other:u1 shndx:u2"
        ),
        rel=record("offset info"),
        rela=record(f"offset info addend:i{word}"),
        compression=record("type:u4 reserved:u4 size align" if wide else "type size align"),
    )


def records(data: bytes, layout: np.dtype[np.void]) -> Records:
    """As many whole records as the data holds."""
    return np.frombuffer(data, layout, len(data) // layout.itemsize)
