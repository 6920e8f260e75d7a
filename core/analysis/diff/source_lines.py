"""One function on two sides, line by line, with the lines that correspond put together."""

import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from perftui.core.analysis.annotation import Annotation, Annotator, routine_of
from perftui.core.analysis.annotation_source import Place, SourceMap, map_source
from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.figures import Figures
from perftui.core.arrays import F64
from perftui.core.disasm import Syntax
from perftui.core.source import Match, SourceFinder

_LONGEST_GAP = 100  # lines without code that are still shown


class Step(NamedTuple):
    """An instruction."""

    annotation: Annotation
    number: int
    weights: F64  # by (quantity, run)


@dataclass(slots=True)
class Line:
    place: Place | None  # None gathers the instructions that have no line
    text: str | None  # None if the source is missing or has changed since the build
    is_unchecked: bool = False  # the text is from a copy that nothing vouches for
    steps: list[Step] = field(default_factory=list)


class AlignedSource(NamedTuple):
    lines: Sequence[tuple[Line | None, Line | None]]  # the baseline's, and the compared side's
    figures: Figures  # by line
    is_by_text: bool  # else by distance from the function's first line


def align_source(
    comparison: Comparison, pair: int, side: int, syntax: Syntax, finder: SourceFinder
) -> AlignedSource:
    """Inlined code counts on the line that calls it. Raises NoCode if a side's code cannot be had."""
    before, after = (_side_lines(comparison, pair, each, syntax, finder) for each in (0, side))
    is_by_text = all(lines[0].text is not None for lines in (before, after) if lines)
    matcher = SequenceMatcher(None, _keys(before, is_by_text), _keys(after, is_by_text), autojunk=False)
    aligned: list[tuple[Line | None, Line | None]] = []
    for tag, start, end, other_start, other_end in matcher.get_opcodes():
        old, new = before[start:end], after[other_start:other_end]
        if is_by_text or tag == "equal":
            aligned += zip_longest(old, new)
        else:
            aligned += [*((line, None) for line in old), *((None, line) for line in new)]
    weights = np.zeros((3, len(comparison.runs), len(aligned)))
    for number, lines in enumerate(aligned):
        for step in [*line.steps for line in lines if line]:
            weights[:, :, number] += step.weights
    return AlignedSource(aligned, Figures(comparison.ground, weights), is_by_text)


def _keys(lines: Sequence[Line], is_by_text: bool) -> list[Hashable]:
    firsts: dict[str, int] = {}

    def key(line: Line) -> Hashable:
        if line.place is None:
            return None
        if is_by_text and line.text is not None:
            return line.text.strip()
        distance = line.place.line - firsts.setdefault(line.place.file, line.place.line)
        return distance if len(firsts) == 1 else (os.path.basename(line.place.file), distance)

    return [key(line) for line in lines]


def _side_lines(
    comparison: Comparison, pair: int, side: int, syntax: Syntax, finder: SourceFinder
) -> list[Line]:
    """By file, starting with that of the function's entry, then by line."""
    lines: dict[Place | None, Line] = {}
    for annotation, weights in _annotations(comparison, pair, side, syntax):
        source = map_source(annotation, finder)
        for number, place in enumerate(source.own):
            line = lines.setdefault(place, _line_at(source, place))
            line.steps.append(Step(annotation, number, weights[number]))
        for line in _lines_between(source):
            lines.setdefault(line.place, line)
    files = list(dict.fromkeys(place.file for place in lines if place))
    places = sorted(filter(None, lines), key=lambda place: (files.index(place.file), place.line))
    return [lines[place] for place in (*places, None) if place in lines]


def _lines_between(source: SourceMap) -> Iterator[Line]:
    places = sorted(set(filter(None, source.own)))
    for (file, start), (next_file, end) in pairwise(places):
        for number in range(start + 1, end) if file == next_file and end - start <= _LONGEST_GAP else ():
            if (line := _line_at(source, Place(file, number))).text is not None:
                yield line


def _line_at(source: SourceMap, place: Place | None) -> Line:
    if place is None:
        return Line(None, None)
    return Line(place, source.text(place), source.files[place.file].match is Match.UNCHECKED)


def _annotations(
    comparison: Comparison, pair: int, side: int, syntax: Syntax
) -> list[tuple[Annotation, F64]]:
    """The function and each of its clones, with weights by (instruction, quantity, run)."""
    found: dict[tuple[str, int], tuple[Annotation, F64]] = {}
    for run in range(len(comparison.runs))[comparison.ground.sides[side]]:
        tally = comparison.tallies[run]
        profile, annotator = tally.profile, Annotator(tally.profile, tally.query)
        for function in np.unique(profile.frames.function[tally.pairs == pair]).tolist():
            routine = routine_of(profile, function)
            key = routine.symbol.linkage_name, routine.symbol.start
            if key not in found:
                annotation = annotator.annotate(routine, syntax)
                found[key] = annotation, np.zeros((len(annotation.instructions), 3, len(comparison.runs)))
            annotation, weights = found[key]
            entries = np.flatnonzero(profile.frames.function[tally.frame] == function)
            steps = annotation.addresses.searchsorted(
                profile.frames.lookup_address[tally.frame[entries]], "right"
            )
            np.add.at(weights[:, :, run], steps - 1, tally.weights[:, entries].T)
    return [found[key] for key in sorted(found)]
