"""Finds the functions that `annotate SYMBOL` means."""

import re
from collections.abc import Callable
lazy import difflib

import numpy as np

from perftui.core.analysis.annotation import NoCode
from perftui.core.analysis.names import shown_functions
from perftui.core.analysis.query import Query
from perftui.core.profile import FunctionKind, Profile, StackSource

# What compilers and runtimes put around the name in the source.
_ADDITIONS = re.compile(
    r"""
      ^JS:(?:o?[~^+*]'?)? | \ \S+:\d+:\d+$         # V8's tier, and its place
    | ^py:: | (?<!:):[/<].*                            # Python's mark, and its file
    | ^\S+\ (?=[\w.$<>/]+\(.*\)$) | \([^()]*\)$     # Java's types
    | \[.*\]$ | \.abi0$                             # Go's type arguments, and its wrappers
    | @@?[A-Z].*                                    # a symbol version
    | (?:\.(?:isra|constprop|part|lto_priv)\.\d+)+$  # GCC's clones
    """,
    re.VERBOSE,
)


def functions_called(profile: Profile, query: Query, wanted: str) -> list[int]:
    """Rows of Profile.functions, by their whole name, or else by the name that their source gives them."""
    table = profile.functions
    rows: list[int] = np.flatnonzero(
        shown_functions(profile, query) & (table.kind == FunctionKind.NAMED)
    ).tolist()
    shortened = re.compile(rf"(?:^|::|/|\.(?!cold$|py$)){re.escape(wanted)}(?:$|(?:::)?<.*>$)")
    tests: tuple[Callable[[int], object], ...] = (
        lambda row: wanted in (table.name[row], table.linkage_name[row]),
        lambda row: any(map(shortened.search, (table.name[row], _ADDITIONS.sub("", table.name[row])))),
    )
    for test in tests:
        if found := list(filter(test, rows)):
            return found
    names = list(dict.fromkeys(table.name[row] for row in rows))
    similar = [name for name in names if wanted in name][:3] or difflib.get_close_matches(wanted, names)
    hint = unnamed_code_hint(profile)
    if similar:
        hint = f"; did you mean {', '.join(similar)}?{hint and ' Also,'}{hint.removeprefix(';')}"
    if not profile.has_stacks and any(event.stack_source is not StackSource.NONE for event in profile.events):
        hint = f" (--source-only counts callees too){hint}"
    raise NoCode(f"{profile.recording.path} has no samples in a function named {wanted}{hint}")


def unnamed_code_hint(profile: Profile) -> str:
    """The end of a message: what to supply for the binary with the most addresses that have no name."""
    table = profile.functions
    counts = np.bincount(table.binary[table.kind == FunctionKind.UNRESOLVED])
    for number in np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist():
        binary = profile.binaries[number]
        if binary.problem:
            return f"; {binary.name} has no symbols ({binary.problem.reason}): {binary.problem.remedy}"
    return ""
