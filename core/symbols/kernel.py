"""Finding names for the kernel, its modules and BPF programs."""

import os
import re
import sys
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from perftui.core.binary import BinaryRef
from perftui.core.symbols.contents import Contents, Found, Trail
from perftui.core.symbols.elf import Elf, build_id_in
from perftui.core.symbols.elf_contents import ElfContents
from perftui.core.symbols.elf_layout import layout_of
from perftui.core.symbols.elf_symbols import MODULE_BASE
from perftui.core.symbols.evidence import require_this_boot
from perftui.core.symbols.files import Missing, Unusable, read_whole
from perftui.core.symbols.finder import DEBUG_ROOT, Finder, open_build, open_elf, require_build
from perftui.core.symbols.kallsyms import Kallsyms
from perftui.core.symbols.once import once
from perftui.core.symbols.table import GLOBAL, AliasedTable, Entries

LIVE_SYMBOLS = "/proc/kallsyms"
LIVE_NOTES = "/sys/kernel/notes"
LIVE_MODULES = "/proc/modules"
LIVE_MODULE_NOTES = "/sys/module/{}/notes/.note.gnu.build-id"
_VMLINUX_PLACES = (
    "/boot/vmlinux",
    "/boot/vmlinux-{}",
    DEBUG_ROOT + "/boot/vmlinux-{}",
    "/lib/modules/{}/build/vmlinux",
    DEBUG_ROOT + "/lib/modules/{}/vmlinux",
    DEBUG_ROOT + "/boot/vmlinux-{}.debug",
)


def module_name(path: str) -> str:
    """As the kernel spells it: `snd_hda` for `/lib/modules/.../snd-hda.ko.xz` and for `[snd_hda]`."""
    return re.sub(r"\.ko(\.\w+)?$", "", os.path.basename(path)).strip("[]").replace("-", "_")


def find_bpf(ref: BinaryRef) -> Found:
    start, size = np.array([ref.start], np.uint64), np.array([ref.size], np.uint64)
    name = os.fsencode(ref.path)
    entries = Entries(start, size, start, np.array([GLOBAL], np.uint8), lambda rows: [name] * len(rows))
    return Found(Contents(AliasedTable([entries])))


class KernelFinder:
    def __init__(self, finder: Finder) -> None:
        self._finder = finder
        self._options = finder.options

    def find_kernel(self, ref: BinaryRef) -> Found:
        trail = Trail()
        if found := self._given_kernel(ref, trail) or self._searched_kernel(ref, trail):
            return found
        if "hidden" in trail.refusal:
            return Found(problem=trail.problem(trail.refusal, "sudo sysctl kernel.kptr_restrict=0"))
        remedy = "--vmlinux FILE, or --kallsyms FILE with a copy of the recorded machine's /proc/kallsyms"
        return Found(problem=trail.problem(trail.refusal or "no symbols for the recorded kernel", remedy))

    def find_module(self, ref: BinaryRef) -> Found:
        trail = Trail()
        places = [self._finder.rooted(ref.path)] if ref.path.startswith("/") else []
        if main := self._finder.image(ref, places, trail):
            plain_path = re.sub(r"(?<=\.ko)\.\w+$", "", ref.path)
            contents = self._finder.contents(main, plain_path)
            if main.is_relocatable and len(contents.table()):
                return _shifted(contents, MODULE_BASE - ref.start)
            trail.note(main.path, "no symbols that can be placed")
        if self._options.kallsyms:
            found = trail.attempt(self._options.kallsyms, partial(self._given_module, ref))
        else:
            found = trail.attempt(LIVE_SYMBOLS, partial(self._live_module, ref))
        remedy = "--binary-dir DIR with its .ko file, or --kallsyms FILE saved during the recorded boot"
        return found or Found(problem=trail.problem(trail.refusal or "the module was not found", remedy))

    def _given_kernel(self, ref: BinaryRef, trail: Trail) -> Found | None:
        options = self._options
        if options.kallsyms and (found := trail.attempt(options.kallsyms, partial(self._given_listing, ref))):
            return found
        return trail.attempt(options.vmlinux, partial(self._given_vmlinux, ref)) if options.vmlinux else None

    def _searched_kernel(self, ref: BinaryRef, trail: Trail) -> Found | None:
        finder = self._finder
        if not ref.build_id and self._is_running(ref):
            ref = replace(ref, build_id=_live_build_id(LIVE_NOTES))
        if ref.build_id:
            recorded = [ref.path] if ref.path.startswith("/") else []
            paths = [*recorded, *(place.format(finder.host.release) for place in _VMLINUX_PLACES)]
            images = Trail()  # another kernel's vmlinux is no reason to give for the failure
            main = finder.image(ref, ["vmlinux", *map(finder.rooted, paths)], images)
            trail.extend(images)
            if main and (found := trail.attempt(main.path, lambda _: self._from_vmlinux(ref, main))):
                return found
        for copy in finder.perf_cache(ref.build_id, "kallsyms"):
            if found := trail.attempt(copy, partial(self._saved_listing, ref)):
                return found
        return trail.attempt(LIVE_SYMBOLS, partial(self._live_listing, ref))

    def _is_running(self, ref: BinaryRef) -> bool:
        """A quick test, since the anchor is listed early. With the build-id, faster sources can be used."""
        with suppress(Unusable):
            require_this_boot(self._finder.host)
            return Kallsyms(read_whole(LIVE_SYMBOLS, 1 << 16)).address_of(ref.anchor) == ref.start
        return False

    def _given_vmlinux(self, ref: BinaryRef, path: str) -> Found:
        return self._from_vmlinux(ref, open_build(ref.build_id, path) if ref.build_id else open_elf(path))

    def _from_vmlinux(self, ref: BinaryRef, main: Elf) -> Found:
        contents = self._finder.contents(main, main.path)
        if not contents.symbol_file:
            raise Unusable("stripped")
        _require_anchor(ref)
        return _shifted(contents, -_relocation(ref, contents.symbol_lists[0].address_of(ref.anchor)))

    def _given_listing(self, ref: BinaryRef, path: str) -> Found:
        return _from_listing(ref, _listing(self._given))

    def _saved_listing(self, ref: BinaryRef, path: str) -> Found:
        listing = Kallsyms(read_whole(path))
        _require_anchor(ref)
        return _from_listing(ref, listing)

    def _live_listing(self, ref: BinaryRef, path: str) -> Found:
        running = _live_build_id(LIVE_NOTES)
        is_same_build = bool(ref.build_id and running)
        if is_same_build:
            require_build(ref.build_id, running)
        if not (is_same_build and ref.start):
            require_this_boot(self._finder.host)
        listing = _listing(self._live)
        if not is_same_build and ref.start and listing.address_of(ref.anchor) != ref.start:
            raise Unusable("the kernel is at another address than in the recording")
        return _from_listing(ref, listing)

    def _given_module(self, ref: BinaryRef, path: str) -> Found:
        listing, name = _listing(self._given), module_name(ref.path)
        start = listing.module_start(name)
        if start is None:
            raise Unusable("does not list this module")
        if not 0 <= start - ref.start < 4096:
            raise Unusable("the module is at another address than in the recording")
        return Found(Contents(listing.module_table(name, 0)))

    def _live_module(self, ref: BinaryRef, path: str) -> Found:
        name = module_name(ref.path)
        pattern = rb"^%s .* 0x([0-9a-f]+)" % re.escape(os.fsencode(name))
        loaded = re.search(pattern, read_whole(LIVE_MODULES), re.MULTILINE)
        if not loaded:
            raise Missing
        listing, shift = _listing(self._live), ref.start - int(loaded[1], 16)
        if ref.build_id and (running := _live_build_id(LIVE_MODULE_NOTES.format(name))):
            require_build(ref.build_id, running)
        else:
            require_this_boot(self._finder.host)
            if shift:
                raise Unusable("the module was reloaded since the recording")
        return Found(Contents(listing.module_table(name, shift)))

    @once
    def _live(self) -> Kallsyms | Unusable:
        return _read_listing(LIVE_SYMBOLS)

    @once
    def _given(self) -> Kallsyms | Unusable:
        return _read_listing(self._options.kallsyms)


def _read_listing(path: str) -> Kallsyms | Unusable:
    """Keeps a failure too, since every module would meet it again."""
    try:
        return Kallsyms(read_whole(path))
    except Unusable as error:
        return error


def _listing(outcome: Kallsyms | Unusable) -> Kallsyms:
    if isinstance(outcome, Unusable):
        raise outcome
    return outcome


def _from_listing(ref: BinaryRef, listing: Kallsyms) -> Found:
    shift = _relocation(ref, listing.address_of(ref.anchor)) if ref.start else 0
    return Found(Contents(listing.kernel_table(shift)))


def _require_anchor(ref: BinaryRef) -> None:
    if not ref.start:
        raise Unusable("the kernel's address was hidden from the recorder")


def _relocation(ref: BinaryRef, anchor_address: int | None) -> int:
    """How far the recorded kernel lay from the one in a table."""
    if anchor_address is None:
        raise Unusable(f"lacks the symbol {ref.anchor}, which tells where the kernel was")
    return ref.start - anchor_address


def _shifted(contents: ElfContents, shift: int) -> Found:
    return Found(contents, None, lambda offsets: offsets + np.uint64(shift % 2**64))


def _live_build_id(path: str) -> bytes:
    with suppress(Unusable):
        return build_id_in(read_whole(path), layout_of(8, sys.byteorder))
    return b""
