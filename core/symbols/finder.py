"""Where ELF files are looked for, and the checks that each must pass."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
lazy import zlib

from perftui.core.binary import BinaryRef, Host
from perftui.core.symbols.compressed import unpacked
from perftui.core.symbols.contents import Trail
from perftui.core.symbols.elf import Elf, as_recorded, same_build
from perftui.core.symbols.elf_contents import ElfContents
from perftui.core.symbols.evidence import require_own_log, require_same_file, was_replaced_while_recording
from perftui.core.symbols.files import File, Log, Unusable
from perftui.core.symbols.once import once
from perftui.core.symbols.search import SearchOptions
lazy from perftui.core.symbols.debuginfod import Servers

DEBUG_ROOT = "/usr/lib/debug"


class Finder:
    """The search that all the binaries of one recording share."""

    def __init__(self, host: Host, options: SearchOptions) -> None:
        self.host = host
        self.options = options
        self._shared: dict[object, ElfContents] = {}
        self._lock = threading.Lock()

    def rooted(self, path: str) -> str:
        """Where a path of the recorded machine is on this one."""
        return self.options.symfs.rstrip("/") + path

    def _is_vouched_for(self, path: str) -> bool:
        """Files under --symfs are copies, so their inodes and dates say nothing."""
        return bool(self.options.symfs) and path.startswith(self.rooted("/"))

    def perf_cache(self, build_id: bytes, *names: str) -> list[str]:
        """Paths in the build-id cache that `perf record` and `perf archive` fill."""
        home = os.environ.get("PERF_BUILDID_DIR") or os.path.expanduser("~/.debug")
        roots = [self.rooted("/.debug"), home] if self.options.symfs else [home]
        entries = [f"{root}/{_by_id(build_id[:20])}" for root in roots if build_id]
        # Old versions of perf made the entry the file itself.
        return [e if os.path.isfile(e) else f"{e}/{name}" for e in entries for name in names]

    def open(self, ref: BinaryRef, path: str) -> Elf:
        """The file at a path, if it is what `ref` describes. Raises Unusable."""
        if ref.build_id:
            return open_build(ref.build_id, path)
        file = File(path)
        elf = _as_elf(file)
        if not self._is_vouched_for(path):
            copies = filter(os.path.exists, self.perf_cache(elf.build_id, "elf"))
            is_linked = any(os.path.samestat(os.stat(copy), file.status) for copy in copies)
            require_same_file(file, ref, self.host, is_in_perfs_cache=is_linked)
        return elf

    def without_false_id(self, ref: BinaryRef) -> BinaryRef:
        """Drops a build-id that perf took from a file which had replaced the one that ran."""
        with suppress(Unusable):
            is_suspect = ref.has_late_id and was_replaced_while_recording(File(ref.path), ref, self.host)
            if is_suspect and same_build(ref.build_id, open_elf(ref.path).build_id):
                return replace(ref, build_id=b"")
        return ref

    def open_log(self, ref: BinaryRef, path: str) -> Log:
        """A JIT's map or dump, if the recorded process wrote it. Raises Unusable."""
        file = Log(path)
        if not (self.options.force or self._is_vouched_for(path)):
            require_own_log(file, ref, self.host)
        return file

    def image(self, ref: BinaryRef, places: Iterable[str], trail: Trail) -> Elf | None:
        """The first match that holds code, or else a debug file."""
        debug_file = None
        for elf in self._images(ref, places, trail):
            if elf.has_code:
                return elf
            debug_file = debug_file or elf
        return debug_file or next(self._debug_files_by_id(ref.build_id, trail), None)

    def contents(self, main: Elf, path: str) -> ElfContents:
        """One object for each file, however many refs lead to it. `path` is the recorded one."""
        key = main.source.identity if isinstance(main.source, File) else (main.path, main.build_id)
        with self._lock:
            return self._shared.setdefault(key, ElfContents(main, partial(self._debug_files, main, path)))

    def _images(self, ref: BinaryRef, places: Iterable[str], trail: Trail) -> Iterator[Elf]:
        yield from _opened(places, partial(self.open, ref), trail)
        if ref.build_id:
            check = partial(open_build, ref.build_id)
            yield from _opened(self.perf_cache(ref.build_id, "elf"), check, trail)
            yield from _opened(self._in_binary_dirs(ref.build_id, trail), check, trail)
            yield from self._downloaded(ref.build_id, "executable", trail)

    def _debug_files(self, main: Elf, path: str, trail: Trail) -> Iterator[Elf]:
        folder, name = os.path.split(path)
        link, crc = main.debug_link() or ("", 0)
        places = []
        if link:
            places += [f"{os.path.dirname(main.path)}/{link}", link]
            places += map(
                self.rooted, (f"{f}/{link}" for f in (folder, f"{folder}/.debug", DEBUG_ROOT + folder))
            )
        if path.startswith("/"):
            usual = f"{DEBUG_ROOT}{path}.debug", DEBUG_ROOT + path, f"{folder}/.debug/{name}"
            places += map(self.rooted, usual)
        if main.build_id:
            places += self.perf_cache(main.build_id, "elf")
            yield from _opened(places, partial(open_build, main.build_id), trail)
            yield from self._debug_files_by_id(main.build_id, trail)
        elif link:
            yield from _opened(places, partial(_open_with_crc, crc), trail)

    def _debug_files_by_id(self, build_id: bytes, trail: Trail) -> Iterator[Elf]:
        if not build_id:
            return
        check = partial(open_build, build_id)
        system = f"{DEBUG_ROOT}/{_by_id(build_id)}.debug"
        yield from _opened([self.rooted(system), system, *self.perf_cache(build_id, "debug")], check, trail)
        yield from _opened(self._in_binary_dirs(build_id, trail), check, trail)
        yield from self._downloaded(build_id, "debuginfo", trail)

    def _downloaded(self, build_id: bytes, part: str, trail: Trail) -> Iterator[Elf]:
        if self.options.debuginfod_urls and (elf := self._servers.fetch(build_id, part, trail)):
            yield elf

    @once
    def _servers(self) -> Servers:
        return Servers(self.options.debuginfod_urls, open_build)

    def _in_binary_dirs(self, build_id: bytes, trail: Trail) -> list[str]:
        paths = self._binary_dir_index.get(as_recorded(build_id), [])
        for folder in () if paths else self.options.binary_dirs:
            trail.note(folder, "no file with this build-id" if os.path.isdir(folder) else "not a folder")
        return paths

    @once
    def _binary_dir_index(self) -> dict[bytes, list[str]]:
        index: dict[bytes, list[str]] = {}
        for top in self.options.binary_dirs:
            for path in sorted(f"{folder}/{name}" for folder, _, names in os.walk(top) for name in names):
                with suppress(Unusable):
                    index.setdefault(as_recorded(open_elf(path).build_id), []).append(path)
        return index


def open_elf(path: str) -> Elf:
    """Raises Unusable."""
    return _as_elf(File(path))


def open_build(build_id: bytes, path: str) -> Elf:
    """Raises Unusable unless the file has this build-id."""
    elf = open_elf(path)
    require_build(build_id, elf.build_id)
    return elf


def require_build(recorded: bytes, found: bytes) -> None:
    if not same_build(recorded, found):
        raise Unusable(f"another build (build-id {found.hex() or 'none'}, recorded {recorded.hex()})")


def _as_elf(file: File) -> Elf:
    is_module = ".ko" in os.path.realpath(file.path) if file.read(0, 4) != b"\x7fELF" else False
    return Elf(unpacked(file) if is_module else file, file.path, file.status.st_mtime)


def _open_with_crc(crc: int, path: str) -> Elf:
    elf, found, step = open_elf(path), 0, 1 << 20
    for offset in range(0, elf.source.size, step):
        found = zlib.crc32(elf.source.read(offset, step), found)
    if found != crc:
        raise Unusable("another build (the checksum in the debug link differs)")
    return elf


def _opened(places: Iterable[str], check: Callable[[str], Elf], trail: Trail) -> Iterator[Elf]:
    tried = set()
    for place in places:
        if place not in tried and (elf := trail.attempt(place, check)):
            yield elf
        tried.add(place)


def _by_id(build_id: bytes) -> str:
    return f".build-id/{build_id[:1].hex()}/{build_id[1:].hex()}"
