"""The way in: a `Binary` for whatever a recording maps."""

import os
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from perftui.core.arrays import I32, U64
from perftui.core.binary import (
    Binary,
    BinaryKind,
    BinaryRef,
    Code,
    Host,
    Problem,
    Section,
    SourceFrame,
    SourceStamp,
    Symbol,
)
from perftui.core.printable import printable
from perftui.core.symbols.contents import Found
from perftui.core.symbols.finder import Finder
from perftui.core.symbols.jitdump import CodeLoads, JitDump, find_jitdump
from perftui.core.symbols.kernel import KernelFinder, find_bpf, module_name
from perftui.core.symbols.once import once
from perftui.core.symbols.perf_map import find_perf_map
from perftui.core.symbols.prefetch import Prefetcher
from perftui.core.symbols.search import SearchOptions
from perftui.core.symbols.user_code import find_file, find_vdso

__all__ = ["Binaries", "CodeLoads"]


class Binaries:
    """The binaries of one recording. Any thread may use it."""

    def __init__(self, host: Host, search: SearchOptions) -> None:
        self._finder = Finder(host, search)
        self._kernel = KernelFinder(self._finder)
        self._opened: dict[BinaryRef, _LazyBinary] = {}
        self._prefetcher = Prefetcher()

    def open(self, ref: BinaryRef) -> Binary:
        """Reads nothing. Equal refs give the same object."""
        return self._lazy(ref)

    def code_loads(self, ref: BinaryRef) -> CodeLoads:
        """Where and when the code in a jitdump file was in memory. Empty if the file cannot be used."""
        contents = self._lazy(ref).found.contents
        return contents.loads if isinstance(contents, JitDump) else CodeLoads.of([])

    def _lazy(self, ref: BinaryRef) -> _LazyBinary:
        return self._opened.setdefault(ref, _LazyBinary(ref, partial(self._find, ref), self._prefetcher))

    def _find(self, ref: BinaryRef) -> Found:
        match ref.kind:
            case BinaryKind.FILE:
                return find_file(self._finder, ref)
            case BinaryKind.VDSO:
                return find_vdso(self._finder, ref)
            case BinaryKind.KERNEL:
                return self._kernel.find_kernel(ref)
            case BinaryKind.MODULE:
                return self._kernel.find_module(ref)
            case BinaryKind.BPF:
                return find_bpf(ref)
            case BinaryKind.JIT:
                return find_perf_map(self._finder, ref)
            case BinaryKind.JITDUMP:
                return find_jitdump(self._finder, ref)
            case BinaryKind.OTHER:
                return Found(problem=Problem("no file holds this code", (), ""))
            case BinaryKind.UNMAPPED:
                return Found(problem=Problem("the recording has no map for these addresses", (), ""))


class _LazyBinary:
    """A `Binary` that is searched for at the first question."""

    def __init__(self, ref: BinaryRef, find: Callable[[], Found], prefetcher: Prefetcher) -> None:
        self.ref = ref
        self._find = find
        self._prefetcher = prefetcher

    @once
    def found(self) -> Found:
        return self._find()

    @property
    def name(self) -> str:
        return printable(_short_name(self.ref))

    @property
    def problem(self) -> Problem | None:
        return self.found.problem

    def prefetch(self, *, lines: bool) -> None:
        anywhere = np.zeros(1, np.uint64)
        self._prefetcher.add(partial(self.source_frames if lines else self.symbols_at, anywhere))

    def addresses(self, offsets: U64) -> U64:
        return self.found.addresses(offsets)

    def symbols_at(self, addresses: U64) -> I32:
        return self.found.contents.table().symbols_at(addresses)

    def symbols(self, numbers: Sequence[int]) -> list[Symbol]:
        return self.found.contents.table().symbols(numbers)

    def source_frames(self, addresses: U64) -> list[tuple[SourceFrame, ...]]:
        return self.found.contents.source_frames(addresses)

    def source_stamp(self, file: str, address: int) -> SourceStamp:
        return self.found.contents.source_stamp(file, address)

    def code(self, start: int, size: int) -> Code | None:
        return self.found.contents.code(start, size)

    def section(self, name: str) -> Section | None:
        return self.found.contents.section(name)


def _short_name(ref: BinaryRef) -> str:
    match ref.kind:
        case BinaryKind.KERNEL:
            is_file = ref.path.startswith("/") or "vmlinux" in ref.path
            return "[kernel.vmlinux]" if is_file else "[kernel.kallsyms]"
        case BinaryKind.MODULE:
            return f"[{module_name(ref.path)}]"
        case BinaryKind.JIT if ref.path.startswith("[anon:"):
            return ref.path
        case BinaryKind.JIT | BinaryKind.JITDUMP:
            return f"[JIT] tid {ref.pid}"
        case BinaryKind.UNMAPPED:
            return "[unknown]"
        case _:
            return os.path.basename(ref.path) or ref.path
