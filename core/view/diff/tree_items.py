"""The merged call tree of a row. Every line has its share on each side, and its delta."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from perftui.core.analysis.diff.ranking import Ranking, measure
from perftui.core.analysis.diff.trees import PairedNode, PairedTrees
from perftui.core.analysis.query import TreeOptions
from perftui.core.view.cells import Cell, Tone, heat
from perftui.core.view.diff import amounts
from perftui.core.view.diff.table import row_subject
from perftui.core.view.table import Item, Shape, Subject
from perftui.core.view.tones import frame_tones


@dataclass(frozen=True, slots=True)
class _Context:
    """What the lines of one tree share."""

    options: TreeOptions
    sides: Sequence[int]  # those after the baseline that are shown
    importance: Callable[[PairedNode], float]
    subject: Subject
    is_time: bool


def tree_items(
    trees: PairedTrees, ranking: Ranking, options: TreeOptions, sides: Sequence[int], row: int
) -> list[Item]:
    """Siblings are ordered by how much of the row's own change they account for."""
    comparison, root = trees.comparison, trees.root(options.order, row)
    lead = ranking.order if ranking.order in sides else sides[0]
    direction = -1 if measure(root.figures, ranking)[lead, 0] < 0 else 1

    def importance(node: PairedNode) -> float:
        return direction * float(measure(node.figures, ranking)[lead, node.place])

    subject = row_subject(comparison, row)
    return _items_under(root, _Context(options, sides, importance, subject, amounts.counts_time(comparison)))


def _items_under(parent: PairedNode, context: _Context) -> list[Item]:
    shown = [0, *context.sides]
    nodes = [
        node
        for node in parent.children(context.options.threshold)
        if node.figures.is_present[shown, node.place].any()
    ]
    if len(nodes) > 1:
        nodes.sort(
            key=lambda node: (-context.importance(node), -node.figures.share[0, node.place], node.name)
        )
    return [PairedItem(node, context) for node in nodes[: context.options.limit or None]]


class PairedItem(Item):
    """Its figures are the baseline's share, then a share, a delta and a change for each other side."""

    __slots__ = ("_context", "node")
    shape = Shape.CALL
    continues_chains = True

    def __init__(self, node: PairedNode, context: _Context) -> None:
        figures, place = node.figures, node.place
        cells = [_share(node, 0)]
        for side in context.sides:
            change = amounts.change_cell(figures, side, place, context.is_time)
            cells += [_share(node, side), amounts.delta_cell(figures, side, place), change]
        profile, frame = node.trees.example(node.pair)
        note = "" if figures.is_real[context.sides, place].any() else amounts.NOISE_MARK
        super().__init__((*cells, Cell(node.name, frame_tones(profile)[frame]), Cell(note, Tone.DIM)))
        self.node = node
        self._context = context

    @property
    def subject(self) -> Subject:
        profile, frame = self.node.trees.example(self.node.pair)
        return self._context.subject._replace(profile=profile).at(frame)

    def make_children(self) -> list[Item]:
        return _items_under(self.node, self._context)


def _share(node: PairedNode, side: int) -> Cell:
    share = node.figures.share[side, node.place]
    return Cell(f"{share:.2f}%", heat(share))
