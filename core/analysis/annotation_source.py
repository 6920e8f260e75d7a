"""Which source line each instruction of an annotation came from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from perftui.core.analysis.annotation import Annotation
from perftui.core.binary import SourceFrame
from perftui.core.source import SourceFile, SourceFinder


class Place(NamedTuple):
    file: str  # the path at build time
    line: int


@dataclass(frozen=True, slots=True, eq=False)
class SourceMap:
    """The sequences have an item for each instruction, None where the binary names no line."""

    own: Sequence[Place | None]  # in the function itself: for inlined code, the line that calls it
    inlined: Sequence[Place | None]  # in the innermost inlined function, if there is one
    files: Mapping[str, SourceFile]  # by the path at build time

    @property
    def own_files(self) -> list[str]:
        """The files that hold the function's text, starting with that of its entry."""
        return list(dict.fromkeys(place.file for place in self.own if place))

    def innermost(self, instruction: int) -> Place | None:
        return self.inlined[instruction] or self.own[instruction]

    def text(self, place: Place) -> str | None:
        """None if the file is missing, has changed or has no such line."""
        lines = self.files[place.file].lines
        return lines[place.line - 1] if place.line <= len(lines) else None


def map_source(annotation: Annotation, finder: SourceFinder) -> SourceMap:
    """Slow on first use of a binary, whose line tables it reads."""
    frames = annotation.binary.source_frames(annotation.addresses)
    own = [_place(stack[-1]) if stack else None for stack in frames]
    inlined = [_place(stack[0]) if len(stack) > 1 else None for stack in frames]
    addresses = annotation.addresses.tolist() * 2
    seen_at = {place.file: address for place, address in zip(own + inlined, addresses, strict=True) if place}
    files = {file: finder.find(annotation.binary, file, at) for file, at in seen_at.items()}
    return SourceMap(own, inlined, files)


def _place(frame: SourceFrame) -> Place | None:
    return Place(frame.file, frame.line) if frame.file and frame.line else None
