"""The stack of zooms, filters and transforms that Esc undoes. Each one is a change to a Query."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from perftui.core.analysis.query import Query, Transform


@dataclass(frozen=True, slots=True)
class Zoom:
    kind: str  # at most one zoom of each kind is in force
    label: str
    fields: frozendict[str, Any] = frozendict()
    transform: Transform | None = None

    @classmethod
    def setting(cls, kind: str, value: str = "", **fields: Any) -> Zoom:
        return cls(kind, f"{kind} {value}".strip(), frozendict(fields))

    @classmethod
    def transforming(cls, transform: Transform) -> Zoom:
        label = f"{transform.kind} {transform.target}".strip()
        return cls(label, label, transform=transform)


def zoomed(query: Query, zooms: Sequence[Zoom]) -> Query:
    transforms = (*query.transforms, *(zoom.transform for zoom in zooms if zoom.transform))
    return replace(query, transforms=transforms, **{**zoom.fields for zoom in zooms})


def flag_labels(query: Query) -> list[str]:
    """The filters that flags put in force."""
    lists: dict[str, frozenset[Any]] = {"comm": query.comms, "pid": query.pids, "tid": query.tids}
    lists |= {"dso": query.dsos, "symbol": query.symbols, "cpu": query.cpus}
    return [
        *(f"{name} {','.join(map(str, sorted(values)))}" for name, values in lists.items() if values),
        *(f"time {start / 1e9:.6f},{end / 1e9:.6f}" for start, end in query.times),
        *[f"filter {query.pattern}"] * bool(query.pattern),
        *(Zoom.transforming(transform).label for transform in query.transforms),
    ]
