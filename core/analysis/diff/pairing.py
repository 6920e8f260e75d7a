"""Gives the functions of several recordings one set of names and numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from perftui.core.analysis.diff.shared_objects import common_names, nameless_on_one_side
from perftui.core.analysis.diff.stems import function_stem, signature
from perftui.core.analysis.query import Query, Transform, TransformKind
from perftui.core.arrays import I32, Flags
from perftui.core.profile import FunctionKind, Profile

UNRESOLVED = "[unresolved]"  # all the code of one shared object that has no name
_COMM_LENGTH = 15


class Pairing:
    """A *pair* is one function as it appears in any number of recordings, with all its clones.

    `profiles` are those `recorded`, with the same rows, but with functions and commands under their common
    names. So a filter or a transform by name means the same in each.
    """

    def __init__(self, profiles: Sequence[Profile]) -> None:
        self.recorded = profiles
        self.dsos = common_names(profiles)
        self._comms = {name[:_COMM_LENGTH]: common[:_COMM_LENGTH] for name, common in self.dsos.items()}
        self.nameless = nameless_on_one_side(profiles, self.dsos)
        self._numbers: dict[tuple[str, int, bool, str, str], int] = {}
        self.profiles = [self._renamed(profile) for profile in profiles]
        self.pairs: list[I32] = [self._pair(profile) for profile in self.profiles]  # by function

    def __len__(self) -> int:
        return len(self._numbers)

    def dso_names(self, recording: int) -> list[str]:
        """The common name of each binary of a recording."""
        return [self.dsos[binary.name] for binary in self.profiles[recording].binaries]

    def pair_of(self, profile: Profile, function: int) -> int:
        """-1 for a profile that is not one of `profiles`."""
        return int(self.pairs[self.profiles.index(profile)][function]) if profile in self.profiles else -1

    def comparable(self, recording: int) -> Flags:
        """By function: all but the inlined ones of a shared object in which another recording shows none.

        That one may lack DWARF stacks or debug information, and the frames would read as a change.
        """
        table = self.profiles[recording].functions
        is_one_sided = np.array([dso in self._without_inlining for dso in self.dso_names(recording)], np.bool)
        return ~(is_one_sided[table.binary] & (table.kind == FunctionKind.INLINED))

    def translate(self, query: Query) -> Query:
        """A query that names things as any one recording does, made to hold for all."""
        return replace(
            query,
            comms=frozenset(self._comms.get(comm, comm) for comm in query.comms),
            dsos=frozenset({*self._aliases(dso) for dso in query.dsos}),
            symbols=frozenset(map(function_stem, query.symbols)),
            transforms=tuple(*self._translated(transform) for transform in query.transforms),
        )

    @cached_property
    def _without_inlining(self) -> set[str]:
        """The shared objects in which some recording that holds them shows no inlined function."""
        found: set[str] = set()
        for recording, profile in enumerate(self.profiles):
            table, dsos = profile.functions, self.dso_names(recording)
            inlining = table.binary[table.kind == FunctionKind.INLINED].tolist()
            found |= {*dsos} - {dsos[binary] for binary in inlining}
        return found

    def _translated(self, transform: Transform) -> Iterator[Transform]:
        if transform.kind is TransformKind.MERGE_DSO:
            yield from (replace(transform, target=name) for name in self._aliases(transform.target))
        elif transform.kind is TransformKind.IGNORE_CALLEES:
            yield transform
        else:
            yield replace(transform, target=function_stem(transform.target))

    def _aliases(self, dso: str) -> list[str]:
        named = {b.name for profile in self.profiles for b in profile.binaries if b.ref.path == dso}
        wanted = {self.dsos.get(name) for name in (dso, *named)}
        return [name for name, common in self.dsos.items() if common in wanted] or [dso]

    def _renamed(self, profile: Profile) -> Profile:
        functions, threads = profile.functions, profile.threads
        is_whole = np.array([self.dsos[binary.name] in self.nameless for binary in profile.binaries], np.bool)
        kinds = functions.kind.copy()
        kinds[is_whole[functions.binary] & (kinds == FunctionKind.NAMED)] = FunctionKind.UNRESOLVED
        is_nameless = (kinds == FunctionKind.UNRESOLVED).tolist()
        names = [
            UNRESOLVED if nameless else function_stem(name)
            for name, nameless in zip(functions.name, is_nameless, strict=True)
        ]
        linkage_names = [
            "" if nameless else name
            for name, nameless in zip(functions.linkage_name, is_nameless, strict=True)
        ]
        functions = replace(functions, name=names, linkage_name=linkage_names, kind=kinds)
        comms = [self._comms.get(comm, comm) for comm in threads.comm]
        return replace(profile, functions=functions, threads=replace(threads, comm=comms))

    def _pair(self, profile: Profile) -> I32:
        table, numbers = profile.functions, self._numbers
        dsos = [self.dsos[binary.name] for binary in profile.binaries]
        keys = zip(
            [dsos[binary] for binary in table.binary.tolist()],
            table.mode.tolist(),
            (table.kind == FunctionKind.INLINED).tolist(),
            table.name,
            map(signature, table.linkage_name),
            strict=True,
        )
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.int32)
