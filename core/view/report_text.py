"""A whole report as --stdio prints it."""

from collections.abc import Iterator, Sequence

from perftui.core.analysis.query import Query
from perftui.core.analysis.selection import trace_weights
from perftui.core.arrays import sum_by
from perftui.core.profile import Profile, Recording
from perftui.core.view.report_columns import single_values
from perftui.core.view.table import Table
from perftui.core.view.text import stdio_lines, title_lines


def header_lines(recording: Recording) -> list[str]:
    return ["# ========", *(f"# {line}" for line in recording.header), "# ========", "#"]


def preamble_lines(profile: Profile, query: Query, with_header: bool) -> Iterator[str]:
    if with_header:
        yield from header_lines(profile.recording)
    else:
        yield from ("# To display the perf.data header info, please use --header/--header-only options.", "#")
    yield from (f"# {key}: {value}" for key, value in single_values(query).items())
    yield from ("#", f"# Total Lost Samples: {profile.recording.lost_samples}", "#")


def table_lines(table: Table, comments: Sequence[str], separator: str, quiet: bool) -> Iterator[str]:
    if not quiet:
        yield from (f"# {line}" for line in [*table.heading, *comments])
        yield "#"
        yield from title_lines(table.columns, separator)
    yield from stdio_lines(table, separator)
    yield from ("", "")


def stats_lines(profile: Profile) -> Iterator[str]:
    """How many records of each type there are, and how many samples of each event."""
    counts = profile.recording.record_counts
    total = sum(counts.values())
    yield from ("", "Aggregated stats:", f"{'TOTAL':>20} events: {total:10}")
    yield from (f"{name:>20} events: {n:10}  ({100 * n / total:4.1f}%)" for name, n in counts.items() if n)
    samples = sum_by(profile.traces.event, trace_weights(profile)[1], len(profile.events))
    for event, count in zip(profile.events, samples.tolist(), strict=True):
        if count or event.lost_samples:
            yield from (f"{event.name} stats:", f"{'SAMPLE':>20} events: {count:10}")
        if event.lost_samples:
            yield f"{'LOST_SAMPLES':>20} events: {event.lost_samples:10}"
