"""Reads the values of flags, in perf's notations."""

import re
from argparse import ArgumentTypeError
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any
lazy from decimal import Decimal
lazy from fractions import Fraction

from perftui.core.analysis.query import Figure, FrameKey, Order, TreeOptions, TreeStyle
from perftui.core.printable import printable

_MOST_CPUS = 1 << 16
_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"

# Turns the times of the first and the last sample into ranges of nanoseconds.
type TimeRanges = Callable[[int, int], tuple[tuple[int, int], ...]]


def names(text: str) -> frozenset[str]:
    """Names between commas, or `file://PATH` with one a line. A comma inside brackets belongs to its name."""
    found: list[str] = []
    for piece in text.split(","):
        if found and _has_open_bracket(found[-1]):
            found[-1] += "," + piece
        elif piece.startswith("file://"):
            found += (
                Path(piece.removeprefix("file://")).read_text("utf-8-sig", "surrogateescape").splitlines()
            )
        else:
            found.append(piece)
    return frozenset(printable(name.strip()) for name in found if name.strip())


def _has_open_bracket(name: str) -> bool:
    name = re.sub(r"operator ?[<>=-]+", "", name)
    return name.count("<") + name.count("(") > name.count(">") + name.count(")")


def numbers(text: str) -> tuple[int, ...]:
    return tuple(count(piece) for piece in text.split(","))


def count(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}", text.strip()):
        raise ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def cpus(text: str) -> frozenset[int]:
    """As in `0,2-3`."""
    ranges = [
        (count(first), count(last or first)) for first, _, last in (p.partition("-") for p in text.split(","))
    ]
    if any(not first <= last < _MOST_CPUS for first, last in ranges):
        raise ArgumentTypeError(f"{text!r} is not a list of CPUs such as 0,2-3")
    return frozenset({*range(first, last + 1) for first, last in ranges})


def percentage(text: str) -> float:
    if not re.fullmatch(_NUMBER + "%?", text.strip()):
        raise ArgumentTypeError(f"{text!r} is not a percentage")
    return float(text.strip().removesuffix("%"))


def time_ranges(text: str) -> TimeRanges:
    """`START,STOP` in seconds, several apart by spaces; or `10%/2` and `0%-10%`, several apart by commas."""
    if "%" not in text:
        absolute = tuple(_seconds_range(piece) for piece in text.split())
        return lambda first, last: absolute
    shares = [_share_range(piece.strip()) for piece in text.split(",")]
    # A slice leaves its last nanosecond to the next one, so that slices never share a sample.
    return lambda first, last: tuple(
        (first + int((last - first) * start), first + int((last - first) * end) - (end < 1))
        for start, end in shares
    )


def _seconds_range(text: str) -> tuple[int, int]:
    match = re.fullmatch(f"{_NUMBER}?(?:,{_NUMBER}?)?", text)
    if match:
        forever = 2**63 - 1
        start, end = (min(int(Decimal(side) * 10**9), forever) if side else None for side in match.groups())
        if (start or 0) <= (end or forever):
            return start or 0, end or forever
    raise ArgumentTypeError(f"{text!r} is not a range of seconds such as 12.5,13.75")


def _share_range(text: str) -> tuple[Fraction, Fraction]:
    start = end = Fraction(0)
    if match := re.fullmatch(rf"{_NUMBER}%(?:/(\d+))?", text):
        size, nth = Fraction(match[1]) / 100, int(match[2] or 1)
        start, end = size * (nth - 1), size * nth
    elif match := re.fullmatch(f"{_NUMBER}%-{_NUMBER}%", text):
        start, end = Fraction(match[1]) / 100, Fraction(match[2]) / 100
    if not 0 <= start < end <= 1:
        raise ArgumentTypeError(f"{text!r} is not a slice of the recording such as 10%/2 or 0%-10%")
    return start, end


def tree_changes(text: str) -> dict[str, Any]:
    """The fields of TreeOptions that a value of -g sets. Words may be cut short and come in any order."""
    choices = {"style": TreeStyle, "order": Order, "key": FrameKey, "figure": Figure}
    changes: dict[str, Any] = {}
    for word in filter(None, map(str.strip, text.split(","))):
        meant = [
            (field, value) for field, values in choices.items() for value in values if value.startswith(word)
        ]
        if meant:
            changes[meant[0][0]] = meant[0][1]
        elif re.fullmatch(_NUMBER + "%?", word):
            changes |= {"limit": count(word)} if "threshold" in changes else {"threshold": percentage(word)}
        else:
            words = ", ".join(value for values in choices.values() for value in values)
            raise ArgumentTypeError(f"{word!r} is not a threshold or one of {words}")
    return changes


def tree_options(defaults: TreeOptions, changes: Iterable[dict[str, Any]]) -> TreeOptions:
    return replace(defaults, **{**change for change in changes})
