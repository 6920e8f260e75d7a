"""Works out which binary each map holds, and gathers what the recording says about it."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from perftui.core.arrays import I32, U64, Array, group
from perftui.core.binary import BinaryKind, BinaryRef
from perftui.core.perfdata import records
from perftui.core.perfdata.changes import KERNEL_PID, Changes, MappedFile
from perftui.core.perfdata.features import BuildId
from perftui.core.perfdata.records import Record

_KERNEL_NAME = "[kernel.kallsyms]"
_VDSO, _VDSO_32 = "[vdso]", "[vdso32]"
_ENTRY_TRAMPOLINE = "__entry_SYSCALL_64_trampoline"
_ANONYMOUS = ("//anon", "/dev/zero", "/anon_hugepage", "[heap]", "[stack", "/SYSV", "[anon:", "[anon_shmem:")
_NAMED_ANONYMOUS = "[anon"
_JITDUMP = re.compile(r"/jit-\d+[^/]*\.dump( \(deleted\))?$")
_MODULE = re.compile(r"^\[(.+)\]$|([^/]+)\.ko(?:\.\w+)?$")


class Catalog(NamedTuple):
    refs: list[BinaryRef]
    binary: I32  # for each map
    bias: U64  # for each map: what turns an address into an offset


def catalog(changes: Changes, maps: Array[np.void], build_ids: Iterable[BuildId]) -> Catalog:
    """`maps` are the MMAP, MMAP2 and KSYMBOL rows of the changes. Those of the kernel have KERNEL_PID."""
    # Kernel code is told apart by its place; anonymous memory, further down, by its process.
    place = np.where(
        maps["pid"] == KERNEL_PID, maps["start"] | 1, (maps["start"] >> 32 == 0).astype(np.uint64) << 1
    )
    file_of_map, firsts = group(maps["text"], maps["kind"] << 16 | maps["misc"], place)
    files = [changes.mapped_file(*row) for row in maps[firsts][["kind", "misc", "text"]].tolist()]
    is_jit = np.array([_is_anonymous(file) and file.is_executable for file in files], np.bool)
    ref_of_map, firsts = group(file_of_map, maps["pid"] * is_jit[file_of_map])
    files = [files[file] for file in file_of_map[firsts].tolist()]
    rows = maps[firsts][["kind", "pid", "start", "size", "offset", "moment"]].tolist()
    found = [_ref(file, *row) for file, row in zip(files, rows, strict=True)]
    has_offset = np.array(list(map(_maps_file, files, found, strict=True)), np.bool)[ref_of_map]
    is_vdso = np.array([ref.kind is BinaryKind.VDSO for ref in found], np.bool)[ref_of_map]
    bias = maps["offset"] * has_offset - maps["start"] * (has_offset | is_vdso)
    refs, numbers = _merge(found)
    if not maps["start"].max(initial=0) >> 32:  # the kernel is 32-bit too, so it has only one vdso
        refs = [replace(ref, path=_VDSO) if ref.path == _VDSO_32 else ref for ref in refs]
    refs = _with_lives(_with_build_ids(refs, build_ids), changes.rows)
    return Catalog(refs, np.array(numbers, np.int32)[ref_of_map], bias)


def _is_anonymous(file: MappedFile) -> bool:
    return file.is_huge or not file.path or file.path.startswith(_ANONYMOUS)


def _maps_file(file: MappedFile, ref: BinaryRef) -> bool:
    """The entry trampoline is a second view of kernel code, and has that code's address for an offset."""
    return ref.kind in (BinaryKind.FILE, BinaryKind.JITDUMP) or file.path == _ENTRY_TRAMPOLINE


def _ref(
    file: MappedFile, record: int, pid: int, start: int, size: int, offset: int, moment: int
) -> BinaryRef:
    if record == Record.KSYMBOL:
        return BinaryRef(BinaryKind.BPF, file.path, start=start, size=size)
    if pid == KERNEL_PID:
        return _kernel_ref(file, start, size, offset)
    if _is_anonymous(file):
        return BinaryRef(BinaryKind.JIT if file.is_executable else BinaryKind.OTHER, file.path, pid=pid)
    if file.path.startswith("[vdso"):
        # A 32-bit process has a vdso of its own, and only its place shows that.
        path = _VDSO_32 if file.path == _VDSO and start >> 32 == 0 else file.path
        return BinaryRef(BinaryKind.VDSO, path, file.build_id, pid=pid)
    if file.path.startswith("["):
        return BinaryRef(BinaryKind.OTHER, file.path, pid=pid)
    kind = BinaryKind.JITDUMP if _JITDUMP.search(file.path) else BinaryKind.FILE
    return BinaryRef(
        kind, file.path, file.build_id, file.device, file.inode, file.inode_generation, pid, moment
    )


def _kernel_ref(file: MappedFile, start: int, size: int, offset: int) -> BinaryRef:
    if file.path == _ENTRY_TRAMPOLINE:
        return BinaryRef(BinaryKind.KERNEL, _KERNEL_NAME)
    if file.path.startswith(_KERNEL_NAME):
        anchor = file.path.removeprefix(_KERNEL_NAME)
        return BinaryRef(BinaryKind.KERNEL, _KERNEL_NAME, file.build_id, start=offset, anchor=anchor)
    for anchor in "_text", "_stext":
        if file.path.endswith(anchor):
            return BinaryRef(
                BinaryKind.KERNEL, file.path.removesuffix(anchor), file.build_id, start=offset, anchor=anchor
            )
    return BinaryRef(BinaryKind.MODULE, file.path, file.build_id, start=start, size=size)


def _merge(found: list[BinaryRef]) -> tuple[list[BinaryRef], list[int]]:
    """The distinct binaries, and the number of each one that was found."""
    # Maps that perf copied from /proc have no generation, but are of the same file as the kernel's.
    generations = {
        (ref.path, ref.inode): ref.inode_generation for ref in reversed(found) if ref.inode_generation
    }
    numbers: dict[object, int] = {}
    refs: list[BinaryRef] = []
    result = []
    for ref in found:
        generation = ref.inode_generation or generations.get((ref.path, ref.inode), 0)
        number = numbers.setdefault(_identity(ref, generation), len(numbers))
        if number == len(refs):
            refs.append(replace(ref, inode_generation=generation))
        result.append(number)
    return refs, result


def _identity(ref: BinaryRef, generation: int) -> object:
    match ref.kind:
        case BinaryKind.KERNEL:
            return ref.kind
        case BinaryKind.JIT:
            return ref.kind, ref.pid, ref.path.startswith(_NAMED_ANONYMOUS) and ref.path
        case _:
            return ref.kind, ref.path, ref.build_id, ref.inode, generation, ref.start


def _with_build_ids(refs: list[BinaryRef], table: Iterable[BuildId]) -> list[BinaryRef]:
    """The table goes by path, and perf fills it in when the recording ends."""
    ids: defaultdict[str, set[bytes]] = defaultdict(set)
    kernel = None
    for entry in table:
        if entry.cpumode in (records.CPUMODE_GUEST_KERNEL, records.CPUMODE_GUEST_USER) or not any(entry.id):
            continue
        ids[entry.path].add(entry.id)
        if entry.cpumode == records.CPUMODE_KERNEL:
            if entry.path == _KERNEL_NAME or os.path.basename(entry.path).startswith("vmlinu"):
                kernel = entry
            else:
                ids[_module_name(entry.path)].add(entry.id)
    # Of the files that had one path on one device, the table can only describe the last.
    last = {(ref.path, ref.device): ref for ref in refs}
    result = []
    for ref in refs:
        known = ids[ref.path] or (ids[_module_name(ref.path)] if ref.kind is BinaryKind.MODULE else set())
        was_replaced = ref.kind is BinaryKind.FILE and last[ref.path, ref.device] is not ref
        if ref.kind is BinaryKind.KERNEL and kernel:
            ref = replace(ref, path=kernel.path, build_id=ref.build_id or kernel.id)
        elif len(known) == 1 and not ref.build_id and not was_replaced:
            ref = replace(ref, build_id=min(known), has_late_id=True)
        result.append(ref)
    return result


def _with_lives(refs: list[BinaryRef], rows: Array[np.void]) -> list[BinaryRef]:
    """A perf-PID.map file may be from another process with that number, and its dates can show it."""
    kind, is_main = rows["kind"], rows["pid"] == rows["tid"]
    is_fork = (
        (kind == Record.FORK) & (rows["misc"] & records.MISC_ALREADY_RUNNING == 0) & (rows["moment"] > 0)
    )
    is_exec = (kind == Record.COMM) & (rows["misc"] & records.MISC_EXEC != 0)
    began = set(rows["pid"][is_main & (is_fork | is_exec)].tolist())
    exited = set(rows["pid"][is_main & (kind == Record.EXIT)].tolist())
    return [
        replace(ref, began=ref.pid in began, exited=ref.pid in exited) if ref.kind is BinaryKind.JIT else ref
        for ref in refs
    ]


def _module_name(path: str) -> str:
    match = _MODULE.search(path)
    return f"[{(match[1] or match[2]).replace('-', '_')}]" if match else path
