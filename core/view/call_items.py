"""The rows of the call tree under an entry. Every one of them carries its figure."""

from collections.abc import Sequence
from dataclasses import dataclass

from perftui.core.analysis.call_tree import CallNode, Chain
from perftui.core.analysis.query import Figure, TreeOptions, TreeStyle
from perftui.core.view.cells import Cell, Tone, percent_cell
from perftui.core.view.table import Item, Shape, Subject


@dataclass(frozen=True, slots=True)
class TreeContext:
    """What the rows of one entry's tree share."""

    options: TreeOptions
    total: int  # the event's period
    subject: Subject
    names: Sequence[str]  # by frame
    tones: Sequence[Tone]

    def figure(self, period: int, count: int, base: int) -> Cell:
        share = percent_cell(period, base)
        if self.options.figure is Figure.PERCENT:
            return share
        return Cell(str(period if self.options.figure is Figure.PERIOD else count), share.tone)

    def name(self, frame: int) -> Cell:
        return Cell(self.names[frame], self.tones[frame])


def call_items(node: CallNode, context: TreeContext) -> list[Item]:
    """The rows directly under a node."""
    options = context.options
    base = options.base(context.total, node.period)
    least, most = options.least(context.total, node.period), options.limit or None
    if options.style in (TreeStyle.GRAPH, TreeStyle.FRACTAL):
        return [CallItem(child, context, base) for child in node.children(least)[:most]]
    names = context.names
    chains = sorted(node.chains(least), key=lambda chain: (-chain.period, [names[f] for f in chain.frames]))
    if options.style is TreeStyle.FLAT:
        return [LinkItem(chain, 0, context) for chain in chains[:most]]
    return [FoldedItem(chain, context) for chain in chains[:most]]


class CallItem(Item):
    __slots__ = ("_context", "_node")
    shape = Shape.CALL
    continues_chains = True

    def __init__(self, node: CallNode, context: TreeContext, base: int) -> None:
        note = node.note
        figure = context.figure(node.period, node.count, base)
        super().__init__((figure, context.name(node.frame), Cell(note and f"({note})", Tone.DIM)))
        self._node = node
        self._context = context

    @property
    def subject(self) -> Subject:
        return self._context.subject.at(self._node.frame)

    def make_children(self) -> list[Item]:
        return call_items(self._node, self._context)


class LinkItem(Item):
    """One frame of a whole chain."""

    __slots__ = ("_chain", "_context", "_place")
    shape = Shape.CALL
    continues_chains = True

    def __init__(self, chain: Chain, place: int, context: TreeContext) -> None:
        figure = context.figure(chain.period, chain.samples, context.total)
        super().__init__((figure, context.name(chain.frames[place]), Cell("")))
        self._chain = chain
        self._place = place
        self._context = context

    @property
    def subject(self) -> Subject:
        return self._context.subject.at(self._chain.frames[self._place])

    def make_children(self) -> list[Item]:
        following = self._place + 1
        return (
            [LinkItem(self._chain, following, self._context)] if following < len(self._chain.frames) else []
        )


class FoldedItem(Item):
    __slots__ = ("_subject",)
    shape = Shape.CHAIN

    def __init__(self, chain: Chain, context: TreeContext) -> None:
        figure = context.figure(chain.period, chain.samples, context.total)
        super().__init__((figure, *map(context.name, chain.frames)))
        self._subject = context.subject

    @property
    def subject(self) -> Subject:
        return self._subject
