"""A diff as --stdio prints it."""

from collections.abc import Iterator

from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.view.cells import percent
from perftui.core.view.diff.amounts import counts_time, signed_amount
from perftui.core.view.diff.heading import event_line, file_lines, renamed_lines, total_lines
from perftui.core.view.diff.health import DiffHealth
from perftui.core.view.diff.table import RowsTable
from perftui.core.view.text import stdio_lines, title_lines


def diff_lines(table: RowsTable, separator: str, quiet: bool) -> Iterator[str]:
    comparison = table.comparison
    if not quiet:
        comments = [event_line(comparison), "", *file_lines(comparison)]
        comments += [*total_lines(comparison), *renamed_lines(comparison.pairing)]
        comments += [*DiffHealth(comparison).lines(), ""]
        yield from (f"# {line}" if line else "#" for line in comments)
        yield from title_lines(table.columns, separator)
    yield from stdio_lines(table, separator)


def regression_line(comparison: Comparison, side: int, row: int) -> str:
    change = comparison.figures.change[side, row]
    name = " ".join(comparison.texts(key)[row].strip() for key in comparison.query.sort)
    return (
        f"{name} grew by {signed_amount(change, counts_time(comparison))[1:]} of {comparison.events[0].name} in "
        f"{comparison.sides[side].label}, {percent(change, comparison.ground.totals[0]):.2f}% of the baseline's total"
    )
