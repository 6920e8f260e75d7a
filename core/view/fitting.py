"""Shares a screen's width between columns, and shortens names that do not fit."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from rich.cells import cell_len, set_cell_size

from perftui.core.analysis.names import INLINED_SUFFIX
from perftui.core.binary import REUSED_SUFFIX
from perftui.core.view.cells import Column, ColumnKind

ELLIPSIS = "…"
_NARROWEST_NAME = 18
_NARROWEST_LABEL = 6
_NAMES_SHARE = 0.6  # of the width that figures leave
_BRACKETS = re.compile(r"operator ?[<>=()-]+|->|\(\*\w+\)|[<>()]")  # the first three only look like brackets
_SHORT_MARKS = frozendict({INLINED_SUFFIX: " (inl)", REUSED_SUFFIX: " (?)"})
_PARTS = re.compile(rf"^(\[.\] )?(.*?)({'|'.join(map(re.escape, _SHORT_MARKS))})?$")
_INNER_PATH = re.compile(r"(?<=[<(, &])(?:[a-z_]\w*(?:::|\.))+(?=[\w$]+[<>,)\[ *&])")
_FOLDERS = re.compile(r"(?<=[ :])/\S*/")  # of the source file in a JavaScript or Python name
_RANGE_IN_ONE_FILE = re.compile(r"^\[(.+:)(\d+) -> \1")  # of a basic block
_TRAIT = re.compile(r"^<(.+?) as .*?>(?=::)")
_JAVA_RETURN_TYPE = re.compile(r"^[\w.$\[\]]+ (?=[\w.$<>…]+\(…?\)$)")
_SCOPE = re.compile(r"(?:::|/|\.(?!\w+:\d|py$))(?=[^\W\d]|[(~{])")  # not the dot of a file's name


def fit_columns(columns: Sequence[Column], width: int) -> list[int]:
    """The width of each column, 0 for one that has to go. One space follows each column that stays."""
    widths = [0] * len(columns)
    places = {kind: [i for i, column in enumerate(columns) if column.kind is kind] for kind in ColumnKind}
    names, labels = places[ColumnKind.NAME], places[ColumnKind.LABEL]
    if not names:
        names, labels = labels[-1:], labels[:-1]
    least = sum(min(columns[i].width, _NARROWEST_NAME) + 1 for i in names)
    room = width + 1
    fixed = sorted(
        [*places[ColumnKind.FIGURE], *places[ColumnKind.DETAIL]], key=lambda i: columns[i].is_minor
    )
    for rank, i in enumerate(fixed):
        if rank == 0 or room - columns[i].width - 1 >= least:
            widths[i] = columns[i].width
            room -= widths[i] + 1
    claimed = max(least, min(sum(columns[i].width + 1 for i in names), int(room * _NAMES_SHARE)))
    while labels and room - claimed < sum(min(columns[i].width, _NARROWEST_LABEL) + 1 for i in labels):
        labels = labels[1:]
    room -= _share(columns, labels, room - claimed, widths)
    room -= _share(columns, names, room, widths)
    if names:
        widths[names[-1]] += room if names[-1] == len(columns) - 1 else 0
    return widths


def _share(columns: Sequence[Column], places: Sequence[int], room: int, widths: list[int]) -> int:
    """Divides the room evenly, passing on what narrow columns do not need. Returns how much was used."""
    left = max(room, 0)
    for rank, i in enumerate(sorted(places, key=lambda i: columns[i].width)):
        widths[i] = max(min(columns[i].width, left // (len(places) - rank) - 1), 0)
        left -= widths[i] + 1
    return max(room, 0) - left


def clip(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + ELLIPSIS if width > 0 else ""


@lru_cache(maxsize=4096)
def shorten(name: str, width: int) -> str:
    """The fullest form of a name that fits, or else the start of its shortest."""
    if cell_len(name) <= width:
        return name
    parts: tuple[str, str, str] = _PARTS.findall(name)[0]
    prefix, core, mark = parts
    suffix = _SHORT_MARKS[mark] if mark else ""
    room = width - len(prefix) - len(suffix)
    for form in _shorter_forms(core):
        if cell_len(form) <= room:
            return prefix + form + suffix
    return prefix + clip(form, room) + suffix if room > len(suffix) else clip(prefix + form, width)


def _shorter_forms(name: str) -> Iterator[str]:
    """Gives up what says least first: folders, paths and nesting in brackets, then a return type, then scopes."""
    yield name
    yield (name := _RANGE_IN_ONE_FILE.sub(r"[\1\2→", name))
    yield (name := _INNER_PATH.sub("", _FOLDERS.sub("", name)))
    for depth in (3, 2):
        yield (name := _without_nesting(name, depth))
    # In Rust's <Type as Trait>::method, the type tells most.
    name = _without_nesting(_TRAIT.sub(r"\1", name), 1)
    yield (name := _JAVA_RETURN_TYPE.sub("", name))
    for scope in _SCOPE.finditer(name):
        yield ELLIPSIS + name[scope.end() :]


def _without_nesting(name: str, depth: int) -> str:
    """The name with an ellipsis for whatever lies inside `depth` pairs of brackets."""
    pieces, level, kept_from = [], 0, 0
    for bracket in _BRACKETS.finditer(name):
        if bracket[0] in ("<", "("):
            level += 1
            if level == depth:
                pieces.append(name[kept_from : bracket.end()])
                kept_from = bracket.end()
        elif bracket[0] in (">", ")") and level:
            if level == depth:
                pieces.append(ELLIPSIS if bracket.start() > kept_from else "")
                kept_from = bracket.start()
            level -= 1
    return "".join(pieces) + name[kept_from:]
