"""Splits source lines into the pieces that get a colour."""

import os
from collections.abc import Sequence
from functools import cache, lru_cache

from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.token import Token, _TokenType, is_token_subtype
from pygments.util import ClassNotFound

from perftui.core.view.cells import Cell, Tone
from perftui.core.view.listing import Listing, ListingRow, shown_source
from perftui.core.view.listing_style import Mode

# Lexing a whole file can take seconds. This much is enough to know what a line is in the middle of.
_BLOCK = 32
_LEAD_IN = 32
_LONGEST_LINE = 400  # characters; the rest stays plain


# The palette's hues, which mean nothing else in a listing.
_TONES = (
    (Token.Comment.Preproc, Tone.LIBRARY),
    (Token.Comment.PreprocFile, Tone.SHRINK),
    (Token.Comment, Tone.DIM),
    (Token.Keyword.Type, Tone.JIT),
    (Token.Keyword, Tone.KERNEL),
    (Token.Literal, Tone.SHRINK),
)


@cache
def lexer_for(path: str) -> Lexer:
    """Slow on first use of a language."""
    name = os.path.basename(path)
    # C++ headers often have C's ending, or none.
    if os.path.splitext(name)[1] in ("", ".h", ".tcc", ".inc", ".def"):
        return get_lexer_by_name("c++", stripnl=False)
    try:
        return get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        return get_lexer_by_name("text", stripnl=False)


def coloured(listing: Listing, row: ListingRow) -> list[Cell]:
    """The row's body, with a line of source split into its pieces."""
    if row.source is None or listing.source is None:
        return row.body
    path, number = row.source
    *lead, text = row.body
    if listing.outline.mode is Mode.SOURCE:
        return lead + _line_in_file(path, listing.source.files[path].lines, number)
    return lead + _lex(path, (text.text,))[0]  # it has code, so it is hardly the middle of a comment


def _line_in_file(path: str, lines: Sequence[str], number: int) -> list[Cell]:
    block = (number - 1) // _BLOCK * _BLOCK
    first = max(block - _LEAD_IN, 0)
    return _lex(path, tuple(lines[first : block + _BLOCK]))[number - 1 - first]


@lru_cache(maxsize=256)
def _lex(path: str, lines: tuple[str, ...]) -> list[list[Cell]]:
    shown = [shown_source(line) for line in lines]
    result: list[list[Cell]] = [[]]
    for token, text in lexer_for(path).get_tokens("".join(line[:_LONGEST_LINE] + "\n" for line in shown)):
        first, *others = text.split("\n")
        result[-1].append(Cell(first, _tone(token)))
        result += [[Cell(other, _tone(token))] for other in others]
    return [[*pieces, Cell(line[_LONGEST_LINE:])] for pieces, line in zip(result, shown, strict=False)]


@cache
def _tone(token: _TokenType) -> Tone:
    return next((tone for family, tone in _TONES if is_token_subtype(token, family)), Tone.PLAIN)
