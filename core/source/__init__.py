"""Finds source files, and checks that they are the ones that a binary was built from."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from pathlib import Path, PurePath
lazy import hashlib

from perftui.core.binary import Binary, BinaryRef, SourceStamp

LARGEST_SOURCE = 64 << 20  # bytes


@dataclass(frozen=True, slots=True)
class SourceOptions:
    folders: tuple[str, ...] = ()  # each is tried with every tail of the path, longest first
    prefix: str = ""  # goes before the path, once `prefix_strip` leading folders are gone
    prefix_strip: int = 0


class Match(Enum):
    """How a file compares with the one that was compiled. Better ones come first."""

    SAME = auto()
    UNCHECKED = auto()  # a copy that the user pointed at, with a later date and no checksum to go by
    OTHER_CHECKSUM = auto()
    NEWER = auto()
    MISSING = auto()


@dataclass(frozen=True, slots=True)
class SourceFile:
    path: str  # where it was found; if MISSING, where it was at build time
    match: Match
    lines: Sequence[str] = ()  # only if it is the SAME or UNCHECKED


class SourceFinder:
    """Reads each file of a binary once: functions share most of their headers."""

    def __init__(self, options: SourceOptions) -> None:
        self._options = options
        self._files: dict[tuple[BinaryRef, str], SourceFile] = {}

    def find(self, binary: Binary, path: str, address: int) -> SourceFile:
        """The file that the binary names at the address."""
        if (binary.ref, path) not in self._files:
            stamp = partial(binary.source_stamp, path, address)
            self._files[binary.ref, path] = read_source(path, stamp, self._options)
        return self._files[binary.ref, path]


def read_source(path: str, stamp: Callable[[], SourceStamp], options: SourceOptions) -> SourceFile:
    """The best match for the file that had this path at build time. The stamp is asked for only if there is one."""
    best = SourceFile(path, Match.MISSING)
    for candidate, if_newer in _candidates(PurePath(path), options):
        found = _read(candidate, stamp, if_newer)
        if found.match is Match.SAME:
            return found
        best = min(best, found, key=lambda file: file.match.value)
    return best


def _candidates(path: PurePath, options: SourceOptions) -> Iterator[tuple[Path, Match]]:
    """Each place to look, and what a later date means there."""
    folders = PurePath(os.path.normpath(path)).parts[path.is_absolute() : -1]
    if options.prefix:
        yield Path(options.prefix, *folders[options.prefix_strip :], path.name), Match.UNCHECKED
    # A file that is still where it was built beats a copy, which in a diff may be meant for the other side.
    yield Path(path), Match.NEWER
    for first in range(len(folders)):
        yield from ((Path(root, *folders[first:], path.name), Match.UNCHECKED) for root in options.folders)
    half = len(folders) // 2
    if half and not path.is_absolute() and folders[:half] == folders[half:]:
        # DWARF 5 names the build folder twice, and readers join the two if it is relative.
        yield Path(*folders[half:], path.name), Match.NEWER
    # The name alone comes last, or a project's string.h would stand in for the system's.
    yield from ((Path(root, path.name), Match.UNCHECKED) for root in options.folders)


def _read(path: Path, stamp: Callable[[], SourceStamp], if_newer: Match) -> SourceFile:
    try:
        if not path.is_file() or (status := path.stat()).st_size > LARGEST_SOURCE:
            return SourceFile(str(path), Match.MISSING)
        with path.open("rb") as file:
            content = file.read(status.st_size)
    except OSError:
        return SourceFile(str(path), Match.MISSING)
    md5, built_by = stamp()
    if md5:
        # The GNU assembler stores the sum as a little-endian number, and LLVM as bytes.
        is_same = hashlib.md5(content, usedforsecurity=False).digest() in (md5, md5[::-1])
        match = Match.SAME if is_same else Match.OTHER_CHECKSUM
    else:
        match = if_newer if 0 < built_by < status.st_mtime else Match.SAME
    if match not in (Match.SAME, Match.UNCHECKED):
        return SourceFile(str(path), match)
    # Only bytes split where a compiler does: text also splits at form feeds.
    return SourceFile(
        str(path), match, [line.decode("utf-8-sig", "replace") for line in content.splitlines()]
    )
