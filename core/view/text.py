"""Rows as plain text: --stdio and the P dump, both in perf's layout."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from perftui.core.view.cells import Cell, Column, ColumnKind
from perftui.core.view.outline import BLANK, FORK, LAST_FORK, PASSING, Row, all_rows
from perftui.core.view.table import Item, Shape, Table

_TREE_MARGIN = " " * 12
_GUIDES = str.maketrans({FORK: "|-", LAST_FORK: "`-", PASSING: "| ", BLANK: "  "})
_NESTING_GUIDES = str.maketrans({FORK: "|- ", LAST_FORK: "`- ", PASSING: "|  ", BLANK: "   "})
_OUTER_GUIDES = str.maketrans({PASSING: "|   ", BLANK: "    "})


def title_lines(columns: Sequence[Column], separator: str = "") -> list[str]:
    titles = [
        column.title.rjust(column.width)
        if column.kind is ColumnKind.FIGURE
        else column.title.ljust(column.width)
        for column in columns
    ]
    if separator:
        return ["# " + separator.join(titles)]
    return [
        "# " + "  ".join(titles).rstrip(),
        "# " + "  ".join("." * column.width for column in columns),
        "#",
    ]


def stdio_lines(table: Table, separator: str = "") -> Iterator[str]:
    """Every row, with all trees open. Tree lines have `--` around their figures, so none reads as a table line."""
    columns = _separated(table.columns, separator) if separator else _aligned(table.columns, "  ")
    in_tree = False
    for item, guides, _ in all_rows(table):
        if item.shape is Shape.COLUMNS:
            if in_tree:
                yield ""
            if table.shifts_rows:
                yield "   " * len(guides) + columns(item.cells)
            else:
                yield columns(_indented(item.cells, table.columns, guides) if guides else item.cells)
        elif item.shape is Shape.CALL:
            *figures, name, note = (cell.text for cell in item.cells)
            drawn = guides[:-1].translate(_OUTER_GUIDES) + guides[-1].translate(_GUIDES)
            yield f"{_TREE_MARGIN}{drawn}--{' '.join(figures)}--{name} {note}".rstrip()
        else:
            yield _chain(item, separator or ";")
        in_tree = item.shape is Shape.CALL


def dump_lines(table: Table, rows: Iterable[Row]) -> Iterator[str]:
    """The rows as they are folded on screen, each after its sign: `+` closed, `-` open."""
    columns = _aligned(table.columns, "")
    for item, guides, _ in rows:
        sign = "- " if item.is_open and item.can_open else "+ " if item.can_open else "  "
        if item.shape is Shape.COLUMNS:
            yield sign + columns(_indented(item.cells, table.columns, guides))
        else:
            text = (
                _chain(item, ";") if item.shape is Shape.CHAIN else " ".join(cell.text for cell in item.cells)
            )
            yield "   " * len(guides) + sign + text.rstrip()


def nesting_column(columns: Sequence[Column]) -> int:
    """The column that shows how deep a row is: the first that holds names."""
    kinds = [column.kind for column in columns]
    return kinds.index(ColumnKind.NAME) if ColumnKind.NAME in kinds else len(kinds) - 1


def _indented(cells: Sequence[Cell], columns: Sequence[Column], guides: str) -> list[Cell]:
    """Without its guides, a link of a straight chain would read as a sibling."""
    nested, indent = nesting_column(columns), guides.translate(_NESTING_GUIDES)
    return [Cell(indent + cell.text) if place == nested else cell for place, cell in enumerate(cells)]


def _chain(item: Item, separator: str) -> str:
    figure, *names = item.cells
    return f"{figure.text} {separator.join([name.text for name in names])}"


def _aligned(columns: Sequence[Column], margin: str) -> Callable[[Sequence[Cell]], str]:
    fields = [
        f"{{[0]:{'>' if column.kind is ColumnKind.FIGURE else '<'}{column.width}}}" for column in columns
    ]
    if columns[-1].kind is not ColumnKind.FIGURE:
        fields[-1] = "{[0]}"
    template = margin + "  ".join(fields)
    return lambda cells: template.format(*cells)


def _separated(columns: Sequence[Column], separator: str) -> Callable[[Sequence[Cell]], str]:
    def text(cell: Cell, column: Column) -> str:
        if column.kind is ColumnKind.FIGURE:
            return (" " + " ".join(cell.text.split())).ljust(column.width)
        safe = cell.text.replace(separator, ".")
        return safe if column is columns[-1] else safe.ljust(column.width)

    return lambda cells: separator.join(map(text, cells, columns, strict=True))
