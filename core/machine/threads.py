"""Which name each thread had, when."""

import numpy as np

from perftui.core._intern import Interner
from perftui.core.arrays import I32, I64, Array, group
from perftui.core.machine._spaces import Timeline
from perftui.core.perfdata.changes import CHANGE, Changes
from perftui.core.perfdata.records import Record
from perftui.core.printable import printable
from perftui.core.profile import Threads

_IDLE_TID = 0
_IDLE_NAME = b"swapper"


class ThreadTable:
    """Numbers the threads that samples ran in, a number for each name.

    A *naming* is a fork or a rename. They are numbered in the order in which they happened.
    """

    def __init__(self, changes: Changes) -> None:
        self._texts = list(changes.texts[Record.COMM])
        if _IDLE_NAME not in self._texts:
            self._texts.append(_IDLE_NAME)
        kinds = changes.rows["kind"]
        rows = np.insert(
            changes.rows[(kinds == Record.COMM) | (kinds == Record.FORK)], 0, np.zeros((), CHANGE)
        )
        rows["tid"][0], rows["text"][0] = _IDLE_TID, self._texts.index(_IDLE_NAME)
        self._names, self._last_namings = _replay(rows)
        self._timeline = Timeline(
            rows["tid"].copy(), rows["moment"].copy(), np.arange(len(rows), dtype=np.int32)
        )
        self._seen = Interner()

    def namings(self, tids: I32, moments: I64) -> I32:
        """The latest naming of each thread, or -1."""
        return self._timeline.at(tids, moments)

    def numbers(self, pids: I32, tids: I32, namings: I32) -> I32:
        return self._seen.intern(namings, np.column_stack([pids, tids]).view(np.uint64).ravel())

    def finish(self) -> tuple[Threads, I32]:
        """The table, and the row that each number became. A thread's last row has its last name."""
        namings, ids = self._seen.pairs()
        count = len(namings)
        namings, ids = np.concatenate([namings, self._last_namings[namings]]), np.tile(ids, 2)
        order = np.argsort(-namings, kind="stable")
        rows = np.empty(len(order), np.int32)
        rows[order], firsts = group(ids[order], self._names[namings[order]])
        kept = order[firsts[::-1]]
        pids, tids = ids[kept].view(np.int32).reshape(-1, 2).T.copy()
        texts = [printable(text) for text in self._texts]
        pairs = zip(self._names[namings[kept]].tolist(), tids.tolist(), strict=True)
        comms = [texts[name] if name >= 0 else f":{tid}" for name, tid in pairs]
        return Threads(pids, tids, comms), len(kept) - 1 - rows[:count]


def _replay(rows: Array[np.void]) -> tuple[I32, I32]:
    """For each naming, the name and the last naming of the same thread. One more entry serves naming -1."""
    current: dict[int, int] = {}
    births: dict[int, int] = {}  # the naming that each thread began with
    names, lives = [], []
    fork = int(Record.FORK)
    for naming, (kind, tid, parent, text) in enumerate(rows[["kind", "tid", "parent_tid", "text"]].tolist()):
        if kind == fork:
            births[tid] = naming
        current[tid] = current.get(parent, -1) if kind == fork else text
        names.append(current[tid])
        lives.append(births.setdefault(tid, naming))
    last = {life: naming for naming, life in enumerate(lives)}
    return np.array([*names, -1], np.int32), np.array([*map(last.get, lives), -1], np.int32)
