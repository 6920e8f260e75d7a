"""The differential flame graph. A box is as wide as its shares on both sides, so vanished stacks show too."""

from dataclasses import dataclass

from perftui.core.analysis.diff.ranking import Ranking, measure
from perftui.core.analysis.diff.trees import PairedNode, PairedTrees
from perftui.core.analysis.names import matcher
from perftui.core.analysis.query import Order
from perftui.core.view.cells import Tone
from perftui.core.view.diff import amounts
from perftui.core.view.flame import Flame
from perftui.core.view.table import Subject

LEGEND = ((Tone.GROWTH, "grew"), (Tone.SHRINK, "shrank"), (Tone.DIM, "within noise"))


@dataclass(frozen=True, slots=True)
class _Node:
    node: PairedNode
    ranking: Ranking
    side: int

    @property
    def name(self) -> str:
        return self.node.name if self.node.pair >= 0 else "all"

    @property
    def weight(self) -> float:
        share, place = self.node.figures.share, self.node.place
        return float(share[0, place] + share[self.side, place])

    @property
    def figures(self) -> str:
        figures, place, side = self.node.figures, self.node.place, self.side
        cells = (
            amounts.delta_cell(figures, side, place),
            amounts.change_cell(figures, side, place, amounts.counts_time(self.node.trees.comparison)),
            amounts.noise_cell(figures, side, place),
        )
        shares = f"{figures.share[0, place]:.2f}% → {figures.share[side, place]:.2f}%"
        return " ".join([shares, *(cell.text for cell in cells if cell.text)])

    @property
    def tone(self) -> Tone:
        figures, at = self.node.figures, (self.side, self.node.place)
        # Rounded, or floating point would colour the root, whose share cannot change.
        return amounts.change_tone(round(measure(figures, self.ranking)[at], 9), figures.is_real[at])

    @property
    def strength(self) -> float:
        """Full for what is new or has vanished."""
        figures = self.node.figures
        sizes = figures.share if self.ranking.compute.compares_shares else figures.period
        smaller, larger = sorted(sizes[[0, self.side], self.node.place].tolist())
        return float(1 - smaller / larger) if larger else 0

    @property
    def subject(self) -> Subject | None:
        if self.node.pair < 0:
            return None
        profile, frame = self.node.trees.example(self.node.pair)
        return Subject(profile).at(frame)

    def children(self, least: float) -> list[_Node]:
        nodes = (_Node(child, self.ranking, self.side) for child in self.node.children(least / 2))
        wide = [node for node in nodes if node.weight >= least and node.weight]
        return sorted(wide, key=lambda node: (-node.weight, node.node.pair))


def paired_flame(trees: PairedTrees, ranking: Ranking, side: int, order: Order, search: str = "") -> Flame:
    root = _Node(trees.root(order), ranking, side)

    def trail(subject: Subject) -> list[int]:
        node, places = root, []
        pair = (
            trees.comparison.pairing.pair_of(subject.profile, subject.function) if subject.frame >= 0 else -1
        )
        for step in trees.route_to(pair, order, side):
            children = node.children(0)
            places.append([child.node.pair for child in children].index(step))
            node = children[places[-1]]
        return places

    if not search:
        return Flame(root, trail)
    is_match = matcher(search)
    matching = _Node(trees.root_through(is_match), ranking, side)
    return Flame(root, trail, is_match, f"{matching.figures} matches")
