"""Everything that the keys of the diff screen can change, and what is shown for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from perftui.core.analysis.diff.comparison import DEFAULT_SORT, Comparison
from perftui.core.analysis.diff.pairing import Pairing
from perftui.core.analysis.diff.ranking import Compute, Ranking
from perftui.core.analysis.diff.runs import Side, range_sides
from perftui.core.analysis.diff.trees import PairedTrees
from perftui.core.analysis.query import Basis, Order, Query, TreeOptions
from perftui.core.analysis.timeline import other_times
from perftui.core.profile import Profile
from perftui.core.progress import Progress
from perftui.core.view.cells import Cell, Tone
from perftui.core.view.diff.amounts import change_tone
from perftui.core.view.diff.columns import DiffLayout
from perftui.core.view.diff.cycles_table import CyclesTable
from perftui.core.view.diff.flame import paired_flame
from perftui.core.view.diff.heading import total_text
from perftui.core.view.diff.table import DiffTable, RowsTable
from perftui.core.view.flame import Flame

_LONGEST_LABEL = 32


@dataclass(frozen=True, slots=True)
class Diff:
    profiles: Sequence[Profile]
    events: Sequence[Sequence[Side]]  # the sides, for each event that can be compared
    query: Query
    ranking: Ranking
    layout: DiffLayout
    event: int = 0
    side: int = 1  # the one that the panes compare with the baseline
    flame: Order | None = None  # None shows the table

    @property
    def sides(self) -> Sequence[Side]:
        return self.events[self.event]


@dataclass(slots=True, eq=False)
class ShownDiff:
    diff: Diff
    comparison: Comparison
    content: RowsTable | Flame
    trees: PairedTrees | None  # they follow the table, which does not wait for them


def range_diff(profile: Profile, inside: Query) -> Diff:
    """Compares the times of a query with the rest of the recording, under its filters and transforms."""
    events = dict.fromkeys([inside.events[inside.order_by_event], *inside.events])
    sides = [range_sides(profile, event, inside.times, other_times(inside.times)) for event in events]
    tree = TreeOptions(order=Order.CALLEE)
    query = replace(inside, times=(), sort=DEFAULT_SORT, tree=tree, basis=Basis.SAMPLES, children=False)
    return Diff([profile], sides, query, Ranking(), DiffLayout())


def show_diff(diff: Diff, query: Query, known: ShownDiff | None, progress: Progress) -> ShownDiff:
    """`query` is the diff's own, zoomed. Whatever still holds of `known` is kept."""
    # In a flame graph the search highlights, and hides nothing.
    counted = replace(query, pattern="") if diff.flame else query
    comparison = _compare(diff, counted, known, progress)
    trees = known.trees if known and known.comparison is comparison else None
    if diff.flame:
        trees = trees or PairedTrees(comparison, progress)
        flame = paired_flame(trees, diff.ranking, diff.side, diff.flame, query.pattern)
        return ShownDiff(diff, comparison, flame, trees)
    table = CyclesTable if diff.ranking.compute is Compute.CYCLES else DiffTable
    layout = replace(diff.layout, focus=diff.side)
    return ShownDiff(diff, comparison, table(comparison, diff.ranking, layout), trees)


def _compare(diff: Diff, query: Query, known: ShownDiff | None, progress: Progress) -> Comparison:
    if known is None or known.diff.profiles is not diff.profiles:
        return Comparison(Pairing(diff.profiles), diff.sides, query, progress)
    if known.comparison.query == query and known.comparison.sides is diff.sides:
        return known.comparison
    return Comparison(known.comparison.pairing, diff.sides, query, progress)


def side_name(comparison: Comparison, side: int) -> str:
    """The end of a long path, which is where two of them differ."""
    label = comparison.sides[side].label
    short = label if len(label) <= _LONGEST_LABEL else "…" + label[1 - _LONGEST_LABEL :]
    return f"[{side}] {short}" if len(comparison.sides) > 2 else short


def title_cells(shown: ShownDiff) -> list[Cell]:
    """The totals first, so that a narrow screen cuts the rest."""
    diff, comparison = shown.diff, shown.comparison
    totals, ranking = comparison.ground.totals, diff.ranking
    event = comparison.events[0].name + f" ({diff.event + 1}/{len(diff.events)})" * (len(diff.events) > 1)
    order = ranking.compute if ranking.order else "baseline"
    return [
        Cell(f"{total_text(comparison, 0)} → "),
        Cell(total_text(comparison, diff.side), change_tone(totals[diff.side] - totals[0], is_real=True)),
        Cell(f" {event}, by {order}{', baseline only' * ranking.baseline_only}  "),
        Cell(f"{side_name(comparison, 0)} → {side_name(comparison, diff.side)}", Tone.DIM),
    ]
