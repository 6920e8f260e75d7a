"""The top line of the report screen."""

import os

from perftui.core.analysis.histogram import Histogram
from perftui.core.analysis.query import Basis, TreeStyle, Weight
from perftui.core.view.cells import Cell, Tone
from perftui.core.view.heading import event_name
from perftui.core.view.views import View


def title_cells(histogram: Histogram, view: View, table: int, tables: int) -> list[Cell]:
    """`table` is which of the recording's `tables` is shown. What matters most comes first, for narrow screens."""
    profile, query = histogram.profile, histogram.query
    total = histogram.totals[query.order_by_event]
    lead, is_side_by_side = query.events[query.order_by_event], view in (View.TABLE, View.HIERARCHY)
    is_clock = profile.events[lead].counts_nanoseconds
    if query.basis is Basis.BRANCHES:
        amount = f"{total.samples:,} branches"
    else:
        amount = f"{total.samples:,} samples, " + (
            f"{total.period / 1e9:.2f} s" if is_clock else f"{total.period:,} events"
        )
    facts = [amount, view.value]
    if (
        view in (View.TABLE, View.HIERARCHY)
        and histogram.has_trees
        and query.tree.style is not TreeStyle.NONE
    ):
        facts[-1] += f", {query.tree.style}, {query.tree.order}"
    if query.children and query.order_by is Weight.SELF and view is View.TABLE:
        facts[-1] += ", by Self"
    if is_side_by_side and query.order_by_event:
        facts[-1] += f", by {profile.events[lead].name}"
    if query.percent_limit:
        facts.append(f"from {query.percent_limit:g}%")
    return [
        Cell(os.path.basename(profile.recording.path) + " ", Tone.LIBRARY),
        Cell(event_name(profile, query.events if is_side_by_side else [lead]), Tone.WARM),
        Cell(f" ({table + 1}/{tables}, Tab)" if tables > 1 else "", Tone.WARM),
        *(Cell(f" · {fact}") for fact in facts),
    ]
