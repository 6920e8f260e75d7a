"""Shares a screen's width between columns, and shortens names that do not fit."""

import re
from collections.abc import Sequence
from functools import lru_cache

from rich.cells import cell_len, set_cell_size

from perftui.core.view.cells import Column, ColumnKind

ELLIPSIS = "…"
_NARROWEST_NAME = 18
_NARROWEST_LABEL = 6
_NAMES_SHARE = 0.6  # of the width that figures leave
_BRACKETS = re.compile(r"operator ?[<>=()-]+|->|[<>()]")
_MODE_PREFIX = re.compile(r"(?:\[.\] )?")


def fit_columns(columns: Sequence[Column], width: int) -> list[int]:
    """The width of each column, 0 for one that has to go. One space follows each column that stays."""
    widths = [0] * len(columns)
    places = {kind: [i for i, column in enumerate(columns) if column.kind is kind] for kind in ColumnKind}
    names, labels = places[ColumnKind.NAME], places[ColumnKind.LABEL]
    if not names:
        names, labels = labels[-1:], labels[:-1]
    least = sum(min(columns[i].width, _NARROWEST_NAME) + 1 for i in names)
    room = width + 1
    for rank, i in enumerate([*places[ColumnKind.FIGURE], *places[ColumnKind.DETAIL]]):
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
    """Gives up what says least first: nested template arguments, then outer namespaces, then the end."""
    if cell_len(name) <= width:
        return name
    for depth in (3, 2, 1):
        name = _without_nesting(name, depth)
        if cell_len(name) <= width:
            return name
    start = len(_MODE_PREFIX.findall(name)[0])
    prefix, scopes = name[:start], name[start:].split("::")
    for dropped in range(1, len(scopes)):
        name = f"{prefix}{ELLIPSIS}{'::'.join(scopes[dropped:])}"
        if cell_len(name) <= width:
            break
    return clip(name, width)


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
