"""A listing as plain text, in perf's layouts, and the headings that the screen shares with them."""

from collections import Counter
from collections.abc import Iterator

from perftui.core.analysis.annotation import Annotation
from perftui.core.printable import printable
from perftui.core.view.cells import Tone, percent_cell
from perftui.core.view.heading import event_name, heading
from perftui.core.view.listing import Listing


def _totals_line(listing: Listing) -> str:
    annotation = listing.annotation
    events = [cost.event for cost in annotation.costs]
    facts = heading(annotation.profile, events, [cost.own_total for cost in annotation.costs])
    return f"{', '.join(facts)}, [percent: {_percent_type(listing)}]"


def share_line(listing: Listing) -> str:
    """What the function weighs by itself. Short enough for a narrow screen."""
    annotation = listing.annotation
    own, total = annotation.costs[0].own_total, annotation.costs[0].total
    counted = "branch ends" if annotation.counts_branches else "own samples"
    return (
        f"{own.samples:,} {counted}, {percent_cell(own.period, total.period).text} of {_events(annotation)}  "
        f"[percent: {listing.style.percent_type}{_with_callees(listing)}]"
    )


def _percent_type(listing: Listing) -> str:
    counted = ", of branch ends" * listing.annotation.counts_branches
    return listing.style.percent_type + counted + _with_callees(listing)


def _with_callees(listing: Listing) -> str:
    """The headings count own samples, so they must say when the percentages count more."""
    return ", with callees" * listing.figures.has_callees


def _function_line(annotation: Annotation) -> str:
    return f"{annotation.routine.symbol.name}() {printable(annotation.binary.ref.path)}"


def title_line(listing: Listing) -> str:
    timing = listing.annotation.timing
    if timing is None or not timing.coverage:
        return listing.titles
    return f"{listing.titles} (Average IPC: {timing.average_ipc:.2f}, IPC Coverage: {100 * timing.coverage:.1f}%)"


def stdio_lines(listing: Listing) -> Iterator[str]:
    """As `perf annotate --stdio` if the style is classic, or else as --stdio2."""
    annotation = listing.annotation
    if listing.style.classic:
        samples = sum(cost.own_total.samples for cost in annotation.costs)
        title = (
            f"{listing.titles} |\tSource code & Disassembly of {annotation.binary.name} for "
            f"{_events(annotation)} ({samples} samples, percent: {_percent_type(listing)})"
        )
        symbol = annotation.routine.symbol
        yield from (title, "-" * len(title.expandtabs()))
        yield f"{' ' * len(listing.titles)} : {symbol.start:016x} <{symbol.name}>:"
        yield from _rows(listing)
    else:
        yield from (_totals_line(listing), _function_line(annotation))
        yield from _titled_rows(listing)


def dump_lines(listing: Listing) -> Iterator[str]:
    """What P writes."""
    yield from (_function_line(listing.annotation), f"Event: {_events(listing.annotation)}", "")
    yield from _titled_rows(listing)


def summary_lines(listing: Listing) -> Iterator[str]:
    """The source lines that hold 0.5% of the function's own period or more, as --print-line lists them."""
    source, annotation = listing.source, listing.annotation
    periods: Counter[str] = Counter()
    own = annotation.costs[0].own.period
    for number in own.nonzero()[0].tolist():
        if source and (place := source.innermost(number)):
            periods[listing.location(place)] += int(own[number])
    yield from (f"Sorted summary for file {printable(annotation.binary.ref.path)}", "-" * 46, "")
    for location, period in periods.most_common():
        share = percent_cell(period, int(own.sum()))
        if share.tone is not Tone.DIM:
            yield f"{share.text.removesuffix('%'):>8} {location}"


def _events(annotation: Annotation) -> str:
    return event_name(annotation.profile, [cost.event for cost in annotation.costs])


def _titled_rows(listing: Listing) -> Iterator[str]:
    yield title_line(listing)
    yield from _rows(listing)


def _rows(listing: Listing) -> Iterator[str]:
    return (listing.row(row).text for row in range(len(listing)))
