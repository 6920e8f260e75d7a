"""Which shared objects of several recordings are builds of the same thing."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from perftui.core.analysis.diff.stems import binary_stem, function_stem
from perftui.core.arrays import Flags
from perftui.core.binary import Binary, BinaryKind, is_program
from perftui.core.profile import FunctionKind, Profile, once_per_profile

_JIT = "[JIT]"
_INJECTED = re.compile(r"jitted-\d+-\d+\.so")  # what `perf inject --jit` writes for each function


@dataclass(eq=False)
class _Family:
    """Binaries that count as one. The first name stands for all."""

    binary: Binary
    names: list[str] = field(default_factory=list)
    recordings: set[int] = field(default_factory=set)
    sampled: set[str] = field(default_factory=set)  # function names

    def absorb(self, other: _Family) -> None:
        self.names += other.names
        self.recordings |= other.recordings
        self.sampled |= other.sampled


def common_names(profiles: Sequence[Profile]) -> dict[str, str]:
    """For the name of each binary, the name under which it is compared.

    Two files that one recording holds side by side are never the same thing, however alike they are.
    """
    families = _by_name(profiles)
    for key in (_build_id, _stem):
        families = _join_equal(families, key, len(profiles))
    programs = [family for family in families if is_program(family.binary)]
    if lonely := [family for family in programs if len(family.recordings) < len(profiles)]:
        _note_sampled_functions(profiles, lonely)
        has_one_each = sum(len(family.recordings) for family in programs) <= len(profiles)
        joined = _join_programs(lonely, least=1 if has_one_each else 2)
        families = [family for family in families if family not in joined]
    return {name: family.names[0] for family in families for name in family.names}


def nameless_on_one_side(profiles: Sequence[Profile], dsos: Mapping[str, str]) -> dict[str, str]:
    """The shared objects that lack symbols in one recording and have more in another, each with the first's path.

    By function, all their time would seem to vanish from one row and to appear in others.
    """
    grades: dict[str, dict[int, int]] = {}  # by shared object, then by recording
    for number, profile in enumerate(profiles):
        table = profile.functions
        lacks_names = set(
            table.binary[_is_sampled(profile) & (table.kind == FunctionKind.UNRESOLVED)].tolist()
        )
        for row in np.unique(table.binary[_is_sampled(profile)]).tolist():
            binary = profile.binaries[row]
            if binary.problem is None or row in lacks_names:
                grade = 2 if binary.problem is None else 1 if binary.section(".dynsym") else 0
                known = grades.setdefault(dsos[binary.name], {})
                known[number] = max(known.get(number, 0), grade)
    return {
        dso: profiles[min(known, key=known.__getitem__)].recording.path
        for dso, known in grades.items()
        if len(set(known.values())) > 1
    }


@once_per_profile
def _is_sampled(profile: Profile) -> Flags:
    """By function: whether samples fell in it, which is the same with and without stacks."""
    frames, is_sampled = profile.frames, np.zeros(len(profile.functions), np.bool)
    is_sampled[frames.function[frames.host[profile.stacks.frame[profile.traces.stack]]]] = True
    return is_sampled


def _by_name(profiles: Sequence[Profile]) -> list[_Family]:
    families: dict[Hashable, _Family] = {}
    for number, profile in enumerate(profiles):
        for binary in profile.binaries:
            kind = binary.ref.kind
            if kind in (BinaryKind.JIT, BinaryKind.JITDUMP) or _INJECTED.fullmatch(binary.name):
                family = families.setdefault(_JIT, _Family(binary, [_JIT]))
            else:
                family = families.setdefault(
                    kind if kind is BinaryKind.KERNEL else binary.name, _Family(binary)
                )
            family.names.append(binary.name)
            family.recordings.add(number)
    return list(families.values())


def _build_id(binary: Binary) -> Hashable:
    return binary.ref.build_id.rstrip(b"\0")


def _stem(binary: Binary) -> Hashable:
    return binary_stem(binary.name)


def _join_equal(families: list[_Family], key: Callable[[Binary], Hashable], recordings: int) -> list[_Family]:
    alike: dict[Hashable, list[_Family]] = {}
    for family in families:
        is_lonely = len(family.recordings) < recordings and family.binary.ref.kind is BinaryKind.FILE
        if is_lonely and (value := key(family.binary)):
            alike.setdefault(value, []).append(family)
    joined = set()
    for first, *others in alike.values():
        holders = [*family.recordings for family in (first, *others)]
        if len(holders) == len(set(holders)):
            for other in others:
                first.absorb(other)
            joined.update(others)
    return [family for family in families if family not in joined]


def _note_sampled_functions(profiles: Sequence[Profile], families: Sequence[_Family]) -> None:
    by_name = {name: family for family in families for name in family.names}
    for profile in profiles:
        table = profile.functions
        owners = [by_name.get(binary.name) for binary in profile.binaries]
        named = np.flatnonzero(_is_sampled(profile) & (table.kind == FunctionKind.NAMED))
        for function, binary in zip(named.tolist(), table.binary[named].tolist(), strict=True):
            if family := owners[binary]:
                family.sampled.add(function_stem(table.name[function]))


def _join_programs(programs: Sequence[_Family], least: int) -> set[_Family]:
    """Joins renamed programs, such as `old` and `new`, that have most of their sampled functions in common."""
    candidates = [
        (common, one, other)
        for one, other in combinations([each for each in programs if len(each.sampled) >= least], 2)
        if (common := len(one.sampled & other.sampled)) >= least
        and 2 * common > min(len(one.sampled), len(other.sampled))
    ]
    joined: dict[_Family, _Family] = {}
    for _, *pair in sorted(candidates, key=lambda candidate: -candidate[0]):
        one, other = sorted((_head(family, joined) for family in pair), key=lambda head: min(head.recordings))
        if one.recordings.isdisjoint(other.recordings):
            one.absorb(other)
            joined[other] = one
    return set(joined)


def _head(family: _Family, joined: dict[_Family, _Family]) -> _Family:
    while family in joined:
        family = joined[family]
    return family
