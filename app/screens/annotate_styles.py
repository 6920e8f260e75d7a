"""The keys that change how an annotation is listed, and what each one does to the style."""

from dataclasses import replace
from enum import Enum

from perftui.core.view.listing import Listing
from perftui.core.view.listing_style import ListingStyle, Mode
from perftui.widgets.keys import key

STYLE_KEYS = (
    key("s", "restyle('mixed')", "Show or hide source among the instructions", footer="Source"),
    key("S", "restyle('source')", "Show source alone, or go back to instructions", footer="Source only"),
    key("k", "restyle('line_numbers')", "Show or hide line numbers"),
    key("l", "restyle('locations')", "Show or hide each instruction's file and line"),
    key("o", "restyle('raw')", "Switch between raw and simplified disassembly"),
    key("O", "restyle('labels')", "Label jump targets, calls too, or every instruction"),
    key("f", "restyle('full_addresses')", "Switch between offsets and addresses"),
    key("j", "restyle('draw_jumps')", "Draw the jump under the cursor, or not"),
    key("J", "restyle('jump_counts')", "Show or hide how many jumps lead to each label"),
    key("t", "restyle('figure')", "Show percent, period or samples"),
    key("p", "restyle('global_base')", "Take percentages of the function or of everything"),
    key("b", "restyle('hits')", "Take percentages of the period or of the samples"),
    key("C", "restyle('callees')", "Count the time in callees, or not"),
    key("c", "restyle('min_max')", "Show or hide the least and most cycles"),
)


def restyled(listing: Listing, change: str) -> ListingStyle:
    """`change` is one of the modes with source, or else a field of the style, which takes its next value."""
    style = listing.style
    match change:
        case "mixed":
            return replace(style, mode=Mode.ASSEMBLY if style.mode is Mode.MIXED else Mode.MIXED)
        case "source":
            return replace(style, mode=Mode.MIXED if style.mode is Mode.SOURCE else Mode.SOURCE)
        case "callees":
            return replace(style, callees=not listing.figures.has_callees)
    value = getattr(style, change)
    values = list(type(value)) if isinstance(value, Enum) else [False, True]
    return replace(style, **{change: values[(values.index(value) + 1) % len(values)]})  # type: ignore[arg-type]


def why_no_effect(listing: Listing, change: str) -> str:
    """Empty if the change can show."""
    annotation = listing.annotation
    if change == "min_max" and annotation.timing is None:
        return "The recording has no cycles; they need perf record -b on a processor that counts them"
    if change == "callees" and not any(cost.callees.samples.any() for cost in annotation.costs):
        return "No sample fell in this function's callees, or there are no call chains (perf record -g)"
    return ""
