"""The lines above a diff that say what was compared."""

from collections.abc import Iterator

from perftui.core.analysis.diff.comparison import Comparison
from perftui.core.analysis.diff.pairing import Pairing
from perftui.core.view.cells import percent
from perftui.core.view.diff.amounts import amount, counts_time, signed_amount, signed_percent


def event_line(comparison: Comparison) -> str:
    return f"Event '{comparison.events[0].name}'"


def total_text(comparison: Comparison, side: int) -> str:
    """As `7.50s (+2.68s, +55.74%)`."""
    totals, is_time = comparison.ground.totals.tolist(), counts_time(comparison)
    text, change = amount(totals[side], is_time), totals[side] - totals[0]
    if side:
        growth = f", {signed_percent(percent(change, totals[0]))}" if totals[0] else ""
        text += f" ({signed_amount(change, is_time)}{growth})"
    return text


def total_lines(comparison: Comparison) -> Iterator[str]:
    """One for each side."""
    events = comparison.events
    for number, (side, runs) in enumerate(zip(comparison.sides, comparison.ground.sides, strict=True)):
        line = f"Total of {side.label}: {total_text(comparison, number)}"
        if len(side.runs) > 1:
            each = (amount(tally.whole, counts_time(comparison)) for tally in comparison.tallies[runs])
            line += f", mean of {' '.join(each)}"
        if others := sorted({event.name for event in events[runs]} - {events[0].name}):
            line += f", event {', '.join(map(repr, others))}"
        yield line


def file_lines(comparison: Comparison) -> Iterator[str]:
    """perf's list, for three or more files."""
    if len(comparison.sides) > 2:
        yield "Data files:"
        for number, side in enumerate(comparison.sides):
            yield f" [{number}] {side.label} {'' if number else '(Baseline)'}"
        yield ""


def renamed_lines(pairing: Pairing) -> Iterator[str]:
    """Which shared objects were taken for the same, JIT code apart."""
    others: dict[str, list[str]] = {}
    for name, common in pairing.dsos.items():
        if name != common and not common.startswith("[JIT"):
            others.setdefault(common, []).append(name)
    return (f"Paired: {' = '.join([common, *names])}" for common, names in others.items())
