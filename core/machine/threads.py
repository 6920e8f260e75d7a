"""Which name each thread had, when."""

import numpy as np

from perftui.core._intern import Interner
from perftui.core.arrays import I32, I64
from perftui.core.machine._spaces import Timeline
from perftui.core.perfdata.changes import Changes
from perftui.core.perfdata.records import Record
from perftui.core.printable import printable
from perftui.core.profile import Threads

_IDLE_TID = 0
_IDLE_NAME = b"swapper"


class ThreadTable:
    """Numbers the threads that samples ran in, a number for each name."""

    def __init__(self, changes: Changes) -> None:
        self._names = list(changes.texts[Record.COMM])
        if _IDLE_NAME not in self._names:
            self._names.append(_IDLE_NAME)
        self._timeline = _replay(changes, self._names.index(_IDLE_NAME))
        self._rows = Interner()

    def names(self, tids: I32, moments: I64) -> I32:
        """The number of the name that each thread had, or -1."""
        return self._timeline.at(tids, moments)

    def rows(self, pids: I32, tids: I32, names: I32) -> I32:
        ids = np.empty((len(tids), 2), np.int32)
        ids[:, 0], ids[:, 1] = pids, tids
        return self._rows.intern(names, ids.view(np.uint64).ravel())

    def finish(self) -> Threads:
        names, ids = self._rows.pairs()
        pids, tids = ids.view(np.int32).reshape(-1, 2).T.copy()
        texts = [printable(name) for name in self._names]
        pairs = zip(names.tolist(), tids.tolist(), strict=True)
        return Threads(pids, tids, [texts[n] if n >= 0 else f":{tid}" for n, tid in pairs])


def _replay(changes: Changes, idle_name: int) -> Timeline:
    kinds = changes.rows["kind"]
    rows = changes.rows[(kinds == Record.COMM) | (kinds == Record.FORK)]
    current = {_IDLE_TID: idle_name}
    names = [idle_name]
    fork = int(Record.FORK)
    for kind, tid, parent, text in rows[["kind", "tid", "parent_tid", "text"]].tolist():
        current[tid] = current.get(parent, -1) if kind == fork else text
        names.append(current[tid])
    tids, moments = np.insert(rows["tid"], 0, _IDLE_TID), np.insert(rows["moment"], 0, 0)
    return Timeline(tids, moments, np.array(names, np.int32))
