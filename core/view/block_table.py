"""The ranking of basic blocks as a Table."""

from collections.abc import Sequence
from dataclasses import replace

from perftui.core.analysis import names
from perftui.core.analysis.block_ranking import BlockRanking, rank_blocks
from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import Basis, Query, TreeOptions
from perftui.core.analysis.sort_keys import KEYS
from perftui.core.profile import Profile
from perftui.core.progress import Progress, no_progress
from perftui.core.view.cells import Cell, Column, ColumnKind, percent_cell
from perftui.core.view.heading import heading
from perftui.core.view.table import Item, Subject, Table
from perftui.core.view.tones import frame_tones

_FIGURE_TITLES = ("Sampled Cycles%", "Sampled Cycles", "Avg Cycles%", "Avg Cycles")
_UNKNOWN_START = "?"


def block_table(profile: Profile, query: Query, progress: Progress = no_progress) -> Table:
    """The query's filters apply; its sort keys and tree options do not."""
    counting = replace(query, basis=Basis.BRANCHES, sort=("dso",), children=False, tree=TreeOptions())
    branches = Histogram(profile, counting, progress)
    ranking = rank_blocks(profile, query, branches.selection)
    return _BlockTable(profile, query, ranking, heading(profile, query.events, branches.totals))


class _BlockTable(Table):
    def __init__(self, profile: Profile, query: Query, ranking: BlockRanking, lines: Sequence[str]) -> None:
        self.heading = lines
        self._profile = profile
        self._ranking = ranking
        blocks = ranking.blocks
        starts = iter(KEYS["srcline"].label(profile, query, blocks.start_frame[blocks.has_start]))
        ends = KEYS["srcline"].label(profile, query, blocks.end_frame)
        self._ranges = [
            f"[{next(starts) if has_start else _UNKNOWN_START} -> {end}]"
            for has_start, end in zip(blocks.has_start.tolist(), ends, strict=True)
        ]
        self._dsos = KEYS["dso"].label(profile, query, blocks.end_frame)
        self._symbols = names.function_names(profile, blocks.function)
        self.columns = [
            *(Column(title, ColumnKind.FIGURE, len(title)) for title in _FIGURE_TITLES),
            _text_column("[Program Block Range]", ColumnKind.NAME, self._ranges),
            _text_column("Shared Object", ColumnKind.LABEL, self._dsos),
            _text_column("Symbol", ColumnKind.NAME, self._symbols),
        ]

    def __len__(self) -> int:
        return len(self._ranges)

    def items(self, start: int, stop: int) -> list[Item]:
        return [self._item(row) for row in range(start, min(stop, len(self)))]

    def find(self, subject: Subject) -> int:
        functions = self._ranking.blocks.function
        is_mine = subject.profile is self._profile and len(functions) > 0
        return int((functions == subject.function).argmax()) if is_mine else 0

    def _item(self, row: int) -> Item:
        ranking = self._ranking
        cycles, average = int(ranking.blocks.cycles[row]), int(ranking.averages[row])
        frame = int(ranking.blocks.end_frame[row])
        tone = frame_tones(self._profile)[frame]
        cells = (
            percent_cell(cycles, ranking.total_cycles),
            Cell(_abbreviated(cycles)),
            percent_cell(average, ranking.total_averages),
            Cell(_abbreviated(average)),
            *(Cell(texts[row], tone) for texts in (self._ranges, self._dsos, self._symbols)),
        )
        return _BlockItem(cells, Subject(self._profile).at(frame))


class _BlockItem(Item):
    __slots__ = ("_subject",)

    def __init__(self, cells: Sequence[Cell], subject: Subject) -> None:
        super().__init__(cells)
        self._subject = subject

    @property
    def subject(self) -> Subject:
        return self._subject


def _text_column(title: str, kind: ColumnKind, texts: Sequence[str]) -> Column:
    return Column(title, kind, max(map(len, [title, *texts])))


def _abbreviated(cycles: int) -> str:
    """As perf writes cycles: `512`, `145.6K`, `2.0M`."""
    if cycles >= 1_000_000:
        return f"{cycles / 1e6:.1f}M"
    return f"{cycles / 1e3:.1f}K" if cycles >= 1000 else str(cycles)
