"""Finding executables, shared libraries and the vdso."""

import ctypes
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from perftui.core.binary import BinaryRef, Problem
from perftui.core.symbols.contents import Found, Trail, quoted
from perftui.core.symbols.elf import Elf
from perftui.core.symbols.elf_contents import ElfContents
from perftui.core.symbols.evidence import require_this_boot
from perftui.core.symbols.files import Memory, Missing, Unusable, read_whole
from perftui.core.symbols.finder import Finder, require_build

_DELETED = " (deleted)"


def find_file(finder: Finder, ref: BinaryRef) -> Found:
    trail = Trail()
    ref, path = finder.without_false_id(ref), ref.path.removesuffix(_DELETED)
    main = finder.image(ref, _places(finder, ref, path), trail)
    if main is None:
        remedy = (
            "--binary-dir DIR, with the recorded build anywhere under DIR; or --debuginfod"
            if ref.build_id
            else f"--symfs DIR, with the file that ran at DIR{quoted(path)}; or perf record --buildid-mmap"
        )
        return Found(problem=trail.problem(trail.refusal or f"{path}: not found", remedy))
    contents = finder.contents(main, path)
    return Found(contents, _stripped(contents), contents.addresses)


def find_vdso(finder: Finder, ref: BinaryRef) -> Found:
    trail = Trail()
    main = trail.attempt("this kernel's vdso", partial(_running_vdso, finder, ref))
    if main is None and ref.build_id:
        main = finder.image(ref, finder.perf_cache(ref.build_id, "vdso"), trail)
    if main and main.layout.word == 8 and 0 < ref.start < 1 << 32:
        trail.note(main.path, "for 64-bit processes")
        main = None
    if main is None:
        remedy = "perf archive, on the recorded machine; then unpack the archive in ~/.debug"
        return Found(problem=trail.problem("no copy of the recorded kernel's vdso was found", remedy))
    contents = finder.contents(main, ref.path)
    return Found(contents, _stripped(contents), contents.addresses)


def _stripped(contents: ElfContents) -> Problem | None:
    if contents.symbol_file or contents.mini_debug_info:
        return None
    reason = "stripped: only its exported functions have names"
    if contents.trail.refusal:
        reason += f"; {contents.trail.refusal}"
    remedy = "install its debug symbols, or use --debuginfod or --binary-dir DIR"
    return contents.trail.problem(
        reason, remedy if contents.main.build_id else "rebuild it without stripping"
    )


def _places(finder: Finder, ref: BinaryRef, path: str) -> Iterator[str]:
    if not path.startswith("/"):
        return
    yield finder.rooted(path)
    if finder.options.symfs and ref.build_id:
        yield finder.rooted("/" + os.path.basename(path))
        yield path
    process = f"/proc/{ref.pid}"
    if finder.options.symfs and not ref.build_id or not os.path.isdir(process):
        return
    # A live process shows its own root, as in a container, and keeps deleted and replaced files.
    yield f"{process}/root{path}"
    with suppress(OSError):
        if os.readlink(f"{process}/exe").removesuffix(_DELETED) == path:
            yield f"{process}/exe"
    with suppress(Unusable):
        line = rb"^0*(\w+)-0*(\w+) .* %s(?: \(deleted\))?$" % re.escape(os.fsencode(path))
        if mapped := re.search(line, read_whole(f"{process}/maps"), re.MULTILINE):
            yield f"{process}/map_files/{mapped[1].decode()}-{mapped[2].decode()}"


def _running_vdso(finder: Finder, ref: BinaryRef, place: str) -> Elf:
    if not ref.build_id:
        require_this_boot(finder.host)
    mapped = re.search(rb"^(\w+)-(\w+) .*\[vdso\]$", read_whole("/proc/self/maps"), re.MULTILINE)
    if not mapped:
        raise Missing
    start, end = int(mapped[1], 16), int(mapped[2], 16)
    elf = Elf(Memory(ctypes.string_at(start, end - start)), place)
    if ref.build_id:
        require_build(ref.build_id, elf.build_id)
    return elf
